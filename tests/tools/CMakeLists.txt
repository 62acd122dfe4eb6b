plait_test(tools
  SOURCES
    breakdown_test.cpp
    compare_test.cpp
    forecast_test.cpp
    report_test.cpp
    search_test.cpp
    tune_test.cpp
  LIBRARIES plait_search plait_scheduler
)
