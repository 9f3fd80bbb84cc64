# Readers of mesh files and number tables, for the command line and the benchmarks.

find_package(PkgConfig REQUIRED)
pkg_check_modules(jansson REQUIRED IMPORTED_TARGET GLOBAL jansson)
find_library(MESHOPTIMIZER_LIBRARY meshoptimizer REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.c)
add_library(raykiln_import STATIC ${sources})
target_include_directories(raykiln_import PUBLIC ${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(raykiln_import PUBLIC raykiln_static PkgConfig::jansson ${MESHOPTIMIZER_LIBRARY})
