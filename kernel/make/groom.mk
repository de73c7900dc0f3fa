# Keeping the vault tidy.

.PHONY: groom

groom: ## Show what can be mended; APPLY=yes mends it [UNDO=run]
	@$(call tool,groom) $(call option,UNDO,--undo=) $(call switch,APPLY,--apply)
