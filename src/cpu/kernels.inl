/* Every traversal, written once over the vector header that is included before this. Each file uses only
 * those above it. */
#include "cpu/kernels.h"
#include "format/outputs.h"
#include "format/splits.h"

/* clang-format off */
#include "cpu/lanes.inl"
#include "cpu/leaf_test.inl"
#include "cpu/span.inl"
#include "cpu/walk.inl"
#include "cpu/plain.inl"
#include "cpu/single.inl"
#include "cpu/query.inl"
#include "cpu/stream_queues.inl"
#include "cpu/stream_nodes.inl"
#include "cpu/stream_leaves.inl"
#include "cpu/stream.inl"
#include "cpu/packet_state.inl"
#include "cpu/packet_hits.inl"
#include "cpu/packet_leaf.inl"
#include "cpu/packet.inl"
#include "cpu/ray_order.inl"
#include "cpu/schedule.inl"
/* clang-format on */

const rk_kernels KERNELS = {trace_span, proceed, closest_of_one, occlusion_of_one};
