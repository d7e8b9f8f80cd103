PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
PYTHONS ?= $(shell sed -n 's/.*Python :: \(3\.[0-9]*\).*/\1/p' pyproject.toml)
PLATFORMS ?= linux-x86_64
DIST ?= dist

.PHONY: demo test test-lab lint layers build/typed messages screenshots bench bundle

demo: $(VENV)/installed
	$(BIN)/roce-tui --demo

test: $(VENV)/installed $(VENV)/avd/installed
	$(BIN)/pytest -q -n 4 --dist worksteal

# Needs root and Debian's packages: it builds two QEMU guests in .lab/, and runs OpenSM on ibsim.
test-lab: $(VENV)/installed $(VENV)/ansible/installed
	tests/lab/build-image.sh .lab
	$(BIN)/pytest -q -m lab tests/lab

lint: $(VENV)/installed build/typed layers
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	cd build/typed && $(abspath $(BIN))/mypy --config-file ../../pyproject.toml --cache-dir ../../.mypy_cache -p roce_tui

layers: $(VENV)/installed build/typed
	cd build/typed && $(abspath $(BIN))/lint-imports --config ../../pyproject.toml --no-cache --no-logo

# mypy and import-linter read a copy laid out as installed, where screens/ is roce_tui.screens.
build/typed:
	rm -rf build/typed && mkdir -p build/typed
	cp -Rp roce_tui build/typed/ && cp -Rp screens build/typed/roce_tui/

# The template that a translation starts from.
messages: $(VENV)/installed
	mkdir -p build
	$(BIN)/pybabel -q extract -F pyproject.toml --no-default-keywords -k _ -k N_ -k ngettext:1,2 \
		--project roce-tui -o build/roce-tui.pot roce_tui screens

# Needs root, and what tests/lab/ibsim.py needs.
bench: $(VENV)/installed
	$(BIN)/python -m benchmarks

bundle: $(VENV)/installed
	$(BIN)/python bundle/build.py --python $(PYTHONS) --platform $(PLATFORMS) --dir '$(DIST)'

screenshots: $(VENV)/installed
	$(BIN)/python -m tests.screenshots docs/images

$(VENV)/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install -q -c constraints.txt -e '.[dev]'
	touch $@

# Arista's generator checks the EOS driver. Its own folder keeps it out of the product's packages.
$(VENV)/avd/installed: tests/switches/avd-requirements.txt | $(VENV)/installed
	rm -rf $(VENV)/avd
	$(BIN)/pip install -q --no-deps --target $(VENV)/avd -r $<
	touch $@

# Apart from the product's packages, because each release of ansible-core supports only a few versions of Python.
$(VENV)/ansible/installed: | $(VENV)/installed
	$(PYTHON) -m venv $(VENV)/ansible
	$(VENV)/ansible/bin/pip install -q 'ansible-core>=2.17'
	touch $@
