name: plait-ucx-1.18
channels:
  - conda-forge
  - nodefaults
dependencies:
  - ucx=1.18.1
  - openmpi=5.0.8
  - cuda-version=12.9
