# The benchmark against the GPU's own Vulkan driver, build/raykiln-bench-gpu.

file(GLOB sources CONFIGURE_DEPENDS *.c)
add_executable(bench_gpu EXCLUDE_FROM_ALL ${sources})
set_target_properties(bench_gpu PROPERTIES OUTPUT_NAME raykiln-bench-gpu)
target_link_libraries(bench_gpu PRIVATE bench_common vulkan_peer)
