name: plait-hip
channels:
  - conda-forge
  - nodefaults
dependencies:
  - hip-runtime-amd=6.3
