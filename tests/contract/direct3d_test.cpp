/* An engine can cast Direct3D 12's structs to ours and pass its numbers as they are. This file also shows
 * that the public header is C++, and that the shared library links to it. */
#include <raykiln.h>

#include <wsl/winadapter.h>

#include <directx/d3d12.h>

#include <cmath>
#include <csetjmp>
#include <cstdarg>
#include <cstdlib>
#include <cstring>

extern "C" {
#include <cmocka.h>
}

#define SAME_NUMBER(ours, theirs) static_assert(uint64_t(ours) == uint64_t(theirs), #ours)
#define SAME_STRUCT(ours, theirs) \
    static_assert(sizeof(ours) == sizeof(theirs) && alignof(ours) <= alignof(theirs), #ours)
#define SAME_FIELD(ours, our_field, theirs, their_field) \
    static_assert(offsetof(ours, our_field) == offsetof(theirs, their_field) && \
                      sizeof(ours::our_field) == sizeof(static_cast<theirs *>(nullptr)->their_field), \
                  #ours "." #our_field)

#define RAYTRACING(name) D3D12_RAYTRACING_##name
#define STRUCTURE(name) D3D12_RAYTRACING_ACCELERATION_STRUCTURE_##name

SAME_NUMBER(RK_MAX_GEOMETRIES, RAYTRACING(MAX_GEOMETRIES_PER_BOTTOM_LEVEL_ACCELERATION_STRUCTURE));
SAME_NUMBER(RK_MAX_PRIMITIVES, RAYTRACING(MAX_PRIMITIVES_PER_BOTTOM_LEVEL_ACCELERATION_STRUCTURE));
SAME_NUMBER(RK_MAX_INSTANCES, RAYTRACING(MAX_INSTANCES_PER_TOP_LEVEL_ACCELERATION_STRUCTURE));
SAME_NUMBER(RK_ALIGNMENT, STRUCTURE(BYTE_ALIGNMENT));

SAME_NUMBER(RK_GEOMETRY_TRIANGLES, RAYTRACING(GEOMETRY_TYPE_TRIANGLES));
SAME_NUMBER(RK_GEOMETRY_BOXES, RAYTRACING(GEOMETRY_TYPE_PROCEDURAL_PRIMITIVE_AABBS));
SAME_NUMBER(RK_GEOMETRY_OPAQUE, RAYTRACING(GEOMETRY_FLAG_OPAQUE));
SAME_NUMBER(RK_GEOMETRY_NO_DUPLICATE_ANYHIT, RAYTRACING(GEOMETRY_FLAG_NO_DUPLICATE_ANYHIT_INVOCATION));

SAME_NUMBER(RK_VERTEX_FLOAT32_XY, DXGI_FORMAT_R32G32_FLOAT);
SAME_NUMBER(RK_VERTEX_FLOAT32_XYZ, DXGI_FORMAT_R32G32B32_FLOAT);
SAME_NUMBER(RK_VERTEX_FLOAT16_XY, DXGI_FORMAT_R16G16_FLOAT);
SAME_NUMBER(RK_VERTEX_FLOAT16_XYZ, DXGI_FORMAT_R16G16B16A16_FLOAT);
SAME_NUMBER(RK_VERTEX_SNORM16_XY, DXGI_FORMAT_R16G16_SNORM);
SAME_NUMBER(RK_VERTEX_SNORM16_XYZ, DXGI_FORMAT_R16G16B16A16_SNORM);
SAME_NUMBER(RK_VERTEX_UNORM16_XY, DXGI_FORMAT_R16G16_UNORM);
SAME_NUMBER(RK_VERTEX_UNORM16_XYZ, DXGI_FORMAT_R16G16B16A16_UNORM);
SAME_NUMBER(RK_VERTEX_SNORM8_XY, DXGI_FORMAT_R8G8_SNORM);
SAME_NUMBER(RK_VERTEX_SNORM8_XYZ, DXGI_FORMAT_R8G8B8A8_SNORM);
SAME_NUMBER(RK_VERTEX_UNORM8_XY, DXGI_FORMAT_R8G8_UNORM);
SAME_NUMBER(RK_VERTEX_UNORM8_XYZ, DXGI_FORMAT_R8G8B8A8_UNORM);
SAME_NUMBER(RK_VERTEX_UNORM10_XYZ, DXGI_FORMAT_R10G10B10A2_UNORM);
SAME_NUMBER(RK_INDEX_NONE, DXGI_FORMAT_UNKNOWN);
SAME_NUMBER(RK_INDEX_UINT16, DXGI_FORMAT_R16_UINT);
SAME_NUMBER(RK_INDEX_UINT32, DXGI_FORMAT_R32_UINT);

SAME_NUMBER(RK_INSTANCE_CULL_DISABLE, RAYTRACING(INSTANCE_FLAG_TRIANGLE_CULL_DISABLE));
SAME_NUMBER(RK_INSTANCE_FRONT_COUNTERCLOCKWISE, RAYTRACING(INSTANCE_FLAG_TRIANGLE_FRONT_COUNTERCLOCKWISE));
SAME_NUMBER(RK_INSTANCE_FORCE_OPAQUE, RAYTRACING(INSTANCE_FLAG_FORCE_OPAQUE));
SAME_NUMBER(RK_INSTANCE_FORCE_NON_OPAQUE, RAYTRACING(INSTANCE_FLAG_FORCE_NON_OPAQUE));

SAME_NUMBER(RK_TLAS, STRUCTURE(TYPE_TOP_LEVEL));
SAME_NUMBER(RK_BLAS, STRUCTURE(TYPE_BOTTOM_LEVEL));
SAME_NUMBER(RK_LAYOUT_ARRAY, D3D12_ELEMENTS_LAYOUT_ARRAY);
SAME_NUMBER(RK_LAYOUT_POINTERS, D3D12_ELEMENTS_LAYOUT_ARRAY_OF_POINTERS);
SAME_NUMBER(RK_BUILD_ALLOW_UPDATE, STRUCTURE(BUILD_FLAG_ALLOW_UPDATE));
SAME_NUMBER(RK_BUILD_ALLOW_COMPACTION, STRUCTURE(BUILD_FLAG_ALLOW_COMPACTION));
SAME_NUMBER(RK_BUILD_PREFER_FAST_TRACE, STRUCTURE(BUILD_FLAG_PREFER_FAST_TRACE));
SAME_NUMBER(RK_BUILD_PREFER_FAST_BUILD, STRUCTURE(BUILD_FLAG_PREFER_FAST_BUILD));
SAME_NUMBER(RK_BUILD_MINIMIZE_MEMORY, STRUCTURE(BUILD_FLAG_MINIMIZE_MEMORY));
SAME_NUMBER(RK_BUILD_PERFORM_UPDATE, STRUCTURE(BUILD_FLAG_PERFORM_UPDATE));

SAME_NUMBER(RK_POSTBUILD_COMPACTED_SIZE, STRUCTURE(POSTBUILD_INFO_COMPACTED_SIZE));
SAME_NUMBER(RK_POSTBUILD_TOOLS, STRUCTURE(POSTBUILD_INFO_TOOLS_VISUALIZATION));
SAME_NUMBER(RK_POSTBUILD_SERIALIZATION, STRUCTURE(POSTBUILD_INFO_SERIALIZATION));
SAME_NUMBER(RK_POSTBUILD_CURRENT_SIZE, STRUCTURE(POSTBUILD_INFO_CURRENT_SIZE));

SAME_NUMBER(RK_COPY_CLONE, STRUCTURE(COPY_MODE_CLONE));
SAME_NUMBER(RK_COPY_COMPACT, STRUCTURE(COPY_MODE_COMPACT));
SAME_NUMBER(RK_COPY_DECODE_FOR_TOOLS, STRUCTURE(COPY_MODE_VISUALIZATION_DECODE_FOR_TOOLS));
SAME_NUMBER(RK_COPY_SERIALIZE, STRUCTURE(COPY_MODE_SERIALIZE));
SAME_NUMBER(RK_COPY_DESERIALIZE, STRUCTURE(COPY_MODE_DESERIALIZE));

SAME_NUMBER(RK_DATA_STRUCTURE, D3D12_SERIALIZED_DATA_RAYTRACING_ACCELERATION_STRUCTURE);
SAME_NUMBER(RK_COMPATIBLE, D3D12_DRIVER_MATCHING_IDENTIFIER_COMPATIBLE_WITH_DEVICE);
SAME_NUMBER(RK_COMPATIBILITY_UNSUPPORTED_TYPE, D3D12_DRIVER_MATCHING_IDENTIFIER_UNSUPPORTED_TYPE);
SAME_NUMBER(RK_COMPATIBILITY_UNRECOGNIZED, D3D12_DRIVER_MATCHING_IDENTIFIER_UNRECOGNIZED);
SAME_NUMBER(RK_COMPATIBILITY_INCOMPATIBLE_VERSION, D3D12_DRIVER_MATCHING_IDENTIFIER_INCOMPATIBLE_VERSION);
SAME_NUMBER(RK_COMPATIBILITY_INCOMPATIBLE_TYPE, D3D12_DRIVER_MATCHING_IDENTIFIER_INCOMPATIBLE_TYPE);

SAME_NUMBER(RK_RAY_FORCE_OPAQUE, D3D12_RAY_FLAG_FORCE_OPAQUE);
SAME_NUMBER(RK_RAY_FORCE_NON_OPAQUE, D3D12_RAY_FLAG_FORCE_NON_OPAQUE);
SAME_NUMBER(RK_RAY_ACCEPT_FIRST_HIT, D3D12_RAY_FLAG_ACCEPT_FIRST_HIT_AND_END_SEARCH);
SAME_NUMBER(RK_RAY_SKIP_CLOSEST_HIT, D3D12_RAY_FLAG_SKIP_CLOSEST_HIT_SHADER);
SAME_NUMBER(RK_RAY_CULL_BACK, D3D12_RAY_FLAG_CULL_BACK_FACING_TRIANGLES);
SAME_NUMBER(RK_RAY_CULL_FRONT, D3D12_RAY_FLAG_CULL_FRONT_FACING_TRIANGLES);
SAME_NUMBER(RK_RAY_CULL_OPAQUE, D3D12_RAY_FLAG_CULL_OPAQUE);
SAME_NUMBER(RK_RAY_CULL_NON_OPAQUE, D3D12_RAY_FLAG_CULL_NON_OPAQUE);
SAME_NUMBER(RK_RAY_SKIP_TRIANGLES, D3D12_RAY_FLAG_SKIP_TRIANGLES);
SAME_NUMBER(RK_RAY_SKIP_PROCEDURAL, D3D12_RAY_FLAG_SKIP_PROCEDURAL_PRIMITIVES);
SAME_NUMBER(RK_HIT_FRONT, D3D12_HIT_KIND_TRIANGLE_FRONT_FACE);
SAME_NUMBER(RK_HIT_BACK, D3D12_HIT_KIND_TRIANGLE_BACK_FACE);

using Triangles = RAYTRACING(GEOMETRY_TRIANGLES_DESC);
SAME_STRUCT(rk_triangles, Triangles);
SAME_FIELD(rk_triangles, transform, Triangles, Transform3x4);
SAME_FIELD(rk_triangles, index_format, Triangles, IndexFormat);
SAME_FIELD(rk_triangles, vertex_format, Triangles, VertexFormat);
SAME_FIELD(rk_triangles, index_count, Triangles, IndexCount);
SAME_FIELD(rk_triangles, vertex_count, Triangles, VertexCount);
SAME_FIELD(rk_triangles, indices, Triangles, IndexBuffer);
SAME_FIELD(rk_triangles, vertices, Triangles, VertexBuffer.StartAddress);
SAME_FIELD(rk_triangles, vertex_stride, Triangles, VertexBuffer.StrideInBytes);

using Box = RAYTRACING(AABB);
SAME_STRUCT(rk_box, Box);
SAME_FIELD(rk_box, min[0], Box, MinX);
SAME_FIELD(rk_box, min[1], Box, MinY);
SAME_FIELD(rk_box, min[2], Box, MinZ);
SAME_FIELD(rk_box, max[0], Box, MaxX);
SAME_FIELD(rk_box, max[1], Box, MaxY);
SAME_FIELD(rk_box, max[2], Box, MaxZ);

using Boxes = RAYTRACING(GEOMETRY_AABBS_DESC);
SAME_STRUCT(rk_boxes, Boxes);
SAME_FIELD(rk_boxes, count, Boxes, AABBCount);
SAME_FIELD(rk_boxes, boxes, Boxes, AABBs.StartAddress);
SAME_FIELD(rk_boxes, stride, Boxes, AABBs.StrideInBytes);

using Geometry = RAYTRACING(GEOMETRY_DESC);
SAME_STRUCT(rk_geometry, Geometry);
SAME_FIELD(rk_geometry, type, Geometry, Type);
SAME_FIELD(rk_geometry, flags, Geometry, Flags);
SAME_FIELD(rk_geometry, triangles, Geometry, Triangles);
SAME_FIELD(rk_geometry, boxes, Geometry, AABBs);

using Instance = RAYTRACING(INSTANCE_DESC);
SAME_STRUCT(rk_instance, Instance);
SAME_FIELD(rk_instance, transform, Instance, Transform);
SAME_FIELD(rk_instance, blas, Instance, AccelerationStructure);

using Inputs = D3D12_BUILD_RAYTRACING_ACCELERATION_STRUCTURE_INPUTS;
SAME_STRUCT(rk_build_inputs, Inputs);
SAME_FIELD(rk_build_inputs, type, Inputs, Type);
SAME_FIELD(rk_build_inputs, flags, Inputs, Flags);
SAME_FIELD(rk_build_inputs, count, Inputs, NumDescs);
SAME_FIELD(rk_build_inputs, layout, Inputs, DescsLayout);
SAME_FIELD(rk_build_inputs, instances, Inputs, InstanceDescs);
SAME_FIELD(rk_build_inputs, instance_pointers, Inputs, InstanceDescs);
SAME_FIELD(rk_build_inputs, geometries, Inputs, pGeometryDescs);
SAME_FIELD(rk_build_inputs, geometry_pointers, Inputs, ppGeometryDescs);

using Prebuild = STRUCTURE(PREBUILD_INFO);
SAME_STRUCT(rk_prebuild_info, Prebuild);
SAME_FIELD(rk_prebuild_info, result_size, Prebuild, ResultDataMaxSizeInBytes);
SAME_FIELD(rk_prebuild_info, scratch_size, Prebuild, ScratchDataSizeInBytes);
SAME_FIELD(rk_prebuild_info, update_scratch_size, Prebuild, UpdateScratchDataSizeInBytes);

using Postbuild = STRUCTURE(POSTBUILD_INFO_DESC);
SAME_STRUCT(rk_postbuild_desc, Postbuild);
SAME_FIELD(rk_postbuild_desc, output, Postbuild, DestBuffer);
SAME_FIELD(rk_postbuild_desc, kind, Postbuild, InfoType);

using Serialization = STRUCTURE(POSTBUILD_INFO_SERIALIZATION_DESC);
SAME_STRUCT(rk_serialization_info, Serialization);
SAME_FIELD(rk_serialization_info, size, Serialization, SerializedSizeInBytes);
SAME_FIELD(rk_serialization_info, pointer_count, Serialization, NumBottomLevelAccelerationStructurePointers);

SAME_STRUCT(uint64_t, STRUCTURE(POSTBUILD_INFO_COMPACTED_SIZE_DESC));
SAME_STRUCT(uint64_t, STRUCTURE(POSTBUILD_INFO_TOOLS_VISUALIZATION_DESC));
SAME_STRUCT(uint64_t, STRUCTURE(POSTBUILD_INFO_CURRENT_SIZE_DESC));

using ToolsHeader = D3D12_BUILD_RAYTRACING_ACCELERATION_STRUCTURE_TOOLS_VISUALIZATION_HEADER;
SAME_STRUCT(rk_tools_header, ToolsHeader);
SAME_FIELD(rk_tools_header, type, ToolsHeader, Type);
SAME_FIELD(rk_tools_header, count, ToolsHeader, NumDescs);

using Identifier = D3D12_SERIALIZED_DATA_DRIVER_MATCHING_IDENTIFIER;
SAME_STRUCT(rk_identifier, Identifier);
SAME_FIELD(rk_identifier, producer, Identifier, DriverOpaqueGUID);
SAME_FIELD(rk_identifier, version, Identifier, DriverOpaqueVersioningData);

using Header = D3D12_SERIALIZED_RAYTRACING_ACCELERATION_STRUCTURE_HEADER;
SAME_STRUCT(rk_serialized_header, Header);
SAME_FIELD(rk_serialized_header, identifier, Header, DriverMatchingIdentifier);
SAME_FIELD(rk_serialized_header, serialized_size, Header, SerializedSizeInBytesIncludingHeader);
SAME_FIELD(rk_serialized_header, deserialized_size, Header, DeserializedSizeInBytes);

static void ins1_an_instance_has_its_bit_fields_where_direct3d_has_them(void **)
{
    Instance theirs = {};
    theirs.InstanceID = 0xA1A2A3;
    theirs.InstanceMask = 0xB4;
    theirs.InstanceContributionToHitGroupIndex = 0xC5C6C7;
    theirs.Flags = 0xD8;
    rk_instance ours;
    std::memcpy(&ours, &theirs, sizeof ours);
    assert_int_equal(ours.id, 0xA1A2A3);
    assert_int_equal(ours.mask, 0xB4);
    assert_int_equal(ours.hit_group, 0xC5C6C7);
    assert_int_equal(ours.flags, 0xD8);
}

static rk_buffer allocate(uint64_t size)
{
    return {aligned_alloc(RK_ALIGNMENT, (size / RK_ALIGNMENT + 1) * RK_ALIGNMENT), size};
}

static rk_accel *build(rk_context *ctx, const Inputs &inputs)
{
    rk_build_desc desc = {};
    std::memcpy(&desc.inputs, &inputs, sizeof inputs);
    Prebuild need;
    assert_int_equal(rk_get_prebuild_info(ctx, &desc.inputs, reinterpret_cast<rk_prebuild_info *>(&need)),
                     RK_OK);
    desc.result = allocate(need.ResultDataMaxSizeInBytes);
    desc.scratch = allocate(need.ScratchDataSizeInBytes);
    assert_int_equal(rk_build(ctx, &desc), RK_OK);
    std::free(desc.scratch.data);
    return static_cast<rk_accel *>(desc.result.data);
}

static rk_accel *build_triangle(rk_context *ctx)
{
    const float vertices[] = {0, 0, 0, 0, 1, 0, 1, 0, 0};
    Geometry geometry = {};
    geometry.Flags = RAYTRACING(GEOMETRY_FLAG_OPAQUE);
    geometry.Triangles.VertexFormat = DXGI_FORMAT_R32G32B32_FLOAT;
    geometry.Triangles.VertexCount = 3;
    geometry.Triangles.VertexBuffer = {reinterpret_cast<uintptr_t>(vertices), 3 * sizeof(float)};
    Inputs inputs = {};
    inputs.Type = STRUCTURE(TYPE_BOTTOM_LEVEL);
    inputs.NumDescs = 1;
    inputs.pGeometryDescs = &geometry;
    return build(ctx, inputs);
}

static rk_accel *build_instance(rk_context *ctx, const rk_accel *blas)
{
    alignas(RAYTRACING(INSTANCE_DESCS_BYTE_ALIGNMENT)) Instance instance = {};
    instance.Transform[0][0] = instance.Transform[1][1] = instance.Transform[2][2] = 1;
    instance.InstanceMask = 1;
    instance.AccelerationStructure = reinterpret_cast<uintptr_t>(blas);
    Inputs inputs = {};
    inputs.Type = STRUCTURE(TYPE_TOP_LEVEL);
    inputs.NumDescs = 1;
    inputs.InstanceDescs = reinterpret_cast<uintptr_t>(&instance);
    return build(ctx, inputs);
}

struct World {
    rk_context *ctx = nullptr;
    rk_accel *blas, *tlas;

    World()
    {
        assert_int_equal(rk_context_create(nullptr, &ctx), RK_OK);
        blas = build_triangle(ctx);
        tlas = build_instance(ctx, blas);
    }

    ~World()
    {
        std::free(tlas);
        std::free(blas);
        rk_context_destroy(ctx);
    }
};

static void ray13_direct3d_structs_build_a_scene_that_rays_hit(void **)
{
    World world;
    rk_ray ray = {{0.25f, 0.5f, -1}, 0, {0, 0, 2}, INFINITY};
    rk_trace_options options = {};
    options.flags = D3D12_RAY_FLAG_CULL_BACK_FACING_TRIANGLES;
    rk_hit hit;
    assert_int_equal(rk_trace_closest(world.ctx, world.tlas, &ray, &hit, 1, &options), RK_OK);
    assert_true(hit.t == 0.5f && hit.u == 0.5f && hit.v == 0.25f);
}

static void ser1_a_serialized_tlas_reads_as_direct3d_says(void **)
{
    World world;
    Serialization info;
    assert_int_equal(rk_emit_postbuild_info(world.ctx, STRUCTURE(POSTBUILD_INFO_SERIALIZATION), &world.tlas,
                                            1, {&info, sizeof info}),
                     RK_OK);
    rk_buffer bytes = allocate(info.SerializedSizeInBytes);
    assert_int_equal(rk_copy(world.ctx, bytes, world.tlas, 0, STRUCTURE(COPY_MODE_SERIALIZE)), RK_OK);

    const Header *header = static_cast<const Header *>(bytes.data);
    assert_int_equal(header->SerializedSizeInBytesIncludingHeader, info.SerializedSizeInBytes);
    assert_int_equal(header->NumBottomLevelAccelerationStructurePointersAfterHeader, 1);
    assert_int_equal(info.NumBottomLevelAccelerationStructurePointers, 1);
    assert_ptr_equal(*reinterpret_cast<const D3D12_GPU_VIRTUAL_ADDRESS *>(header + 1), world.blas);
    std::free(bytes.data);
}

int main()
{
    const CMUnitTest tests[] = {
        cmocka_unit_test(ins1_an_instance_has_its_bit_fields_where_direct3d_has_them),
        cmocka_unit_test(ray13_direct3d_structs_build_a_scene_that_rays_hit),
        cmocka_unit_test(ser1_a_serialized_tlas_reads_as_direct3d_says),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
