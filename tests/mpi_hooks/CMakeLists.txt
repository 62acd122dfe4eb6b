# The programs stand for a user's, and are built for each family of MPIs.
foreach(family ${PLAIT_MPI_FAMILIES})
  add_library(hook_rank_${family} STATIC programs/rank.cpp)
  target_link_libraries(hook_rank_${family} PUBLIC plait_${family} plait_bench_gpu Threads::Threads)
  add_executable(hook_scenarios_${family} programs/scenarios.cpp)
  add_executable(hook_random_${family}
    programs/random.cpp
    programs/random_collectives.cpp
    programs/random_messages.cpp
    programs/random_requests.cpp
  )
  add_library(hook_profiler_${family} MODULE programs/profiler.cpp)
  target_link_libraries(hook_profiler_${family} PRIVATE plait_${family} ${CMAKE_DL_LIBS})
  set_target_properties(hook_profiler_${family} PROPERTIES CXX_VISIBILITY_PRESET default PREFIX "")
  set_target_properties(hook_rank_${family} PROPERTIES PLAIT_UNSANITIZED ON)
  foreach(name scenarios random profiler)
    set(program hook_${name}_${family})
    if(NOT name STREQUAL profiler)
      target_link_libraries(${program} PRIVATE hook_rank_${family})
    endif()
    set_target_properties(${program} PROPERTIES OUTPUT_NAME ${name} PLAIT_UNSANITIZED ON
      RUNTIME_OUTPUT_DIRECTORY ${family} LIBRARY_OUTPUT_DIRECTORY ${family})
    list(APPEND hook_programs ${program})
  endforeach()
endforeach()
