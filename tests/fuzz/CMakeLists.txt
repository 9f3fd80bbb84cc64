# libFuzzer targets, build/tests/fuzz_NAME. Configure with Clang, -DRAYKILN_FUZZ=ON and
# -DRAYKILN_SANITIZE=address,undefined, as `make fuzz` does.

option(RAYKILN_FUZZ "Build the libFuzzer targets; needs Clang" OFF)
set(RAYKILN_FUZZ_SECONDS 0 CACHE STRING "How long CTest runs each fuzzer; 0 for a short seeded run")

add_library(reader_harness STATIC EXCLUDE_FROM_ALL readers.c)
target_link_libraries(reader_harness PUBLIC raykiln_import)

if(RAYKILN_FUZZ AND NOT CMAKE_C_COMPILER_ID STREQUAL "Clang")
  message(FATAL_ERROR "RAYKILN_FUZZ needs Clang: configure with -DCMAKE_C_COMPILER=clang -DCMAKE_CXX_COMPILER=clang++")
endif()

add_custom_target(fuzzers)

# Makes fuzz_NAME from a source and libraries. Its seeds are in seeds/NAME, or it writes them to its corpus.
# Without RAYKILN_FUZZ it is only an object that nothing builds, which gives clang-tidy its flags.
function(raykiln_add_fuzzer name runs source)
  set(corpus ${CMAKE_CURRENT_BINARY_DIR}/corpus/${name})
  if(RAYKILN_FUZZ)
    add_executable(fuzz_${name} EXCLUDE_FROM_ALL ${source})
    target_link_options(fuzz_${name} PRIVATE -fsanitize=fuzzer)
    add_dependencies(fuzzers fuzz_${name})
    file(MAKE_DIRECTORY ${corpus})
    file(GLOB seeds LIST_DIRECTORIES true seeds/${name})
    set(length -seed=1 -runs=${runs})
    if(RAYKILN_FUZZ_SECONDS)
      set(length -max_total_time=${RAYKILN_FUZZ_SECONDS})
    endif()
    add_test(NAME fuzz_${name} COMMAND fuzz_${name} ${length} -timeout=60 ${corpus} ${seeds})
  else()
    add_library(fuzz_${name} OBJECT EXCLUDE_FROM_ALL ${source})
  endif()
  target_compile_definitions(fuzz_${name} PRIVATE CORPUS="${corpus}")
  target_link_libraries(fuzz_${name} PRIVATE ${ARGN})
endfunction()

foreach(format obj mtl ply stl off gltf csv npy)
  raykiln_add_fuzzer(${format} 10000 reader_fuzz.c reader_harness)
  target_compile_definitions(fuzz_${format} PRIVATE FUZZED_PATH="${CMAKE_CURRENT_SOURCE_DIR}/seeds/${format}/fuzzed.${format}")
endforeach()
raykiln_add_fuzzer(compressed 10000 compressed_fuzz.c test_support)
raykiln_add_fuzzer(structure 3000 structure_fuzz.c test_support)
raykiln_add_fuzzer(scene 3000 scene_fuzz.c test_support)
raykiln_add_fuzzer(build 100 build_fuzz.c trace_test_helpers)
raykiln_add_fuzzer(pipeline 10000 pipeline_fuzz.c test_support)

if(RAYKILN_FUZZ)
  # Coverage of the traversals would cost more time than its guidance is worth.
  file(GLOB guided_sources ${PROJECT_SOURCE_DIR}/src/*/*.c)
  list(FILTER guided_sources INCLUDE REGEX "/src/(build|codec|lifecycle|pipeline|scene)/[^/]*$")
  set_property(SOURCE ${guided_sources} TARGET_DIRECTORY raykiln_objects APPEND PROPERTY COMPILE_OPTIONS
               -fsanitize=fuzzer-no-link)
  target_compile_options(raykiln_import PRIVATE -fsanitize=fuzzer-no-link)
  add_dependencies(test_programs fuzzers)

  # The emulator's fibers switch stacks behind AddressSanitizer's back, so it guards only the kernels' other memory.
  enable_language(CXX)
  target_sources(fuzz_compressed PRIVATE gpu_unpack.cpp ../cuda/emulator/threads.cpp)
  target_include_directories(fuzz_compressed PRIVATE ../cuda/emulator)
  target_compile_features(fuzz_compressed PRIVATE cxx_std_17)
  set_source_files_properties(gpu_unpack.cpp PROPERTIES COMPILE_OPTIONS
                              "-O1;-g1;-fno-strict-aliasing;-fsanitize=address,fuzzer-no-link;-mllvm;-asan-stack=0")
endif()
