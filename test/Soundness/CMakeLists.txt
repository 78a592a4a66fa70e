add_executable(soundness-watch Watch.cpp)
target_link_libraries(soundness-watch PRIVATE KernproofLowering)
target_compile_definitions(soundness-watch PRIVATE
  KERNPROOF_CLANG="${KERNPROOF_CLANG}")

# It holds the runtime itself, so that it can ask for findings after each launch.
add_executable(soundness-judge Judge.cpp Launches.cpp Plant.cpp)
target_link_libraries(soundness-judge PRIVATE KernproofRuntime ${CMAKE_DL_LIBS})
target_link_options(soundness-judge PRIVATE
  LINKER:--wrap=_ZN9kernproof13LaunchDecider6decideERKNS_6LaunchE)

add_executable(soundness-tracking TrackingJudge.cpp Launches.cpp)
target_link_libraries(soundness-tracking
  PRIVATE KernproofRuntime ${CMAKE_DL_LIBS})

set_target_properties(soundness-watch soundness-judge soundness-tracking
  PROPERTIES
  RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
set_target_properties(soundness-judge soundness-tracking
  PROPERTIES ENABLE_EXPORTS ON)
