#include "cpu/vector_neon.h"

#define ANSWER_POINTS rk_answer_points_neon
#include "cpu/points.inl"
