raykiln_add_tests(${CMAKE_CURRENT_SOURCE_DIR})
target_compile_definitions(codec_round_trip_test PRIVATE STREAMS="${CMAKE_CURRENT_SOURCE_DIR}/streams")
