# The extension, raykiln._native. The build folder's python/ is then an importable copy of the package.

python3_add_library(raykiln_python MODULE)
file(GLOB sources CONFIGURE_DEPENDS native/*.c)
target_sources(raykiln_python PRIVATE ${sources})
target_include_directories(raykiln_python PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_compile_definitions(raykiln_python PRIVATE Py_LIMITED_API=0x030B0000 PY_SSIZE_T_CLEAN)
target_link_libraries(raykiln_python PRIVATE raykiln_static)
target_link_options(raykiln_python PRIVATE $<$<PLATFORM_ID:Linux>:LINKER:--exclude-libs,ALL>)
set_target_properties(raykiln_python PROPERTIES OUTPUT_NAME _native SUFFIX .abi3.so C_VISIBILITY_PRESET hidden
                      LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/raykiln)

set(kernels "")
if(RAYKILN_KERNEL_SOURCES)
  set(kernels ${CMAKE_CURRENT_SOURCE_DIR}/native/pack_kernels.cu)
endif()
raykiln_embed_kernels(raykiln_python packing_images ${kernels})

file(GLOB modules CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} raykiln/*.py)
file(MAKE_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/raykiln)
foreach(module ${modules})
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/${module} ${CMAKE_CURRENT_BINARY_DIR}/${module} SYMBOLIC)
endforeach()
