# The installs that need no further build. `make test-install` runs the others too.

if(RAYKILN_SANITIZE OR NOT RAYKILN_PYTHON)
  return()
endif()
find_package(Python3 REQUIRED COMPONENTS Interpreter)
add_test(NAME install_prefix
  COMMAND ${Python3_EXECUTABLE} -B -m pytest -q -p no:cacheprovider ${CMAKE_CURRENT_SOURCE_DIR}/test_prefix.py)
set_tests_properties(install_prefix PROPERTIES ENVIRONMENT RAYKILN_BUILD=${PROJECT_BINARY_DIR})
add_dependencies(test_programs raykiln raykiln_cli)
