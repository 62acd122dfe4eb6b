name: plait-python-lint
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.11
  - ruff=0.16
  - mypy=2
