# Readers of mesh files and number tables, for the command line and the benchmarks.

find_package(PkgConfig REQUIRED)
find_path(MESHOPTIMIZER_INCLUDE_DIR meshoptimizer.h REQUIRED)
find_library(MESHOPTIMIZER_LIBRARY meshoptimizer REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.c)
list(FILTER sources EXCLUDE REGEX "/assimp_child\\.c$")
add_library(raykiln_import STATIC ${sources})
target_include_directories(raykiln_import PUBLIC ${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/src)
target_include_directories(raykiln_import SYSTEM PRIVATE ${MESHOPTIMIZER_INCLUDE_DIR})
target_link_libraries(raykiln_import PUBLIC raykiln_static ${MESHOPTIMIZER_LIBRARY})
# GCC vectorizes the loops over indices only at this level.
set_source_files_properties(gltf_accessors.c PROPERTIES COMPILE_OPTIONS $<$<CONFIG:Release>:-O3>)

# Only assimp's headers are needed here. The library that matches them is opened when a file calls for it.
pkg_check_modules(assimp QUIET assimp)
if(RAYKILN_ASSIMP AND assimp_FOUND AND CMAKE_SYSTEM_NAME STREQUAL "Linux")
  string(REGEX MATCH "^[0-9]+" assimp_major ${assimp_VERSION})
  target_sources(raykiln_import PRIVATE assimp_child.c)
  target_include_directories(raykiln_import SYSTEM PRIVATE ${assimp_INCLUDE_DIRS})
  target_compile_definitions(raykiln_import PRIVATE ASSIMP_LIBRARY="libassimp.so.${assimp_major}")
  target_link_libraries(raykiln_import PRIVATE ${CMAKE_DL_LIBS})
endif()
