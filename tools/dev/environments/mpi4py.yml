name: plait-mpi4py
channels:
  - conda-forge
  - nodefaults
dependencies:
  - ucx=1.22.0
  - openmpi=5.0.11
  - cuda-version=12.9
  - python=3.12
  - mpi4py=4.1
