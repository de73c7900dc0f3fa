.PHONY: agents close-agent

agents: ## Show each agent's status card
	@$(call tool,boot) --status

close-agent: ## Close a generation whose conversation is gone: NAME=scout [REASON="…"]
	@$(call need,NAME,make close-agent NAME=scout)
	@$(call tool,write_activation) close $(call option,REASON,--reason=) -- "$$NAME"
