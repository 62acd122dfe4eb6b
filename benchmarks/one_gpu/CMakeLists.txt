add_executable(plait-ceiling ceiling.cpp)
add_executable(plait-beside beside.cpp ../bandwidth/exchange.cpp ../jacobi/sweeps.cpp)
foreach(program plait-ceiling plait-beside)
  target_link_libraries(${program} PRIVATE plait_bench_ranks Threads::Threads)
  set_target_properties(${program} PROPERTIES PLAIT_UNSANITIZED ON)
endforeach()

# It has the soname of the runtime's library, and takes its place when preloaded.
add_library(plait_throttled SHARED throttle.cpp $<TARGET_OBJECTS:plait_api>)
set(load_driver _ZN5plait3gpu11load_driverEv)
set(know_node _ZN5plait9know_nodeESt17basic_string_viewIcSt11char_traitsIcEE)
target_compile_definitions(plait_throttled PRIVATE LOAD_DRIVER="${load_driver}" KNOW_NODE="${know_node}")
target_link_libraries(plait_throttled PRIVATE plait_runtime)
target_link_options(plait_throttled PRIVATE
  LINKER:--wrap=${load_driver},--wrap=${know_node},-z,nodelete,-z,defs,-soname,libplait.so.0
  LINKER:--version-script=${PROJECT_SOURCE_DIR}/runtime/exports.map)
set_target_properties(plait_throttled PROPERTIES NO_SONAME ON
  LIBRARY_OUTPUT_DIRECTORY ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/plait/throttled)
add_dependencies(programs plait-ceiling plait-beside plait_throttled)
