find_library(PLAIT_CUDA_STUB cuda HINTS ${PLAIT_CUDA_INCLUDE_DIR}/.. PATH_SUFFIXES lib/stubs lib64/stubs REQUIRED)
cmake_path(GET PLAIT_CUDA_STUB PARENT_PATH stub_folder)

# The parts that need neither MPI nor a GPU.
add_library(plait_bench_logic STATIC
  ../scheduler/sizes.cpp
  bandwidth/pattern.cpp
  bandwidth/payload.cpp
  common/figures.cpp
)
target_link_libraries(plait_bench_logic PUBLIC fmt::fmt)
set_source_files_properties(bandwidth/payload.cpp PROPERTIES COMPILE_OPTIONS -O3)

add_library(plait_bench_ranks STATIC common/gpu.cpp common/ranks.cpp)
# Linked by flags, because CMake would put the folder of a library file in the RPATH, ahead of the real driver.
target_link_libraries(plait_bench_ranks PUBLIC plait_bench_logic plait_cuda_headers MPI::MPI_CXX -L${stub_folder} -lcuda)

add_executable(plait-bandwidth bandwidth/exchange.cpp bandwidth/main.cpp bandwidth/options.cpp)
target_link_libraries(plait-bandwidth PRIVATE plait_bench_ranks CLI11::CLI11)

# They stand for a user's programs, and run with the virtual node preloaded.
set_target_properties(plait_bench_logic plait_bench_ranks plait-bandwidth PROPERTIES PLAIT_UNSANITIZED ON)
add_dependencies(programs plait-bandwidth)
