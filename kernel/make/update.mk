# Renewing the kernel.

.PHONY: update rollback

switch = $(if $(filter 1 yes,$($(1))),$(2))
update_flags = $(call switch,DRY,--dry-run) $(call switch,YES,--yes) $(call switch,REPLACE,--replace-edited) $(call option,KEY,--key=)

update: ## Preview and apply a new kernel: [FROM=~/src/tropo-studio] [DRY=1]
	@$(call tool,update_kernel) $(update_flags) $(call switch,DOWNGRADE,--downgrade) $(call option,FROM,-- )

rollback: ## Undo the latest kernel update: [DRY=1]
	@$(call tool,update_kernel) --rollback $(update_flags)
