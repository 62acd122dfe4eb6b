name: plait-mpich
channels:
  - conda-forge
  - nodefaults
dependencies:
  - mpich=5.0.2
  - python=3.12
  - mpi4py=4.1
  # For the Fortran tests under both MPIs
  - gfortran_linux-64=15
  - sysroot_linux-64=2.28
