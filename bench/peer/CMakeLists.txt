# The rival of the command line, build/raykiln-bench-peer, which the section `commands` runs.

enable_language(CXX)
find_package(PNG REQUIRED)
add_executable(bench_peer EXCLUDE_FROM_ALL main.c numbers.cpp read_mesh.c ../embree.c ../embree_points.c)
set_target_properties(bench_peer PROPERTIES OUTPUT_NAME raykiln-bench-peer CXX_STANDARD 17)
target_compile_options(bench_peer PRIVATE -O2)
target_link_directories(bench_peer PRIVATE ${RAYKILN_PEERS}/lib) # Embree needs the newer C++ library beside it
target_link_libraries(bench_peer PRIVATE bench_common embree ${ASSIMP_LIBRARY} PNG::PNG)

add_dependencies(bench bench_peer raykiln_cli)
target_compile_definitions(bench PRIVATE OUR_PROGRAM="$<TARGET_FILE:raykiln_cli>" PEER_PROGRAM="$<TARGET_FILE:bench_peer>")
