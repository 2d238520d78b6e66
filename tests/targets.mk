# `make test-agents` installs six agents' real CLIs (about 4 GB) and runs each in bubblewrap against
# a scripted model. `make test-agents AGENTS="codex aider"` takes only some. The npm packages
# run on Node.js 26. An agent that needs an older Python than TRICE's gets it from pyenv or the
# PATH, or else uv downloads it.
AGENTS ?= aider claude-code codex gemini-cli mini-swe-agent opencode
AGENTS_DIR := build/agents

# For each profile: its installer, its program, the version that it is tested with, and its Python.
agent.aider := pip aider aider-chat==0.86.2 3.12
agent.claude-code := npm claude @anthropic-ai/claude-code@2.1.358
agent.codex := npm codex @openai/codex@0.177.4
agent.gemini-cli := npm gemini @google/gemini-cli@0.72.0
agent.headroom := pip headroom headroom-ai[proxy]==0.42.0 3.14
agent.mini-swe-agent := pip mini mini-swe-agent==2.4.6 3.15
agent.opencode := npm opencode opencode-ai@1.19.5

# pyenv's own folder goes first, since a shim starts only the version that is selected.
pyenv = $(lastword $(wildcard $(or $(PYENV_ROOT),$(HOME)/.pyenv)/versions/$1*/bin))
install.pip = PATH="$(addsuffix :,$(call pyenv,$3))$$PATH" $(BIN)/uv venv -q --clear --python $3 $1 \
  && $(BIN)/uv pip install -q --compile-bytecode --python $1 '$2'
install.npm = npm install --global --prefix $1 --no-audit --no-fund $2

.PHONY: test-agents test-frameworks

# The recipes for Claude Code and Codex put Headroom, a third party's proxy, before the meter.
HEADROOM := $(if $(filter claude-code codex,$(AGENTS)),install-agent-headroom)

test-agents: .venv/installed-dev $(AGENTS:%=install-agent-%) $(HEADROOM)
	PATH="$(CURDIR)/$(AGENTS_DIR)/bin:$$PATH" AGENTS="$(AGENTS)" $(BIN)/pytest -v \
	  $(filter-out tests/real_frameworks.py,$(wildcard tests/real_*.py))

# Only a link to each program goes on the PATH, as with pipx.
install-agent-%: .venv/installed-dev
	$(if $(agent.$*),,$(error no agent is called $*))
	@mkdir -p $(AGENTS_DIR)/$* $(AGENTS_DIR)/bin
	@grep -qsxF '$(agent.$*)' $(AGENTS_DIR)/$*/installed || { echo 'Installing $*'; \
	  $(call install.$(word 1,$(agent.$*)),$(AGENTS_DIR)/$*,$(word 3,$(agent.$*)),$(word 4,$(agent.$*))); }
	@ln -sf ../$*/bin/$(word 2,$(agent.$*)) $(AGENTS_DIR)/bin/
	@echo '$(agent.$*)' > $(AGENTS_DIR)/$*/installed

# `make test-frameworks` runs programs of three agent frameworks inside `trice.capture()`. Two share
# an environment with TRICE. CrewAI has no build for its Python, and so runs as a child process.
FRAMEWORKS_DIR := build/frameworks
beside-trice := langgraph==1.2.22 langchain-openai==1.7.4 openai-agents==0.24.0

test-frameworks: .venv/installed-dev
	$(BIN)/uv venv -q --allow-existing --python $(BIN)/python $(FRAMEWORKS_DIR)/beside-trice
	$(BIN)/uv pip install -q --python $(FRAMEWORKS_DIR)/beside-trice \
	  --reinstall-package trice-runner . $(beside-trice)
	test -e $(FRAMEWORKS_DIR)/crewai/bin/crewai || \
	  { $(call install.pip,$(FRAMEWORKS_DIR)/crewai,crewai==1.15.30,3.13); }
	FRAMEWORKS="$(abspath $(FRAMEWORKS_DIR))" $(BIN)/pytest -v tests/real_frameworks.py
