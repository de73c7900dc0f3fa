# The crew that runs unattended.

.PHONY: crew project dispatch measure

project: ## Start a project: TEXT="…" [REPO=~/code/site AUTONOMY=gated]
	@$(call need,TEXT,make project TEXT="Website")
	@$(call tool,create) project $(call option,REPO,--set repo=) $(call option,AUTONOMY,--set autonomy=) $(call option,KEY,--key=) -- "$$TEXT"

crew: ## Show the scheduled jobs: [HARNESS=claude-code, ENABLE=all, DISABLE=ghost or CONFIG=cron]
	@$(call tool,schedule) $(or $(call option,HARNESS,setup --harness=),$(call option,ENABLE,enable -- ),$(call option,DISABLE,disable -- ),$(call option,CONFIG,config -- ),list)

dispatch: ## Run the executor's ready tasks now: [ID=3fa9] [DRY=yes or SMOKE=yes]
	@$(call tool,dispatch) $(dry_run) $(call switch,SMOKE,--smoke) $(call option,ID,-- )

measure: ## Show how the crew is doing: [DAYS=30]
	@$(call tool,measure) $(call option,DAYS,--days=)
