include(FeatureSummary)

find_package(Threads REQUIRED)
find_package(fmt REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(CLI11 REQUIRED)
find_package(pugixml REQUIRED)
find_package(highs REQUIRED)
find_package(indicators REQUIRED)

foreach(name hwloc numa)
  find_path(${name}_INCLUDE_DIR ${name}.h REQUIRED)
  find_library(${name}_LIBRARY ${name} REQUIRED)
  add_library(${name}::${name} UNKNOWN IMPORTED)
  set_target_properties(${name}::${name} PROPERTIES
    IMPORTED_LOCATION ${${name}_LIBRARY} INTERFACE_INCLUDE_DIRECTORIES ${${name}_INCLUDE_DIR})
endforeach()

# Only the headers: the product loads the driver at run time.
find_path(PLAIT_CUDA_INCLUDE_DIR NAMES nvml.h REQUIRED HINTS ENV CUDA_HOME
          PATH_SUFFIXES targets/${CMAKE_SYSTEM_PROCESSOR}-linux/include targets/sbsa-linux/include include)
add_library(plait_cuda_headers INTERFACE)
target_include_directories(plait_cuda_headers SYSTEM INTERFACE ${PLAIT_CUDA_INCLUDE_DIR})

find_path(PLAIT_NVTX_INCLUDE_DIR nvtx3/nvToolsExt.h HINTS ${PLAIT_CUDA_INCLUDE_DIR})
add_feature_info("NVTX ranges" PLAIT_NVTX_INCLUDE_DIR "need the headers of NVTX 3")

find_package(ucx 1.18 CONFIG QUIET)
add_feature_info("UCX plugin" ucx_FOUND "needs the headers of UCX 1.18 or later")

set(MPI_CXX_SKIP_MPICXX ON)
find_package(MPI COMPONENTS CXX)
add_feature_info("MPI hook and benchmarks" MPI_FOUND "need an MPI")

find_package(benchmark QUIET)
add_feature_info("Microbenchmarks" benchmark_FOUND "need Google Benchmark")

feature_summary(WHAT ENABLED_FEATURES DISABLED_FEATURES)
