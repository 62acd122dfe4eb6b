name: plait
channels:
  - conda-forge
  - nodefaults
dependencies:
  # Toolchain
  - gxx_linux-64=14
  - gcc_linux-64=14
  - sysroot_linux-64=2.28
  - cmake=4
  - ninja=1.13
  - clang-22=22  # the builtin headers that clang-tidy needs
  - clang-tools=22
  - clang-format=22
  - shellcheck=0.11
  # What Plait plugs into, unpatched
  - ucx=1.22.0
  - openmpi=5.0.11
  # Headers and link stubs only: the driver is loaded at run time
  - cuda-version=12.9
  - cuda-driver-dev
  - cuda-cudart-dev
  - cuda-nvml-dev
  - cuda-nvtx-dev
  - cuda-crt-dev_linux-64
  # Libraries
  - libhwloc=2
  - libnuma=2.0
  - cli11=2
  - fmt=12
  - nlohmann_json=3.12
  - pugixml=1.15
  - highs=1
  - indicators=2.3
  - tbb-devel=2023
  - plotly=7  # only its plotly.min.js, which goes into reports
  # Tests and benchmarks
  - gtest=1.17
  - rapidcheck=2023.4.13
  - benchmark=1.9
