# The Python package, as the build folder holds it.

if(NOT RAYKILN_PYTHON)
  return()
endif()
add_dependencies(test_programs raykiln_python)

set(environment PYTHONPATH=${PROJECT_BINARY_DIR}/python)
if(TARGET cuda_emulator)
  list(APPEND environment RAYKILN_EMULATOR=$<TARGET_FILE:cuda_emulator>)
endif()
set(selection "")
if(RAYKILN_SANITIZE MATCHES address)
  # Python is not built with the sanitizer, and frees nothing at its exit.
  execute_process(COMMAND ${CMAKE_C_COMPILER} -print-file-name=libasan.so OUTPUT_VARIABLE runtime
                  OUTPUT_STRIP_TRAILING_WHITESPACE)
  list(APPEND environment "LD_PRELOAD=${runtime} libstdc++.so.6" ASAN_OPTIONS=detect_leaks=0 PYTHONMALLOC=malloc)
  set(selection -k "not example")
endif()

add_test(NAME python_package
  COMMAND ${Python3_EXECUTABLE} -B -m pytest -q -p no:cacheprovider ${selection} ${CMAKE_CURRENT_SOURCE_DIR})
set_tests_properties(python_package PROPERTIES ENVIRONMENT "${environment}")
