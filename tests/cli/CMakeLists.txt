# The command line as users run it, and its number formatting.

raykiln_add_tests(${CMAKE_CURRENT_SOURCE_DIR} raykiln_commands)

# A plain build needs no Python.
if(NOT RAYKILN_PYTHON)
  return()
endif()
find_package(Python3 REQUIRED COMPONENTS Interpreter)
add_test(NAME cli_commands COMMAND ${Python3_EXECUTABLE} -B -m pytest -q -p no:cacheprovider ${CMAKE_CURRENT_SOURCE_DIR})
set_tests_properties(cli_commands PROPERTIES ENVIRONMENT RAYKILN=$<TARGET_FILE:raykiln_cli>)
add_dependencies(test_programs raykiln_cli)
