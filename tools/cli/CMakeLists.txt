add_subdirectory(checks)
add_subdirectory(importers)

add_library(plait_explain STATIC
  explain_answer.cpp
  explain_cells.cpp
  explain_json.cpp
  explain_matrix.cpp
  explain_optimum.cpp
  explain_text.cpp
)
target_link_libraries(plait_explain PUBLIC plait_scheduler PRIVATE plait_importers highs::highs)

add_executable(plait_cli
  columns.cpp
  doctor.cpp
  explain.cpp
  load_node.cpp
  main.cpp
  measure.cpp
  measure_json.cpp
  measure_text.cpp
  run.cpp
  topo.cpp
  topo_canvas.cpp
  topo_svg.cpp
  topo_text.cpp
)
set_target_properties(plait_cli PROPERTIES OUTPUT_NAME plait)
target_compile_definitions(plait_cli PRIVATE PLAIT_VERSION="${PROJECT_VERSION}")
target_link_libraries(plait_cli PRIVATE plait_scheduler CLI11::CLI11)
target_link_libraries(plait_cli PRIVATE plait_discovery plait_importers pugixml::pugixml)
target_link_libraries(plait_cli PRIVATE plait_explain plait_checks)
target_link_libraries(plait_cli PRIVATE plait_settings plait_virtual_settings ${CMAKE_DL_LIBS})
target_link_libraries(plait_cli PRIVATE plait_measurement indicators::indicators)
add_dependencies(programs plait_cli)
