add_subdirectory(importers)

add_executable(plait_cli
  load_node.cpp
  main.cpp
  topo.cpp
  topo_svg.cpp
  topo_text.cpp
)
set_target_properties(plait_cli PROPERTIES OUTPUT_NAME plait)
target_compile_definitions(plait_cli PRIVATE PLAIT_VERSION="${PROJECT_VERSION}")
target_link_libraries(plait_cli PRIVATE plait_scheduler CLI11::CLI11)
target_link_libraries(plait_cli PRIVATE plait_importers pugixml::pugixml)
add_dependencies(programs plait_cli)
