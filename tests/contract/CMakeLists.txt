# The C tests of this folder, and one in C++ that holds our header against Direct3D 12's own.

raykiln_add_tests(${CMAKE_CURRENT_SOURCE_DIR})

pkg_check_modules(directx QUIET IMPORTED_TARGET DirectX-Headers)
if(NOT directx_FOUND)
  message(STATUS "Leaving out contract_direct3d_test, which needs directx-headers-dev")
  return()
endif()
enable_language(CXX)
add_executable(contract_direct3d_test EXCLUDE_FROM_ALL direct3d_test.cpp)
set_target_properties(contract_direct3d_test PROPERTIES CXX_STANDARD 11 CXX_EXTENSIONS OFF)
target_compile_options(contract_direct3d_test PRIVATE -Wall -Wextra -Wpedantic -Werror)
target_include_directories(contract_direct3d_test SYSTEM PRIVATE ${directx_INCLUDE_DIRS})
target_link_libraries(contract_direct3d_test PRIVATE raykiln PkgConfig::cmocka)
add_dependencies(test_programs contract_direct3d_test)
add_test(NAME contract_direct3d_test COMMAND contract_direct3d_test)
