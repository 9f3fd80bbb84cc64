# Benchmarks and tests compare us with other tracers, which scripts/fetch-peer installs under one prefix.
set(RAYKILN_PEERS "${PROJECT_BINARY_DIR}/peers" CACHE PATH "The prefix that holds Embree and lavapipe")
