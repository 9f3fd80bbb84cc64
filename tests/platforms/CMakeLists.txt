# Checks of a cross build against the native one. `make test-arm` and `make test-windows` run them.

if(NOT CMAKE_CROSSCOMPILING)
  return()
endif()
set(RAYKILN_NATIVE_PROGRAM "" CACHE FILEPATH "The command line as built for this machine")

add_dependencies(test_programs raykiln_cli)
add_test(NAME platforms_same_results COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/same-results ${RAYKILN_NATIVE_PROGRAM}
                                             ${CMAKE_CROSSCOMPILING_EMULATOR} $<TARGET_FILE:raykiln_cli>)
if(WIN32)
  add_dependencies(test_programs raykiln)
  add_test(NAME platforms_msvc_client COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/msvc-client $<TARGET_FILE:raykiln>
                                              $<TARGET_LINKER_FILE:raykiln> ${CMAKE_CROSSCOMPILING_EMULATOR})
endif()
