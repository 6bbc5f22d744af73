PYTHON ?= python3
FORM ?= a2
COUNT ?= 1
SCENARIOS := $(or $(SCENARIO),$(patsubst molecule/%/molecule.yml,%,$(wildcard molecule/*/molecule.yml)))

export PATH := $(CURDIR)/.venv/bin:$(PATH)
# Without compiled files, each of the tests' many processes would compile the same code again.
unexport PYTHONDONTWRITEBYTECODE
READY := .venv/.ready
LAB := .venv/bin/python -m tests.lab

.PHONY: help demo test lint types unit upstream judge lab-then-judge clients sanity molecule lab lab-ready lab-down bench docs lock clean

help: ## list these targets
	@sed -n 's/^\([a-z-]*\):.*## /\1\t/p' Makefile | expand -t 12

$(READY): requirements-dev.txt
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "The tools need Python 3.11 or later: set PYTHON.")'
	@echo "Installing the development tools into .venv (about a minute)"
	@$(PYTHON) -m venv .venv || { echo "On Debian and Ubuntu: sudo apt-get install python3-venv"; exit 1; }
	@.venv/bin/python -m pip install --quiet --requirement requirements-dev.txt
	@touch $@

demo: $(READY) ## deploy real vLLM, on the CPU, to a lab host
	@$(LAB) demo

# The scenario `tuning` measures one core. The unit tests, a steady load, use the other meanwhile.
test: $(READY) ## all checks and scenarios; SCENARIO=<name> runs only that one
ifdef SCENARIO
	@$(MAKE) --no-print-directory molecule
else
	@$(MAKE) --no-print-directory --jobs=3 lab-then-judge lint types sanity clients
	@$(MAKE) --no-print-directory --jobs=2 unit molecule SCENARIO=tuning
	@$(MAKE) --no-print-directory molecule SCENARIO="$(filter-out tuning,$(SCENARIOS))"
endif

lint: $(READY) ## ruff, import-linter and ansible-lint
	.venv/bin/ruff check
	.venv/bin/ruff format --check
	.venv/bin/lint-imports --no-cache
	ANSIBLE_COLLECTIONS_PATH="$(CURDIR)/collections" .venv/bin/ansible-lint --offline </dev/null

types: $(READY) ## mypy
	.venv/bin/mypy

unit: $(READY) ## the unit tests, which must cover 85% of the plugins and of the supervisor
	.venv/bin/coverage run -m pytest --quiet
	.venv/bin/coverage report --format=total --fail-under=85
	.venv/bin/coverage report --format=total --fail-under=85 --include='*/_supervisor/*'

upstream: judge clients ## real vllm-ascend judges the plans, and the hubs' real clients download

judge: $(READY)
	.venv/bin/pytest --quiet --capture=tee-sys tests/upstream/test_judge.py tests/upstream/test_tables.py

lab-then-judge: lab-ready
	@$(MAKE) --no-print-directory judge

clients: $(READY)
	.venv/bin/pytest --quiet tests/upstream/test_hub_clients.py

sanity: $(READY) ## ansible-test sanity and the docs' lint, on the installed collection
	@$(LAB) sanity

lab-ready: $(READY) ## build the lab's images and install real vLLM, ahead of the scenarios
	@$(LAB) prepare $(SCENARIOS)

molecule: $(READY) ## the scenarios
	@$(LAB) scenarios $(SCENARIOS)

lab: $(READY) ## boot COUNT hosts of the form factor FORM, and write .lab/hosts
	@$(LAB) up --form $(FORM) --count $(COUNT)

lab-down: $(READY) ## remove the lab's hosts, and stop its Docker engine
	@$(LAB) down

bench: $(READY) ## the speed of the playbooks and of the gateway; PART=playbooks or gateway measures one
	@$(LAB) bench $(if $(PART),--part $(PART))

docs: $(READY) ## derive the roles' specs and the variable reference
	.venv/bin/python -m tools.derive_docs

lock: ## pin requirements-dev.in anew
	$(PYTHON) -m venv --clear .venv
	.venv/bin/python -m pip install --quiet --requirement requirements-dev.in
	{ echo "# Written by \`make lock\`."; .venv/bin/python -m pip freeze; } > requirements-dev.txt

clean: lab-down ## also delete the lab's images, downloads and tools
	@$(LAB) purge
	rm -rf .lab .venv "$${XDG_CACHE_HOME:-$$HOME/.cache}/npuops-lab/upstream"
