# The benchmark against Embree, build/raykiln-bench, and the parts that other benchmarks share with it.

add_library(bench_common STATIC EXCLUDE_FROM_ALL
  agreement.c model.c model_load.c race.c rays.c report.c structure.c subject.c support.c view.c)
target_include_directories(bench_common PUBLIC . ${PROJECT_SOURCE_DIR}/src ${PROJECT_SOURCE_DIR})
target_link_libraries(bench_common PUBLIC raykiln_import raykiln_static)

include(${PROJECT_SOURCE_DIR}/cmake/peers.cmake)
find_package(embree 4.4 QUIET HINTS ${RAYKILN_PEERS})
if(embree_FOUND)
  file(GLOB sections CONFIGURE_DEPENDS section_*.c)
  add_executable(bench EXCLUDE_FROM_ALL
    embree.c embree_rebuild.c embree_trace.c main.c options.c session.c ${sections})
  set_target_properties(bench PROPERTIES OUTPUT_NAME raykiln-bench)
  target_link_libraries(bench PRIVATE bench_common embree)
endif()
