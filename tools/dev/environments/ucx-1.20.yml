name: plait-ucx-1.20
channels:
  - conda-forge
  - nodefaults
dependencies:
  - ucx=1.20.1
  - openmpi=5.0.10
  - cuda-version=12.9
