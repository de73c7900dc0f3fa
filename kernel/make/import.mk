# Bringing in work and knowledge.

.PHONY: import ingest setup-ingest

# The shell does not expand the ~ of FROM=~/notes everywhere, so the tools do.
import: ## Import work from another tool: FROM=~/notes [INTO=3fa9] [DRY=yes]
	@$(call need,FROM,make import FROM=~/notes)
	@$(call tool,import_work) $(call option,INTO,--into=) $(dry_run) -- "$$FROM"

ingest: ## File a source as knowledge, or update all: [FROM=~/handbook] [FETCH=yes] [DRY=yes]
	@$(call tool,ingest) $(call switch,FETCH,--fetch) $(dry_run) $(call option,FROM,-- )

setup-ingest: setup ## Install the parsers for web pages, feeds, PDFs and transcripts
	@$(environment)/bin/python -m pip install --quiet --disable-pip-version-check -r .tropo/import/requirements.txt
