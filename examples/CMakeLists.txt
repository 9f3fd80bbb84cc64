# Each NAME.c is a program, build/examples/NAME, which uses only the public header and the shared library.

set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
add_custom_target(examples)
file(GLOB sources CONFIGURE_DEPENDS *.c)
foreach(source ${sources})
  get_filename_component(name ${source} NAME_WE)
  add_executable(${name} EXCLUDE_FROM_ALL ${source})
  target_link_libraries(${name} PRIVATE raykiln)
  add_dependencies(examples ${name})
endforeach()
target_compile_definitions(bake_occlusion PRIVATE EXAMPLE_SHADERS="${CMAKE_CURRENT_SOURCE_DIR}/shaders")

# The library compiles shaders when they are needed. This gives them the compiler's warnings and the linter too.
file(GLOB shaders CONFIGURE_DEPENDS shaders/*.c)
add_library(example_shaders OBJECT EXCLUDE_FROM_ALL ${shaders})
target_link_libraries(example_shaders PRIVATE raykiln)
add_dependencies(examples example_shaders)

# The lidar has a kernel of its own, so nvcc compiles and links it.
if(RAYKILN_KERNEL_SOURCES AND NOT RAYKILN_SANITIZE)
  add_custom_command(OUTPUT lidar DEPENDS lidar.cu raykiln DEPFILE lidar.d VERBATIM
    COMMAND ${RAYKILN_NVCC} ${RAYKILN_NVCC_FLAGS} -MD -MF lidar.d -o lidar ${CMAKE_CURRENT_SOURCE_DIR}/lidar.cu
            -L$<TARGET_FILE_DIR:raykiln> -lraykiln -Xlinker=-rpath=$<TARGET_FILE_DIR:raykiln>)
  add_custom_target(lidar_example DEPENDS lidar)
endif()
