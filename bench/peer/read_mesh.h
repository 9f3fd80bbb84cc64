#ifndef BENCH_PEER_READ_MESH_H
#define BENCH_PEER_READ_MESH_H

#include "model.h"

/* Assimp only triangulates, and instances stay instances. */
model read_with_assimp(const char *path);

#endif
