# The benchmark against Embree, build/raykiln-bench, and the parts that other benchmarks share with it.

add_library(bench_common STATIC EXCLUDE_FROM_ALL
  agreement.c instancing.c model.c model_load.c patches.c race.c rays.c report.c shapes.c structure.c subject.c support.c
  tables.c view.c)
target_include_directories(bench_common PUBLIC . ${PROJECT_SOURCE_DIR}/src ${PROJECT_SOURCE_DIR})
target_link_libraries(bench_common PUBLIC raykiln_import raykiln_static)

if(TARGET vulkan_peer)
  add_subdirectory(gpu)
endif()

include(${PROJECT_SOURCE_DIR}/cmake/peers.cmake)
find_package(embree 4.4 QUIET HINTS ${RAYKILN_PEERS})
find_library(ASSIMP_LIBRARY assimp)
if(embree_FOUND AND ASSIMP_LIBRARY)
  file(GLOB sections CONFIGURE_DEPENDS section_*.c)
  add_executable(bench EXCLUDE_FROM_ALL
    chart.c embree.c embree_points.c embree_rebuild.c embree_trace.c main.c options.c session.c trial.c ${sections})
  set_target_properties(bench PROPERTIES OUTPUT_NAME raykiln-bench)
  target_link_libraries(bench PRIVATE bench_common embree ${MESHOPTIMIZER_LIBRARY})
  add_subdirectory(peer)

  # A tiny run is a test too: it fails if our hits on a real mesh are not Embree's.
  find_file(RAYKILN_BUNNY bunny.obj PATHS /usr/share/glmark2/models NO_DEFAULT_PATH)
  if(RAYKILN_BUNNY)
    add_dependencies(test_programs bench)
    add_test(NAME bench_hits_agree_with_embree COMMAND bench ${RAYKILN_BUNNY}
      --sections trace,instanced,calls,avx2,filter,options,commands,boxes --threads all --quality default --width 128 --repeats 1)
  endif()
endif()

if(ASSIMP_LIBRARY)
  add_executable(bench_readers EXCLUDE_FROM_ALL readers.c)
  set_target_properties(bench_readers PROPERTIES OUTPUT_NAME raykiln-bench-readers)
  target_link_libraries(bench_readers PRIVATE bench_common ${ASSIMP_LIBRARY})
endif()

if(TARGET vulkan_peer)
  add_subdirectory(pipeline)
endif()

add_subdirectory(unpack)

# For the linter, which reads the headers that their builds make.
add_custom_target(benchmarks)
foreach(benchmark bench bench_gpu bench_pipeline bench_readers bench_unpack)
  if(TARGET ${benchmark})
    add_dependencies(benchmarks ${benchmark})
  endif()
endforeach()
