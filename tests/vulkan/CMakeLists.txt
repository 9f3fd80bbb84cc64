# vulkan_peer traces with a Vulkan driver. Tests give it lavapipe, and are skipped where no driver traces rays.

find_package(Vulkan QUIET)
find_program(GLSLANG glslangValidator)
if(NOT Vulkan_FOUND OR NOT GLSLANG)
  message(STATUS "Leaving out tests/vulkan, which needs libvulkan-dev and glslang-tools")
  return()
endif()

# Gives `target` a header of SPIR-V arrays. Each further argument, NAME_STAGE, is compiled with both defined.
function(raykiln_add_glsl target header source)
  set(includes "")
  foreach(shader ${ARGN})
    string(REGEX MATCH "(.*)_(.*)" parts ${shader})
    add_custom_command(OUTPUT ${shader}.h DEPENDS ${source}
      COMMAND ${GLSLANG} --quiet --target-env vulkan1.2 -D${CMAKE_MATCH_1} -D${CMAKE_MATCH_2} -S ${CMAKE_MATCH_2}
              --vn ${shader} -o ${shader}.h ${CMAKE_CURRENT_SOURCE_DIR}/${source})
    target_sources(${target} PRIVATE ${shader}.h)
    string(APPEND includes "#include \"${shader}.h\"\n")
  endforeach()
  file(CONFIGURE OUTPUT ${header} CONTENT "${includes}")
  target_include_directories(${target} SYSTEM PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
endfunction()

add_library(vulkan_peer STATIC EXCLUDE_FROM_ALL peer/accel.c peer/buffer.c peer/device.c peer/program.c peer/trace.c)
raykiln_add_glsl(vulkan_peer shaders.h peer/shaders.glsl closest_rgen closest_rmiss closest_rchit occluded_rgen
                 occluded_rmiss general_rgen general_rmiss general_rchit general_rahit general_rint)
target_include_directories(vulkan_peer PUBLIC peer ${PROJECT_SOURCE_DIR}/include)
target_link_libraries(vulkan_peer PUBLIC Vulkan::Vulkan)

raykiln_add_tests(${CMAKE_CURRENT_SOURCE_DIR} vulkan_peer contract_test_helpers pipeline_test_helpers)
raykiln_add_glsl(vulkan_pipeline_test probe_shaders.h probe.glsl
                 probe_rgen probe_rmiss probe_rcall probe_rchit probe_rahit probe_rint)
include(${PROJECT_SOURCE_DIR}/cmake/peers.cmake)
set(lavapipe ${RAYKILN_PEERS}/share/vulkan/icd.d/lvp_icd.${CMAKE_SYSTEM_PROCESSOR}.json)
get_property(tests DIRECTORY PROPERTY TESTS)
# lavapipe keeps some memory until the process ends.
set_tests_properties(${tests} PROPERTIES SKIP_RETURN_CODE 77
  ENVIRONMENT "VK_DRIVER_FILES=${lavapipe};LSAN_OPTIONS=detect_leaks=0")
