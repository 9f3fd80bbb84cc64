raykiln_add_tests(${CMAKE_CURRENT_SOURCE_DIR} trace_test_helpers)
