# Each test runs twice: on a GPU, where it is skipped if there is none, and on an emulated one. The emulator is a
# libcuda.so.1 that runs the kernels' own source, compiled as C++.

raykiln_add_tests(${CMAKE_CURRENT_SOURCE_DIR})
target_sources(cuda_points_test PRIVATE ../points/shapes.c)
get_property(tests DIRECTORY PROPERTY TESTS)
set(command_test ${CMAKE_CURRENT_SOURCE_DIR}/command_test.sh $<TARGET_FILE:raykiln_cli>)
add_test(NAME cuda_command COMMAND ${command_test})
set_tests_properties(${tests} cuda_command PROPERTIES SKIP_RETURN_CODE 77 LABELS gpu)
add_dependencies(gpu_test_programs ${tests} raykiln_cli)

set(test_kernels "")
if(RAYKILN_KERNEL_SOURCES)
  file(GLOB test_kernels CONFIGURE_DEPENDS *.cu)
endif()
raykiln_embed_kernels(cuda_test_helpers test_images ${test_kernels})
if(NOT RAYKILN_KERNEL_SOURCES)
  return()
endif()

if(NOT RAYKILN_SANITIZE AND NOT CMAKE_CROSSCOMPILING)
  add_test(NAME cuda_lidar_example
    COMMAND sh -c "\"$0\" > lidar.out 2>&1; grep UNSUPPORTED lidar.out && exit 77; diff \"$1\" lidar.out"
            ${PROJECT_BINARY_DIR}/examples/lidar ${CMAKE_CURRENT_SOURCE_DIR}/lidar.txt)
  set_tests_properties(cuda_lidar_example PROPERTIES SKIP_RETURN_CODE 77 LABELS gpu)
  add_dependencies(gpu_test_programs lidar_example)
  add_dependencies(test_programs lidar_example)
endif()

enable_language(CXX)
set(emulated_sources "")
foreach(source ${RAYKILN_KERNEL_SOURCES} ${test_kernels} ${PROJECT_SOURCE_DIR}/python/native/pack_kernels.cu)
  get_filename_component(name ${source} NAME_WE)
  file(CONFIGURE OUTPUT ${name}.cpp CONTENT "#include \"builtins.hpp\"\n#include \"${source}\"\n")
  list(APPEND emulated_sources ${CMAKE_CURRENT_BINARY_DIR}/${name}.cpp)
endforeach()
add_library(cuda_emulator SHARED EXCLUDE_FROM_ALL emulator/driver.cpp emulator/threads.cpp ${emulated_sources})
target_include_directories(cuda_emulator PRIVATE emulator ${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}/src)
target_compile_features(cuda_emulator PRIVATE cxx_std_17)
target_compile_options(cuda_emulator PRIVATE -O1 -ffp-contract=off -fno-strict-aliasing -fsanitize=alignment
                       -fsanitize-undefined-trap-on-error)
set_target_properties(cuda_emulator PROPERTIES OUTPUT_NAME cuda SOVERSION 1
                      LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/emulator)
add_dependencies(test_programs cuda_emulator)
add_test(NAME cuda_command_emulated COMMAND ${command_test})
foreach(test ${tests})
  add_test(NAME ${test}_emulated COMMAND ${test})
endforeach()
foreach(test ${tests} cuda_command)
  set_tests_properties(${test}_emulated PROPERTIES ENVIRONMENT LD_LIBRARY_PATH=${PROJECT_BINARY_DIR}/tests/emulator)
endforeach()
