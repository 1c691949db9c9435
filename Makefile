# Every target sets up what it needs in .venv, from pinned requirements and without root.
PYTHON ?= $(firstword $(foreach name,python3.12 python3.11 python3,\
  $(shell $(name) -c 'import sys; print(sys.executable)' 2>/dev/null)) python3)
BIN := $(CURDIR)/.venv/bin
PIP := $(BIN)/python -m pip install --quiet --disable-pip-version-check
INTERFACES := $(wildcard $(addprefix src/rc_msgs/,msg/* srv/* action/* cmake/* CMakeLists.txt))

# The ROS wheels set this, and another environment's Python must not inherit it.
unexport _ROS_WHEELS_BOOTSTRAP_COMPLETE

.PHONY: demo check test lint bench setup lerobot prerequisites lock proto

demo: .venv/.project
	$(BIN)/colosseum demo $(ARGS)

check: lint
	$(BIN)/pytest -m quick $(ARGS)

# With LeRobot's tests, once `make lerobot` has been run.
test: lint $(if $(wildcard .venv-lerobot),lerobot)
	$(BIN)/pytest --numprocesses 2 --dist loadfile $(ARGS)

lint: setup
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: setup
	$(BIN)/python -m bench $(ARGS)

setup: .venv/.project .venv/.dev

prerequisites:
	@command -v $(PYTHON) >/dev/null || { echo 'Missing: Python 3.11 or 3.12.' >&2; exit 1; }
	@$(PYTHON) scripts/check_prerequisites.py

.venv/.run: requirements/run.txt | prerequisites
	@echo 'Installing ROS 2 and the other requirements into .venv' >&2
	@test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	@$(PIP) --require-hashes --no-deps -r $< >&2
	@touch $@

.venv/.dev: requirements/dev.txt | .venv/.run
	@echo 'Installing the test tools into .venv' >&2
	@$(PIP) --require-hashes --no-deps -r $< >&2
	@touch $@

.venv/.project: .venv/.run pyproject.toml $(INTERFACES)
	@echo 'Building the ROS interfaces (a minute or two)' >&2
	@PATH="$(BIN):$$PATH" $(PIP) --no-build-isolation --no-deps --editable . >&2
	@touch $@

# LeRobot needs NumPy 2 and ROS needs NumPy 1, so its tests have an environment of their own.
# Needs micromamba: conda-forge's PyTorch for CPUs is a tenth of the size of PyPI's.
lerobot: .venv-lerobot/.installed

.venv-lerobot/.installed: requirements/lerobot.txt
	@echo 'Installing LeRobot into .venv-lerobot' >&2
	@test -x $(@D)/bin/pip || micromamba create --yes --quiet --prefix $(CURDIR)/$(@D) --no-pyc \
	  --override-channels --channel conda-forge \
	  python=3.12 pip 'pytorch=2.13.0=cpu_generic*' 'torchvision=0.28.0=cpu*' >&2
	@$(@D)/bin/python -m pip install --quiet --disable-pip-version-check --no-compile \
	  --require-hashes --no-deps -r $< >&2
	@printf '%s\n' $(addprefix $(CURDIR)/src/,rc_core rc_policy_sdk) \
	  > $(@D)/lib/python3.12/site-packages/robocolosseum.pth
	@touch $@

# Needs uv.
lock:
	$(PYTHON) -c 'import tomllib; print(*tomllib.load(open("pyproject.toml", "rb"))["build-system"]["requires"], sep="\n")' \
	  | $(COMPILE) pyproject.toml - --group build -o requirements/run.txt
	$(COMPILE) pyproject.toml --all-extras --group dev -c requirements/run.txt -o requirements/dev.txt \
	  $$(sed -n 's/==.*//p' requirements/run.txt | sed 's/^/--no-emit-package /')
	$(COMPILE) --group jazzy -c requirements/run.txt -o requirements/jazzy.txt
	printf '%s\n' torch torchvision cmake \
	  | $(RESOLVE) --python-version 3.12 no-ros/pyproject.toml --excludes - \
	    --group no-ros/pyproject.toml:lerobot-tests -o requirements/lerobot.txt
RESOLVE := uv pip compile --quiet --generate-hashes --no-header --no-annotate
COMPILE := $(RESOLVE) --python-version 3.11

# Needs uv. An old protoc writes code that every protobuf from 4.21 on can load.
proto:
	uv run --no-project --python 3.11 --with grpcio-tools==1.51.3 --with 'setuptools<80' \
	  python -m grpc_tools.protoc -I src/rc_core \
	  $(foreach out,python pyi grpc_python,--$(out)_out=src/rc_core) src/rc_core/rc_core/proto/v1/*.proto
