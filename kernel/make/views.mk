.PHONY: todo done dashboard

todo: ## See what needs you, after acting on the boxes that you ticked in TODO.md
	@$(call tool,todo)

done: ## Close a task of your own: ID=3fa9
	@$(call need,ID,make done ID=3fa9)
	@$(call tool,transition) -- "$$ID" done

dashboard: ## Build the dashboard and open it in your browser: [OPEN=no]
	@$(call tool,dashboard) $(if $(filter no n false 0,$(OPEN)),,--open)
