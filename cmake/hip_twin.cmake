add_library(plait_cuda_on_hip OBJECT ${PROJECT_SOURCE_DIR}/benchmarks/common/cuda_on_hip.cpp)
target_link_libraries(plait_cuda_on_hip PUBLIC plait_cuda_headers ${CMAKE_DL_LIBS})
set_target_properties(plait_cuda_on_hip PROPERTIES PLAIT_UNSANITIZED ON)

# hip_twin(NAME ORIGINAL): the same objects as a program that uses HIP, and needs no CUDA.
function(hip_twin name original)
  add_executable(${name} $<TARGET_OBJECTS:${original}>)
  get_target_property(libraries ${original} LINK_LIBRARIES)
  get_target_property(unsanitized ${original} PLAIT_UNSANITIZED)
  target_link_libraries(${name} PRIVATE plait_cuda_on_hip ${libraries})
  target_link_options(${name} PRIVATE LINKER:--as-needed)
  set_target_properties(${name} PROPERTIES PLAIT_UNSANITIZED "${unsanitized}" LINKER_LANGUAGE CXX)
  add_dependencies(${name} ${original})
endfunction()
