/* Acceleration structures. Vulkan's instance layout, and its geometry and build flags, are the same as ours.
 */
#include <stdlib.h>
#include <string.h>

#include "device.h"

_Static_assert(sizeof(rk_instance) == sizeof(VkAccelerationStructureInstanceKHR),
               "instances are copied whole");

/* A build's inputs, on the device. */
typedef struct {
    VkAccelerationStructureBuildGeometryInfoKHR info;
    VkAccelerationStructureGeometryKHR *geometries;
    VkAccelerationStructureBuildRangeInfoKHR *ranges;
    VkAccelerationStructureBuildSizesInfoKHR sizes;
    peer_buffer *buffers;
    size_t buffer_count;
} build_job;

static VkDeviceOrHostAddressConstKHR upload_input(peer *p, build_job *job, const void *data, size_t size)
{
    if (!data)
        return (VkDeviceOrHostAddressConstKHR){0};
    job->buffers[job->buffer_count] = peer_upload(p, data, size);
    return (VkDeviceOrHostAddressConstKHR){job->buffers[job->buffer_count++].address};
}

static size_t strided_size(size_t count, size_t stride, size_t element_size)
{
    return count ? (count - 1) * stride + element_size : 0;
}

static uint32_t describe_triangles(peer *p, build_job *job, const rk_triangles *from,
                                   VkAccelerationStructureGeometryKHR *to)
{
    bool indexed = from->index_format != RK_INDEX_NONE, wide = from->index_format == RK_INDEX_UINT32;
    size_t vertices_size = strided_size(from->vertex_count, from->vertex_stride, 3 * sizeof(float));
    to->geometryType = VK_GEOMETRY_TYPE_TRIANGLES_KHR;
    to->geometry.triangles = (VkAccelerationStructureGeometryTrianglesDataKHR){
        STYPE(ACCELERATION_STRUCTURE_GEOMETRY_TRIANGLES_DATA_KHR),
        .vertexFormat = VK_FORMAT_R32G32B32_SFLOAT,
        .vertexData = upload_input(p, job, from->vertices, vertices_size),
        .vertexStride = from->vertex_stride,
        .maxVertex = from->vertex_count ? from->vertex_count - 1 : 0,
        .indexType = VK_INDEX_TYPE_NONE_KHR,
    };
    if (indexed)
        to->geometry.triangles.indexType = wide ? VK_INDEX_TYPE_UINT32 : VK_INDEX_TYPE_UINT16;
    to->geometry.triangles.indexData =
        upload_input(p, job, from->indices, from->index_count * (wide ? 4ul : 2ul));
    to->geometry.triangles.transformData =
        upload_input(p, job, from->transform, sizeof(VkTransformMatrixKHR));
    return (indexed ? from->index_count : from->vertex_count) / 3;
}

static uint32_t describe_boxes(peer *p, build_job *job, const rk_boxes *from,
                               VkAccelerationStructureGeometryKHR *to)
{
    to->geometryType = VK_GEOMETRY_TYPE_AABBS_KHR;
    to->geometry.aabbs = (VkAccelerationStructureGeometryAabbsDataKHR){
        STYPE(ACCELERATION_STRUCTURE_GEOMETRY_AABBS_DATA_KHR),
        .data = upload_input(p, job, from->boxes, strided_size(from->count, from->stride, sizeof(rk_box))),
        .stride = from->stride};
    return (uint32_t)from->count;
}

static uint32_t describe_instances(peer *p, build_job *job, const rk_build_inputs *from,
                                   VkAccelerationStructureGeometryKHR *to)
{
    VkAccelerationStructureInstanceKHR *instances = peer_allocate(from->count, sizeof *instances);
    for (uint32_t i = 0; i < from->count; i++) {
        const peer_accel *blas = (const peer_accel *)from->instances[i].blas;
        memcpy(&instances[i], &from->instances[i], sizeof *instances);
        instances[i].accelerationStructureReference = blas ? blas->address : 0;
        instances[i].instanceShaderBindingTableRecordOffset =
            p->keeps_hit_groups ? from->instances[i].hit_group : blas && blas->has_boxes;
    }
    to->geometryType = VK_GEOMETRY_TYPE_INSTANCES_KHR;
    to->geometry.instances = (VkAccelerationStructureGeometryInstancesDataKHR){
        STYPE(ACCELERATION_STRUCTURE_GEOMETRY_INSTANCES_DATA_KHR),
        .data = upload_input(p, job, instances, from->count * sizeof *instances)};
    free(instances);
    return from->count;
}

static uint32_t describe(peer *p, build_job *job, const rk_build_inputs *inputs, uint32_t index)
{
    VkAccelerationStructureGeometryKHR *to = &job->geometries[index];
    to->sType = VK_STRUCTURE_TYPE_ACCELERATION_STRUCTURE_GEOMETRY_KHR;
    if (inputs->type == RK_TLAS)
        return describe_instances(p, job, inputs, to);
    const rk_geometry *from = &inputs->geometries[index];
    to->flags = from->flags;
    return from->type == RK_GEOMETRY_BOXES ? describe_boxes(p, job, &from->boxes, to)
                                           : describe_triangles(p, job, &from->triangles, to);
}

static build_job prepare_build(peer *p, const rk_build_inputs *inputs)
{
    uint32_t count = inputs->type == RK_TLAS ? 1 : inputs->count;
    build_job job = {.geometries = peer_allocate(count, sizeof *job.geometries),
                     .ranges = peer_allocate(count, sizeof *job.ranges),
                     .sizes = {STYPE(ACCELERATION_STRUCTURE_BUILD_SIZES_INFO_KHR)},
                     .buffers = peer_allocate(3 * (size_t)count, sizeof *job.buffers)};
    job.info = (VkAccelerationStructureBuildGeometryInfoKHR){
        STYPE(ACCELERATION_STRUCTURE_BUILD_GEOMETRY_INFO_KHR), .type = inputs->type,
        .flags = inputs->flags & (RK_BUILD_PERFORM_UPDATE - 1), .geometryCount = count,
        .pGeometries = job.geometries};
    uint32_t *primitive_counts = peer_allocate(count, sizeof *primitive_counts);
    for (uint32_t i = 0; i < count; i++)
        job.ranges[i].primitiveCount = primitive_counts[i] = describe(p, &job, inputs, i);
    p->GetAccelerationStructureBuildSizesKHR(p->device, VK_ACCELERATION_STRUCTURE_BUILD_TYPE_DEVICE_KHR,
                                             &job.info, primitive_counts, &job.sizes);
    free(primitive_counts);
    return job;
}

/* Frees the job too. */
static void run_build(peer *p, build_job *job, peer_accel *result, size_t scratch_size)
{
    peer_buffer scratch = peer_buffer_create(p, scratch_size);
    const VkAccelerationStructureBuildRangeInfoKHR *ranges = job->ranges;
    job->info.dstAccelerationStructure = result->handle;
    job->info.scratchData.deviceAddress = scratch.address;
    peer_begin(p);
    p->CmdBuildAccelerationStructuresKHR(p->commands, 1, &job->info, &ranges);
    p->last_seconds = peer_submit(p);

    peer_buffer_free(p, scratch);
    for (size_t i = 0; i < job->buffer_count; i++)
        peer_buffer_free(p, job->buffers[i]);
    free(job->buffers);
    free(job->geometries);
    free(job->ranges);
}

static peer_accel *create_accel(peer *p, VkAccelerationStructureTypeKHR type, uint64_t size, bool has_boxes)
{
    peer_accel *accel = peer_allocate(1, sizeof *accel);
    *accel = (peer_accel){
        .type = type, .buffer = peer_buffer_create(p, size), .size = size, .has_boxes = has_boxes};
    VkAccelerationStructureCreateInfoKHR info = {STYPE(ACCELERATION_STRUCTURE_CREATE_INFO_KHR),
                                                 .buffer = accel->buffer.handle, .size = size, .type = type};
    MUST(p->CreateAccelerationStructureKHR(p->device, &info, NULL, &accel->handle));
    VkAccelerationStructureDeviceAddressInfoKHR whose = {
        STYPE(ACCELERATION_STRUCTURE_DEVICE_ADDRESS_INFO_KHR), .accelerationStructure = accel->handle};
    accel->address = p->GetAccelerationStructureDeviceAddressKHR(p->device, &whose);
    return accel;
}

peer_accel *peer_build(peer *p, const rk_build_inputs *inputs)
{
    build_job job = prepare_build(p, inputs);
    bool has_boxes = job.geometries[0].geometryType == VK_GEOMETRY_TYPE_AABBS_KHR;
    peer_accel *accel = create_accel(p, job.info.type, job.sizes.accelerationStructureSize, has_boxes);
    run_build(p, &job, accel, job.sizes.buildScratchSize);
    return accel;
}

void peer_update(peer *p, peer_accel *accel, const rk_build_inputs *inputs)
{
    build_job job = prepare_build(p, inputs);
    job.info.mode = VK_BUILD_ACCELERATION_STRUCTURE_MODE_UPDATE_KHR;
    job.info.srcAccelerationStructure = accel->handle;
    run_build(p, &job, accel, job.sizes.updateScratchSize);
}

static uint64_t query_size(peer *p, const peer_accel *accel, VkQueryType type)
{
    VkQueryPool pool;
    VkQueryPoolCreateInfo info = {STYPE(QUERY_POOL_CREATE_INFO), .queryType = type, .queryCount = 1};
    MUST(vkCreateQueryPool(p->device, &info, NULL, &pool));
    peer_begin(p);
    vkCmdResetQueryPool(p->commands, pool, 0, 1);
    p->CmdWriteAccelerationStructuresPropertiesKHR(p->commands, 1, &accel->handle, type, pool, 0);
    peer_submit(p);
    uint64_t size;
    MUST(vkGetQueryPoolResults(p->device, pool, 0, 1, sizeof size, &size, sizeof size,
                               VK_QUERY_RESULT_64_BIT | VK_QUERY_RESULT_WAIT_BIT));
    vkDestroyQueryPool(p->device, pool, NULL);
    return size;
}

static peer_accel *serialize_and_load(peer *p, const peer_accel *source)
{
    peer_buffer bytes = peer_buffer_create(
        p, query_size(p, source, VK_QUERY_TYPE_ACCELERATION_STRUCTURE_SERIALIZATION_SIZE_KHR));
    VkCopyAccelerationStructureToMemoryInfoKHR save = {
        STYPE(COPY_ACCELERATION_STRUCTURE_TO_MEMORY_INFO_KHR), .src = source->handle,
        .dst.deviceAddress = bytes.address, .mode = VK_COPY_ACCELERATION_STRUCTURE_MODE_SERIALIZE_KHR};
    peer_begin(p);
    p->CmdCopyAccelerationStructureToMemoryKHR(p->commands, &save);
    peer_submit(p);

    rk_serialized_header header;
    peer_download(p, &header, bytes, sizeof header);
    peer_accel *loaded = create_accel(p, source->type, header.deserialized_size, source->has_boxes);
    VkCopyMemoryToAccelerationStructureInfoKHR load = {
        STYPE(COPY_MEMORY_TO_ACCELERATION_STRUCTURE_INFO_KHR), .src.deviceAddress = bytes.address,
        .dst = loaded->handle, .mode = VK_COPY_ACCELERATION_STRUCTURE_MODE_DESERIALIZE_KHR};
    peer_begin(p);
    p->CmdCopyMemoryToAccelerationStructureKHR(p->commands, &load);
    p->last_seconds = peer_submit(p);
    peer_buffer_free(p, bytes);
    return loaded;
}

peer_accel *peer_copy(peer *p, const peer_accel *source, uint32_t mode)
{
    if (mode == RK_COPY_DESERIALIZE)
        return serialize_and_load(p, source);
    uint64_t size = mode == RK_COPY_COMPACT
                        ? query_size(p, source, VK_QUERY_TYPE_ACCELERATION_STRUCTURE_COMPACTED_SIZE_KHR)
                        : source->size;
    peer_accel *copy = create_accel(p, source->type, size, source->has_boxes);
    VkCopyAccelerationStructureInfoKHR info = {STYPE(COPY_ACCELERATION_STRUCTURE_INFO_KHR),
                                               .src = source->handle, .dst = copy->handle, .mode = mode};
    peer_begin(p);
    p->CmdCopyAccelerationStructureKHR(p->commands, &info);
    p->last_seconds = peer_submit(p);
    return copy;
}

uint64_t peer_accel_size(const peer_accel *accel)
{
    return accel->size;
}

void peer_accel_free(peer *p, peer_accel *accel)
{
    p->DestroyAccelerationStructureKHR(p->device, accel->handle, NULL);
    peer_buffer_free(p, accel->buffer);
    free(accel);
}
