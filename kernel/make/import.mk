# Bringing in work and knowledge.

.PHONY: import ingest setup-ingest

# The shell does not expand the ~ of FROM=~/notes everywhere, so the tools do.
import: ## Import work from another tool: FROM=~/notes [INTO=3fa9] [DRY=1]
	@$(call need,FROM,make import FROM=~/notes)
	@$(call tool,import_work) $(call option,INTO,--into=) $(if $(DRY),--dry-run) -- "$$FROM"

ingest: ## File a source as knowledge, or update all: [FROM=~/handbook] [FETCH=1] [DRY=1]
	@$(call tool,ingest) $(if $(filter 1 yes,$(FETCH)),--fetch) $(if $(DRY),--dry-run) $(call option,FROM,-- )

setup-ingest: setup ## Install the parsers for web pages, feeds, PDFs and transcripts
	@$(environment)/bin/python -m pip install --quiet --disable-pip-version-check -r .tropo/import/requirements.txt
