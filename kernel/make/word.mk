.PHONY: import-docx export-docx

import-docx: ## Bring in the Word files in import/, or one: [FILE=a.docx] [TAKE=word|studio|both] [TEMPLATE=name]
	@$(call tool,import_docx) $(call option,TAKE,--take=) $(call option,TEMPLATE,--template=) $(call option,FILE,-- )

export-docx: ## Write an entry as a Word file: ID=3fa9 [OUT=a.docx] [TEMPLATE=name] [TRACK=yes]
	@$(call need,ID,make export-docx ID=3fa9)
	@$(call tool,export_docx) $(call option,OUT,--out=) $(call option,TEMPLATE,--template=) $(call switch,TRACK,--track-changes) -- "$$ID"
