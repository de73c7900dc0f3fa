# Serving the tools over the Model Context Protocol.

.PHONY: setup-mcp

setup-mcp: setup ## Install the SDK that serve_mcp needs
	@$(environment)/bin/python -m pip install --quiet --disable-pip-version-check "mcp>=2.4,<3"
