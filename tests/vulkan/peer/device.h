/* The inside of a peer: its device, commands and buffers. */
#ifndef TESTS_VULKAN_DEVICE_H
#define TESTS_VULKAN_DEVICE_H

#include <vulkan/vulkan.h>

#include "program.h"

#define STYPE(name) .sType = VK_STRUCTURE_TYPE_##name
#define MUST(call) peer_check(call, #call)
void peer_check(VkResult result, const char *call);

/* Zeroed. Use free(). */
void *peer_allocate(size_t count, size_t size);

/* The loader does not export these. */
#define EXTENSION_FUNCTIONS(X) \
    X(CreateAccelerationStructureKHR) \
    X(DestroyAccelerationStructureKHR) \
    X(GetAccelerationStructureBuildSizesKHR) \
    X(GetAccelerationStructureDeviceAddressKHR) \
    X(CmdBuildAccelerationStructuresKHR) \
    X(CmdWriteAccelerationStructuresPropertiesKHR) \
    X(CmdCopyAccelerationStructureKHR) \
    X(CmdCopyAccelerationStructureToMemoryKHR) \
    X(CmdCopyMemoryToAccelerationStructureKHR) \
    X(CreateRayTracingPipelinesKHR) \
    X(GetRayTracingShaderGroupHandlesKHR) \
    X(CmdTraceRaysKHR)

/* Its contents start `offset` bytes in, at an address aligned to RK_ALIGNMENT. */
typedef struct {
    VkBuffer handle;
    VkDeviceMemory memory;
    VkDeviceSize offset;
    VkDeviceAddress address;
} peer_buffer;

struct peer_program {
    VkPipelineLayout layout;
    VkPipeline handle;
};

typedef struct {
    peer_program *program;
    peer_buffer table;
} peer_pipeline;

struct peer {
    VkInstance instance;
    VkPhysicalDevice physical;
    VkDevice device;
    VkQueue queue;
    VkCommandPool command_pool;
    VkCommandBuffer commands;
    VkQueryPool timestamps;
    double seconds_per_tick, last_seconds;
    bool keeps_hit_groups;
    char name[2 * VK_MAX_DRIVER_INFO_SIZE + 2];
    peer_pipeline pipelines[PEER_QUERY_KINDS]; /* made on first use */
#define DECLARE(name) PFN_vk##name name;
    EXTENSION_FUNCTIONS(DECLARE)
#undef DECLARE
};

struct peer_accel {
    VkAccelerationStructureKHR handle;
    VkAccelerationStructureTypeKHR type;
    VkDeviceAddress address;
    peer_buffer buffer;
    uint64_t size;
    bool has_boxes;
};

/* Commands go into p->commands between these two. The second runs them and returns their seconds. */
void peer_begin(peer *p);
double peer_submit(peer *p);

peer_buffer peer_buffer_create(peer *p, size_t size);
peer_buffer peer_upload(peer *p, const void *data, size_t size);
void peer_download(peer *p, void *data, peer_buffer from, size_t size);

/* A zeroed buffer is allowed. */
void peer_buffer_free(peer *p, peer_buffer buffer);

#endif
