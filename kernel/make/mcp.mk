# Serving the tools over the Model Context Protocol.

.PHONY: setup-mcp

setup-mcp: setup ## Install what serve_mcp needs
	@$(environment)/bin/python -m pip install --quiet --disable-pip-version-check "mcp>=2.4,<3" "inotify-simple>=2"
