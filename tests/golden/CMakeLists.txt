raykiln_add_tests(${CMAKE_CURRENT_SOURCE_DIR} trace_test_helpers format_test_helpers codec_test_helpers)
target_compile_definitions(golden_test_helpers PRIVATE GOLDEN_FOLDER="${CMAKE_CURRENT_SOURCE_DIR}")

if(NOT CMAKE_CROSSCOMPILING)
  add_executable(make_golden EXCLUDE_FROM_ALL make/main.c)
  target_link_libraries(make_golden PRIVATE golden_test_helpers)
  add_dependencies(test_programs make_golden)
endif()
