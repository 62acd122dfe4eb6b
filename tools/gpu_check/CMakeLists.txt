configure_file(plait-gpu-check ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/plait-gpu-check COPYONLY)

# The tests add themselves.
add_custom_target(gpu_check)
add_dependencies(gpu_check programs)
