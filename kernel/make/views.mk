.PHONY: todo done

todo: ## See what needs you, after acting on the boxes that you ticked in TODO.md
	@$(call tool,todo)

done: ## Close a task of your own: ID=3fa9
	@$(call need,ID,make done ID=3fa9)
	@$(call tool,transition) -- "$$ID" done
