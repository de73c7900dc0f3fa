# Keeping the vault tidy.

.PHONY: groom

groom: ## Show what can be mended; APPLY=yes mends it [UNDO=run]
	@$(call tool,groom) $(call option,UNDO,--undo=) $(if $(filter yes y true 1,$(APPLY)),--apply)
