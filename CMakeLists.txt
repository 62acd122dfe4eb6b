cmake_minimum_required(VERSION 3.25)
project(plait VERSION 0.1.0 LANGUAGES CXX)

include(CTest)
include(cmake/compiler.cmake)
include(cmake/dependencies.cmake)

# The build tree has the shape of an installed one, so `plait run` finds its libraries the same way in both.
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)

# Everything that a user runs: all but the tests.
add_custom_target(programs)

add_subdirectory(scheduler)
add_subdirectory(paths)
add_subdirectory(runtime)
add_subdirectory(tools/virtual_node)
if(ucx_FOUND)
  add_subdirectory(ucx_plugin)
endif()
add_subdirectory(tools/cli)
add_subdirectory(tools/gpu_check)
if(MPI_FOUND)
  add_subdirectory(mpi_hooks)
  add_subdirectory(benchmarks)
endif()
if(benchmark_FOUND)
  add_subdirectory(benchmarks/micro)
endif()
if(BUILD_TESTING)
  add_subdirectory(tests)
endif()
include(cmake/install.cmake)
