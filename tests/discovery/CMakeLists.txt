plait_test(discovery
  SOURCES
    discovery_test.cpp
    profile_store_test.cpp
    profile_test.cpp
  LIBRARIES plait_discovery
)
