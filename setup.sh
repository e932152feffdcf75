# Source this: it makes .venv, installs the tested versions into it, and activates it.
# A download without .git gets a repository, which DVC needs.
python3 -m venv .venv &&
  . .venv/bin/activate &&
  python -m pip install --quiet --constraint constraints.txt --editable ".[dev]" &&
  { [ -e .git ] || git init --quiet; }
