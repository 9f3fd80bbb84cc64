# Each test runs on the CPU, and again on a GPU, where it is skipped if there is none.

raykiln_add_tests(${CMAKE_CURRENT_SOURCE_DIR})
target_compile_definitions(pipeline_test_helpers PRIVATE SOURCE_ROOT="${PROJECT_SOURCE_DIR}")
get_property(tests DIRECTORY PROPERTY TESTS)
if(CMAKE_CROSSCOMPILING)
  # Shaders are compiled by the `cc` on the path.
  file(CREATE_LINK ${CMAKE_C_COMPILER} ${CMAKE_CURRENT_BINARY_DIR}/cc SYMBOLIC)
  set_tests_properties(${tests} PROPERTIES ENVIRONMENT "PATH=${CMAKE_CURRENT_BINARY_DIR}:$ENV{PATH}")
endif()
foreach(test ${tests})
  add_test(NAME ${test}_cuda COMMAND ${test} cuda)
  set_tests_properties(${test}_cuda PROPERTIES SKIP_RETURN_CODE 77 LABELS gpu)
  add_dependencies(gpu_test_programs ${test})
endforeach()
foreach(test pipeline_flow_test pipeline_agreement_test)
  add_test(NAME ${test}_ptx COMMAND ${test} ptx)
  set_tests_properties(${test}_ptx PROPERTIES SKIP_RETURN_CODE 77 LABELS gpu)
endforeach()
get_property(tests DIRECTORY PROPERTY TESTS)
set_property(TEST ${tests} APPEND PROPERTY ENVIRONMENT LSAN_OPTIONS=suppressions=${CMAKE_CURRENT_SOURCE_DIR}/leaks.txt)

# For the compiler's warnings and the linter.
add_library(pipeline_test_shaders OBJECT EXCLUDE_FROM_ALL shaders/probe.c)
target_link_libraries(pipeline_test_shaders PRIVATE raykiln_static)
add_dependencies(test_programs pipeline_test_shaders)
