# The targets of every Studio. What each does is in tools/formats/verbs/table.py.

.DEFAULT_GOAL := help
MAKEFLAGS += --no-print-directory

# What someone types after `make` stays text: make must not expand it, and recipes read it from the
# environment as "$$NAME", never as $(NAME).
typed := $(foreach name,$(.VARIABLES),$(if $(filter command line,$(origin $(name))),$(name)))
$(foreach name,$(typed),$(eval override $(name) := $$(value $(name)))$(eval export $(name)))

export TROPO_ACTOR ?= @principal
export TROPO_STUDIO := $(CURDIR)
ifneq ($(filter KEY,$(typed)),)
export TROPO_KEY := $(KEY)
endif

SYSTEM_PYTHON ?= python3
environment := .tropo-local/venv
python = $(if $(realpath $(environment)/bin/python),$(environment)/bin/python,"$(SYSTEM_PYTHON)")

# For targets of your own:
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

# An update that was cut short leaves files of two kernels. Starting any tool finishes it.
ifneq ($(wildcard .tropo-local/journal/plan.json),)
$(shell $(call tool,validate) --help >/dev/null 2>&1)
endif

include $(filter-out %/studio.mk,$(sort $(wildcard .tropo/make/*.mk)))

.PHONY: $(tropo_verbs)
$(tropo_verbs): export TROPO_MAKE_TYPED = $(typed)
$(tropo_verbs): export TROPO_MAKE_GOALS = $(MAKECMDGOALS)
$(tropo_verbs): export TROPO_MAKE_FILES = $(MAKEFILE_LIST)
# These two count even when they come from the environment or a Makefile.
$(tropo_verbs): export TROPO_MAKE_DRY = $(DRY)
$(tropo_verbs): export TROPO_MAKE_OPEN = $(OPEN)
$(tropo_verbs):
	@$(if $(filter setup%,$@),"$(SYSTEM_PYTHON)",$(python)) .tropo/tools/serve/make.py $@
