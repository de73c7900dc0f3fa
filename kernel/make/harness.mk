.PHONY: harness

harness: ## Mirror roles, actions and skills for your AI harness: [NAME=cursor]
	@$(call tool,sync_harness) $(call option,NAME,--harness=)
