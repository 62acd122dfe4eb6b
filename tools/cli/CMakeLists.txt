add_subdirectory(checks)
add_subdirectory(importers)

add_library(plait_explain STATIC
  explain_answer.cpp
  explain_cells.cpp
  explain_json.cpp
  explain_matrix.cpp
  explain_text.cpp
)
target_link_libraries(plait_explain PUBLIC plait_scheduler PRIVATE plait_importers)
if(highs_FOUND)
  target_sources(plait_explain PRIVATE explain_optimum.cpp)
  target_compile_definitions(plait_explain PRIVATE PLAIT_HAS_HIGHS)
  target_link_libraries(plait_explain PRIVATE highs::highs)
endif()

add_library(plait_process STATIC process.cpp)
target_link_libraries(plait_process PUBLIC fmt::fmt)

add_library(plait_search STATIC tuning/search.cpp)
target_link_libraries(plait_search PRIVATE plait_measurement)

add_executable(plait_cli
  breakdown_terms.cpp
  columns.cpp
  compare.cpp
  doctor.cpp
  explain.cpp
  explain_rails.cpp
  forecast.cpp
  forecasting/sweep.cpp
  forecasting/system_file.cpp
  load_node.cpp
  main.cpp
  manual.cpp
  measure.cpp
  measure_breakdown.cpp
  measure_json.cpp
  measure_rails.cpp
  measure_text.cpp
  meeting.cpp
  report.cpp
  reporting/findings.cpp
  run.cpp
  sheet.cpp
  statistics.cpp
  topo.cpp
  topo_canvas.cpp
  topo_svg.cpp
  topo_text.cpp
  tune.cpp
  tuning/knobs.cpp
  tuning/trial_book.cpp
  tuning/tuner.cpp
  workload.cpp
)
set_target_properties(plait_cli PROPERTIES OUTPUT_NAME plait)
target_compile_definitions(plait_cli PRIVATE PLAIT_VERSION="${PROJECT_VERSION}")
target_link_libraries(plait_cli PRIVATE plait_scheduler plait_cli11)
target_link_libraries(plait_cli PRIVATE plait_discovery plait_importers pugixml::pugixml)
target_link_libraries(plait_cli PRIVATE plait_explain plait_checks)
target_link_libraries(plait_cli PRIVATE plait_settings plait_virtual_settings ${CMAKE_DL_LIBS})
target_link_libraries(plait_cli PRIVATE plait_measurement plait_rail_rig indicators::indicators)
target_link_libraries(plait_cli PRIVATE plait_process plait_search)
if(TBB_FOUND)
  target_link_libraries(plait_cli PRIVATE TBB::tbb)
  target_compile_definitions(plait_cli PRIVATE PLAIT_HAS_TBB)
endif()
# These only read options and print, and optimising their parser and JSON would double the time of a build.
set_source_files_properties(compare.cpp doctor.cpp explain.cpp forecast.cpp main.cpp manual.cpp measure.cpp
  measure_breakdown.cpp measure_json.cpp report.cpp run.cpp sheet.cpp topo.cpp tune.cpp workload.cpp
  PROPERTIES COMPILE_OPTIONS -O0)
add_dependencies(programs plait_cli)

file(GLOB systems CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/systems/*.json)
foreach(file ${systems})
  cmake_path(GET file FILENAME name)
  configure_file(${file} ${PROJECT_BINARY_DIR}/share/plait/systems/${name} COPYONLY)
endforeach()
set(report_folder ${PROJECT_BINARY_DIR}/share/plait/report)
configure_file(reporting/page.html ${report_folder}/page.html COPYONLY)
configure_file(reporting/page.js ${report_folder}/page.js COPYONLY)
if(PLAIT_PLOTLY)
  configure_file(${PLAIT_PLOTLY} ${report_folder}/plotly.min.js COPYONLY)
endif()
