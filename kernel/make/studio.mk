# The targets of every Studio. Each other file in this folder adds those of one subsystem.

.DEFAULT_GOAL := help
MAKEFLAGS += --no-print-directory

# What someone types after `make` stays text: make must not expand it, and recipes read it from the
# environment as "$$NAME", never as $(NAME).
typed := $(foreach name,$(.VARIABLES),$(if $(filter command line,$(origin $(name))),$(name)))
$(foreach name,$(typed),$(eval override $(name) := $$(value $(name)))$(eval export $(name)))

# Make ignores a variable that nothing reads, so a misspelt TRACK or DRY would do the other thing.
ifeq ($(MAKELEVEL) $(words $(MAKECMDGOALS)) $(if $(typed),typed),0 1 typed)
usage := $(shell sed -n 's/^$(MAKECMDGOALS):.*\#\# //p' .tropo/make/*.mk 2>/dev/null)
unread := $(strip $(foreach name,$(filter-out KEY %PYTHON SHELL TROPO_%,$(typed)),$(if $(filter $(name)=%,$(subst [, ,$(usage))),,$(name))))
$(if $(and $(usage),$(unread)),$(error `make $(MAKECMDGOALS)` does not take $(unread). $(usage)))
endif

export TROPO_ACTOR ?= @principal
export TROPO_STUDIO := $(CURDIR)
ifneq ($(filter KEY,$(typed)),)
export TROPO_KEY := $(KEY)
endif

SYSTEM_PYTHON ?= python3
environment := .tropo-local/venv
python := $(if $(realpath $(environment)/bin/python),$(environment)/bin/python,"$(SYSTEM_PYTHON)")

# $(call tool,query) runs a tool.
tool = $(python) .tropo/tools/$(1).py
# $(call need,TEXT,make note TEXT="…") stops with that example when TEXT was not given.
need = $(if $(filter $(1),$(typed)),,$(error $(1) is missing. For example: $(2)))
# $(call option,DUE,--set due=) gives --set due="$DUE" when DUE was given, and nothing otherwise.
option = $(if $(filter $(1),$(typed)),$(2)"$$$(1)")
# $(call switch,ALL,--all) gives --all for ALL=yes.
switch = $(if $(filter $(1),$(typed)),$(if $(filter 1 y Y yes Yes YES true True,$($(1))),$(2)))
# Any DRY but a plain no is a preview: a misspelt yes must not do the real thing.
dry_run = $(if $(filter-out 0 n no false,$(DRY)),--dry-run)

.PHONY: help setup agent find show validate rebuild

help: ## List these targets
	@awk -F':.*## ' '/^[a-z-]+:.*## / {printf "  make %-12s %s\n", $$1, $$2}' $(MAKEFILE_LIST) | sort

setup: ## Give this Studio its Python environment; needed once after a clone or a move
	@"$(SYSTEM_PYTHON)" -c 'import sys; sys.version_info >= (3, 11) or sys.exit("Python 3.11 or later is needed: make setup SYSTEM_PYTHON=python3.11")'
	@mkdir -p .tropo-local && echo '*' > .tropo-local/.gitignore
	@$(environment)/bin/python -c 'import pip' 2>/dev/null || "$(SYSTEM_PYTHON)" -m venv --clear $(environment)
	@$(environment)/bin/python -m pip install --quiet --disable-pip-version-check -r .tropo/requirements.txt
	@$(environment)/bin/python -m compileall -q .tropo/tools

agent: ## Register an agent: NAME=scout [ROLE="…"]
	@$(call need,NAME,make agent NAME=scout)
	@$(call tool,register_actor) --kind agent $(call option,ROLE,--role=) -- "$$NAME"
	@$(call tool,sync_harness) >/dev/null

find: ## Search: TEXT="launch plan" [TYPE=task]
	@$(call tool,query) $(call option,TYPE,--type=) -- $(call option,TEXT,)

show: ## Show an entry: ID=3fa9
	@$(call need,ID,make show ID=3fa9)
	@$(call tool,show) -- "$$ID"

validate: ## Check every entry and the log
	@$(call tool,validate)

rebuild: ## Rebuild the index and the views, and validate
	@$(call tool,rebuild)

include $(filter-out %/studio.mk,$(sort $(wildcard .tropo/make/*.mk)))
