#include "cpu/vector_avx512.h"

#define ANSWER_POINTS rk_answer_points_avx512
#include "cpu/points.inl"
