add_library(plait_gpu STATIC
  cuda_api.cpp
  cuda_context.cpp
  cuda_driver.cpp
  cuda_stream.cpp
  uuid.cpp
)
target_link_libraries(plait_gpu PRIVATE plait_cuda_headers fmt::fmt ${CMAKE_DL_LIBS})
