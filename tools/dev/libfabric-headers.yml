# The last libfabric package that has headers. It cannot share an environment with Open MPI, whose libfabric 2
# runs what is built with them.
name: plait-libfabric-headers
channels:
  - conda-forge
  - nodefaults
dependencies:
  - libfabric=1.22
