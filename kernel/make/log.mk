.PHONY: sync messages send reply log

sync: ## Commit, pull, push and report findings: [TEXT="commit message"]
	@$(call tool,sync) $(call option,TEXT,--message=)

messages: ## Read your messages, and see the replies that you owe
	@$(call tool,check_messages) --ack

send: ## Send a message: TO=scout TEXT="…"
	@$(call need,TO,make send TO=scout TEXT="Hello")$(call need,TEXT,make send TO=scout TEXT="Hello")
	@$(call tool,emit_event) tropo.message.sent --to="$$TO" --body="$$TEXT"

reply: ## Answer a message: ID=9f3c TEXT="…"
	@$(call need,ID,make reply ID=9f3c TEXT="Yes")$(call need,TEXT,make reply ID=9f3c TEXT="Yes")
	@$(call tool,emit_event) tropo.message.replied --reply-to="$$ID" --body="$$TEXT"

log: ## Show the latest events: [ID=an entry's uid]
	@$(call tool,query_events) $(call option,ID,--entry=)
