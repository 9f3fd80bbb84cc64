# vulkan_peer traces with a Vulkan driver. Tests give it lavapipe, and are skipped where no driver traces rays.

find_package(Vulkan QUIET)
find_program(GLSLANG glslangValidator)
if(NOT Vulkan_FOUND OR NOT GLSLANG)
  message(STATUS "Leaving out tests/vulkan, which needs libvulkan-dev and glslang-tools")
  return()
endif()

set(shader_includes "")
foreach(shader closest_rgen closest_rmiss closest_rchit occluded_rgen occluded_rmiss
               general_rgen general_rmiss general_rchit general_rahit general_rint)
  string(REGEX MATCH "(.*)_(.*)" parts ${shader})
  add_custom_command(OUTPUT ${shader}.h DEPENDS peer/shaders.glsl
    COMMAND ${GLSLANG} --quiet --target-env vulkan1.2 -D${CMAKE_MATCH_1} -D${CMAKE_MATCH_2} -S ${CMAKE_MATCH_2}
            --vn ${shader} -o ${shader}.h ${CMAKE_CURRENT_SOURCE_DIR}/peer/shaders.glsl)
  list(APPEND shader_headers ${shader}.h)
  string(APPEND shader_includes "#include \"${shader}.h\"\n")
endforeach()
file(CONFIGURE OUTPUT shaders.h CONTENT "${shader_includes}")

add_library(vulkan_peer STATIC EXCLUDE_FROM_ALL
  peer/accel.c peer/buffer.c peer/device.c peer/trace.c ${shader_headers})
target_include_directories(vulkan_peer PUBLIC peer ${PROJECT_SOURCE_DIR}/include)
target_include_directories(vulkan_peer SYSTEM PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(vulkan_peer PRIVATE Vulkan::Vulkan)

raykiln_add_tests(${CMAKE_CURRENT_SOURCE_DIR} vulkan_peer contract_test_helpers)
include(${PROJECT_SOURCE_DIR}/cmake/peers.cmake)
set(lavapipe ${RAYKILN_PEERS}/share/vulkan/icd.d/lvp_icd.${CMAKE_SYSTEM_PROCESSOR}.json)
get_property(tests DIRECTORY PROPERTY TESTS)
# lavapipe keeps some memory until the process ends.
set_tests_properties(${tests} PROPERTIES SKIP_RETURN_CODE 77
  ENVIRONMENT "VK_DRIVER_FILES=${lavapipe};LSAN_OPTIONS=detect_leaks=0")
