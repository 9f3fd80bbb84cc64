#include "cpu/vector_portable.h"

#define ANSWER_POINTS rk_answer_points_portable
#include "cpu/points.inl"
