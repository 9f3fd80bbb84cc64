#include "cpu/vector_avx2.h"

#define ANSWER_POINTS rk_answer_points_avx2
#include "cpu/points.inl"
