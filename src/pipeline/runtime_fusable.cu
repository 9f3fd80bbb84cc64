#define RK_FUSED
#include "pipeline/runtime.cu"
