# Capture, triage and boards.

.PHONY: note task triage board

note: ## Capture a note: TEXT="…" [TO=project]
	@$(call need,TEXT,make note TEXT="Ask about paper weights")
	@$(call tool,triage) add $(call option,TO,--to=) -- "$$TEXT"

task: ## Add a task: TEXT="…" [TO=project OWNER=name DUE=2027-03-01 PRIORITY=high TARGET=1.0 CRITERIA="…" CHECK="command"]
	@$(call need,TEXT,make task TEXT="Draft the launch post")
	@$(call tool,triage) add --type task $(call option,TO,--to=) \
		$(call option,OWNER,--set owner=) $(call option,DUE,--set due=) \
		$(call option,PRIORITY,--set priority=) $(call option,TARGET,--set target=) \
		$(call option,CRITERIA,--set acceptance_criteria=) $(call option,CHECK,--set checks=) -- "$$TEXT"

triage: ## Empty INBOX.md and list what waits; or ID=3fa9 with TO=project, AS=task or DISMISS=yes
ifeq ($(filter ID TO AS DISMISS,$(typed)),)
	@$(call tool,triage)
else
	@$(call need,ID,make triage ID=3fa9 AS=task)
ifneq ($(filter AS,$(typed)),)
	@$(call tool,triage) promote --type="$$AS" $(call option,TO,--to=) -- "$$ID"
else ifneq ($(call switch,DISMISS,yes),)
	@$(call tool,triage) dismiss -- "$$ID"
else
	@$(call need,TO,make triage ID=3fa9 TO=website)
	@$(call tool,triage) route -- "$$ID" "$$TO"
endif
endif

board: ## Show the kanban: [OF=project OWNER=name TARGET=v2]
	@$(call tool,board) $(call option,OWNER,--owner=) $(call option,TARGET,--target=) -- $(call option,OF,)
