# The benchmark of pipelines, build/raykiln-bench-pipeline. It leaves Embree out if that is not found.

add_executable(bench_pipeline EXCLUDE_FROM_ALL driver.c main.c ours.c)
set_target_properties(bench_pipeline PROPERTIES OUTPUT_NAME raykiln-bench-pipeline)
raykiln_add_glsl(bench_pipeline diffuse_shaders.h shaders/diffuse.glsl diffuse_rgen diffuse_rmiss diffuse_rchit)
target_compile_definitions(bench_pipeline PRIVATE SHADERS="${CMAKE_CURRENT_SOURCE_DIR}/shaders/diffuse.c")
target_link_libraries(bench_pipeline PRIVATE bench_common vulkan_peer)
if(embree_FOUND)
  target_sources(bench_pipeline PRIVATE by_hand.c ../embree.c)
  target_compile_definitions(bench_pipeline PRIVATE WITH_EMBREE)
  target_link_libraries(bench_pipeline PRIVATE embree)
endif()

# For the compiler's warnings and the linter.
add_library(bench_shaders OBJECT EXCLUDE_FROM_ALL shaders/diffuse.c)
target_link_libraries(bench_shaders PRIVATE raykiln_static)
add_dependencies(bench_pipeline bench_shaders)
