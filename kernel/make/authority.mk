# What only a principal does.

.PHONY: accept reject approve adopt key seal

signing = $(call option,KEY,--key=)
every = $(call switch,ALL,--all)

accept: ## Go through the work that waits, with its evidence: [ID=3fa9 [TEXT="what you saw"] or ALL=yes]
	@$(call tool,accept) $(signing) $(every) $(call option,TEXT,--evidence=) $(call option,ID,-- )

reject: ## Send something back, with a reason that its author will remember: ID=3fa9 TEXT="…"
	@$(call need,ID,make reject ID=3fa9 TEXT="Use the new logo")$(call need,TEXT,make reject ID=3fa9 TEXT="Use the new logo")
	@$(call tool,approve) $(signing) --reject="$$TEXT" -- "$$ID"

approve: ## Approve a decision, a spec or a request; with no ID, list them: [ID=3fa9]
	@$(call tool,approve) $(signing) $(call option,ID,-- )

adopt: ## Record your own hand edits as yours: [ID=3fa9 [DISMISS=yes] or ALL=yes]
	@$(call tool,adopt) $(signing) $(every) $(call switch,DISMISS,--dismiss) $(call option,ID,-- )

key: ## Show the trust level, or sign from now on with an SSH key: [KEY=~/.ssh/tropo]
	@$(call tool,keys) $(if $(filter KEY,$(typed)),add --key="$$KEY" -- "$$TROPO_ACTOR")

seal: ## Sign the log as it stands, so that no rewrite of it can pass
	@$(call tool,verify_log) --seal $(signing)
