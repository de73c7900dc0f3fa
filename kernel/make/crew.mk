# The crew that runs unattended.

.PHONY: crew project dispatch measure

grant = $(call option,REPO,--set repo=) $(call option,AUTONOMY,--set autonomy=) $(call option,KEY,--key=)

project: ## Start a project, TEXT="…", or change one, ID=3fa9: [REPO=~/code/site AUTONOMY=gated]
ifeq ($(filter ID,$(typed)),)
	@$(call need,TEXT,make project TEXT="Website")
	@$(call tool,create) project $(grant) -- "$$TEXT"
else
	@$(call tool,edit) $(grant) $(call option,TEXT,--set title=) -- "$$ID"
endif

crew: ## Show the scheduled jobs: [HARNESS=claude-code, ENABLE=all, DISABLE=ghost or CONFIG=cron]
	@$(call tool,schedule) $(or $(call option,HARNESS,setup --harness=),$(call option,ENABLE,enable -- ),$(call option,DISABLE,disable -- ),$(call option,CONFIG,config -- ),list)

dispatch: ## Run the executor's ready tasks now: [ID=3fa9] [DRY=yes or SMOKE=yes]
	@$(call tool,dispatch) $(dry_run) $(call switch,SMOKE,--smoke) $(call option,ID,-- )

measure: ## Show how the crew is doing: [DAYS=30]
	@$(call tool,measure) $(call option,DAYS,--days=)
