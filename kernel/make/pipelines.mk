# Pipelines and releases.

.PHONY: runs ship

runs: ## List the open pipeline runs, or show one: [ID=3fa9]
	@$(call tool,run_pipeline) $(if $(filter ID,$(typed)),status -- "$$ID",list)

ship: ## Ship a release, or see all that it still lacks: ID=3fa9 [BUILD=yes] [DRY=yes]
	@$(call need,ID,make ship ID=3fa9)
	@$(call tool,ship_release) $(if $(filter BUILD,$(typed)),$(if $(filter-out 0 n no false,$(BUILD)),--build)) $(dry_run) -- "$$ID"
