# Renewing the kernel.

.PHONY: update rollback

update_flags = $(dry_run) $(call switch,YES,--yes) $(call switch,REPLACE,--replace-edited) $(call option,KEY,--key=)

update: ## Preview and apply a new kernel: [FROM=~/src/tropo-studio] [DRY=yes or YES=yes] [REPLACE=yes] [DOWNGRADE=yes]
	@$(call tool,update_kernel) $(update_flags) $(call switch,DOWNGRADE,--downgrade) $(call option,FROM,-- )

rollback: ## Undo the latest kernel update: [DRY=yes or YES=yes] [REPLACE=yes]
	@$(call tool,update_kernel) --rollback $(update_flags)
