# Unpacking on a GPU, build/raykiln-bench-unpack. nvCOMP joins in if it is among the peers:
#   pip install --target PEERS nvidia-libnvcomp-cu13

add_executable(bench_unpack EXCLUDE_FROM_ALL main.c inputs.c)
set_target_properties(bench_unpack PROPERTIES OUTPUT_NAME raykiln-bench-unpack)
target_link_libraries(bench_unpack PRIVATE bench_common)

find_path(NVCOMP_INCLUDE_DIR nvcomp.h HINTS ${RAYKILN_PEERS}/nvidia/libnvcomp/include)
find_library(NVCOMP_LIBRARY libnvcomp.so.6 HINTS ${RAYKILN_PEERS}/nvidia/libnvcomp/lib64)
if(NVCOMP_INCLUDE_DIR AND NVCOMP_LIBRARY)
  target_include_directories(bench_unpack SYSTEM PRIVATE ${NVCOMP_INCLUDE_DIR})
  target_link_libraries(bench_unpack PRIVATE ${NVCOMP_LIBRARY})
  target_compile_definitions(bench_unpack PRIVATE WITH_NVCOMP)
endif()
