/* raykiln: bake ray-tracing acceleration structures, load them in place, and trace them.
 * Start with raykiln/scene.h and raykiln/trace.h; the other headers give DXR's lifecycle. */
#ifndef RAYKILN_H
#define RAYKILN_H

#include "raykiln/build.h"
#include "raykiln/compress.h"
#include "raykiln/context.h"
#include "raykiln/cuda.h"
#include "raykiln/lifecycle.h"
#include "raykiln/pipeline.h"
#include "raykiln/points.h"
#include "raykiln/query.h"
#include "raykiln/scene.h"
#include "raykiln/status.h"
#include "raykiln/trace.h"

#endif
