# Source this: it makes .venv, installs the tested versions into it, and activates it.
# PYTHON names the interpreter, where python3 is not 3.11 to 3.13, as on macOS.
# An editable install comes without bytecode. A download without .git gets a repository, for DVC.
"${PYTHON:-python3}" -m venv .venv &&
  . .venv/bin/activate &&
  python -m pip install --quiet --constraint constraints.txt --editable ".[dev]" &&
  python -m compileall -q swarm pipelines &&
  { [ -e .git ] || git init --quiet; }
