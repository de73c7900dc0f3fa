.PHONY: remember recall fold ratify catalog

remember: ## Tell the crew, or correct one agent, for good: TEXT="…" [FOR=scout]
	@$(call need,TEXT,make remember TEXT="Invoices go out as PDF.")
	@$(call tool,memory) add $(if $(filter FOR,$(typed)),--for="$$FOR",--pin) -- "$$TEXT"

recall: ## Search a memory: TEXT="invoice" [FOR=scout]
	@$(call tool,memory) recall $(call option,FOR,--for=) -- $(call option,TEXT,)

fold: ## See what the Studio's memory should pin or drop: [FOR=scout]
	@$(call tool,memory) fold $(call option,FOR,--for=)

ratify: ## Accept what `make fold` showed: [REJECT=2,3] [FOR=scout]
	@$(call tool,memory) ratify --accept all $(call option,REJECT,--reject=) $(call option,FOR,--for=)

catalog: ## List the tools, roles, actions, skills and playbooks: [TEXT="review"]
	@$(call tool,catalog) $(call option,TEXT,--search=)
