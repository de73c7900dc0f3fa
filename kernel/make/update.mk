# Renewing the kernel.

.PHONY: update rollback

switch = $(if $(filter $(1),$(typed)),$(if $(filter 1 y yes true,$($(1))),$(2)))
# Any DRY but a plain no is a preview: a misspelt yes must not do the real thing.
dry_run = $(if $(filter-out 0 n no false,$(DRY)),--dry-run)
update_flags = $(dry_run) $(call switch,YES,--yes) $(call switch,REPLACE,--replace-edited) $(call option,KEY,--key=)

update: ## Preview and apply a new kernel: [FROM=~/src/tropo-studio] [DRY=1]
	@$(call tool,update_kernel) $(update_flags) $(call switch,DOWNGRADE,--downgrade) $(call option,FROM,-- )

rollback: ## Undo the latest kernel update: [DRY=1]
	@$(call tool,update_kernel) --rollback $(update_flags)
