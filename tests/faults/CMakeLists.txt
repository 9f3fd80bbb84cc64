raykiln_add_tests(${CMAKE_CURRENT_SOURCE_DIR} scene_test_helpers)
