.PHONY: bootstrap promote

bootstrap: ## Set up your organisation from six questions: [FILE=answers.yaml, or FORM=yes for a web form]
	@$(call tool,bootstrap) $(call option,FILE,--answers=) $(call switch,FORM,--form)

promote: ## Share a skill of your own: NAME=pickling TO=~/other-studio
	@$(call need,NAME,make promote NAME=pickling TO=~/other)$(call need,TO,make promote NAME=pickling TO=~/other)
	@$(call tool,promote) --to="$$TO" -- "$$NAME"
