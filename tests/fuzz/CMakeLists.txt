# libFuzzer targets, build/tests/fuzz_NAME. Configure with Clang, -DRAYKILN_FUZZ=ON and
# -DRAYKILN_SANITIZE=address,undefined. CTest gives each a short seeded run; for a long one:
#   build/tests/fuzz_obj -max_total_time=600 build/tests/fuzz/corpus/obj tests/fuzz/seeds/obj

option(RAYKILN_FUZZ "Build the libFuzzer targets; needs Clang" OFF)

add_library(reader_harness STATIC EXCLUDE_FROM_ALL readers.c)
target_link_libraries(reader_harness PUBLIC raykiln_import)

if(RAYKILN_FUZZ AND NOT CMAKE_C_COMPILER_ID STREQUAL "Clang")
  message(FATAL_ERROR "RAYKILN_FUZZ needs Clang: configure with -DCMAKE_C_COMPILER=clang")
endif()

add_custom_target(fuzzers)

# Makes fuzz_NAME from a source and libraries. Its seeds are in seeds/NAME.
# Without RAYKILN_FUZZ it is only an object that nothing builds, which gives clang-tidy its flags.
function(raykiln_add_fuzzer name source)
  if(NOT RAYKILN_FUZZ)
    add_library(fuzz_${name} OBJECT EXCLUDE_FROM_ALL ${source})
    target_link_libraries(fuzz_${name} PRIVATE ${ARGN})
    return()
  endif()
  add_executable(fuzz_${name} EXCLUDE_FROM_ALL ${source})
  target_link_libraries(fuzz_${name} PRIVATE ${ARGN} -fsanitize=fuzzer)
  add_dependencies(fuzzers fuzz_${name})
  file(MAKE_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/corpus/${name})
  add_test(NAME fuzz_${name} COMMAND fuzz_${name} -seed=1 -runs=10000 ${CMAKE_CURRENT_BINARY_DIR}/corpus/${name}
                                     ${CMAKE_CURRENT_SOURCE_DIR}/seeds/${name})
endfunction()

foreach(format obj mtl ply stl off gltf csv npy)
  raykiln_add_fuzzer(${format} reader_fuzz.c reader_harness)
  target_compile_definitions(fuzz_${format} PRIVATE FUZZED_PATH="${CMAKE_CURRENT_SOURCE_DIR}/seeds/${format}/fuzzed.${format}")
endforeach()
raykiln_add_fuzzer(compressed compressed_fuzz.c test_support)

if(RAYKILN_FUZZ)
  target_compile_options(raykiln_import PRIVATE -fsanitize=fuzzer-no-link)
  file(GLOB codec_sources ${PROJECT_SOURCE_DIR}/src/codec/*.c)
  set_property(SOURCE ${codec_sources} TARGET_DIRECTORY raykiln_objects APPEND PROPERTY COMPILE_OPTIONS
               -fsanitize=fuzzer-no-link)
  add_dependencies(test_programs fuzzers)
endif()
