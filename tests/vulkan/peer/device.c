#include "device.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_DEVICES = 16, MOST_FAMILIES = 16 };

void peer_check(VkResult result, const char *call)
{
    if (result >= VK_SUCCESS)
        return;
    fprintf(stderr, "Vulkan: %s gave VkResult %d\n", call, result);
    exit(1);
}

void *peer_allocate(size_t count, size_t size)
{
    void *memory = calloc(count + 1, size);
    peer_check(memory ? VK_SUCCESS : VK_ERROR_OUT_OF_HOST_MEMORY, "calloc");
    return memory;
}

static bool choose_device(peer *p)
{
    VkPhysicalDevice devices[MOST_DEVICES];
    uint32_t count = MOST_DEVICES;
    if (vkEnumeratePhysicalDevices(p->instance, &count, devices) < VK_SUCCESS)
        return false;
    for (uint32_t i = 0; i < count; i++) {
        VkPhysicalDeviceRayTracingPipelineFeaturesKHR features = {
            STYPE(PHYSICAL_DEVICE_RAY_TRACING_PIPELINE_FEATURES_KHR)};
        vkGetPhysicalDeviceFeatures2(
            devices[i], &(VkPhysicalDeviceFeatures2){STYPE(PHYSICAL_DEVICE_FEATURES_2), .pNext = &features});
        p->physical = devices[i];
        if (features.rayTracingPipeline)
            return true;
    }
    return false;
}

static void read_properties(peer *p)
{
    VkPhysicalDeviceDriverProperties driver = {STYPE(PHYSICAL_DEVICE_DRIVER_PROPERTIES)};
    VkPhysicalDeviceProperties2 all = {STYPE(PHYSICAL_DEVICE_PROPERTIES_2), .pNext = &driver};
    vkGetPhysicalDeviceProperties2(p->physical, &all);
    p->seconds_per_tick = 1e-9 * all.properties.limits.timestampPeriod;
    snprintf(p->name, sizeof p->name, "%s, %s", all.properties.deviceName, driver.driverInfo);
}

static uint32_t choose_queue_family(const peer *p)
{
    VkQueueFamilyProperties families[MOST_FAMILIES];
    uint32_t count = MOST_FAMILIES, i = 0;
    vkGetPhysicalDeviceQueueFamilyProperties(p->physical, &count, families);
    while (i < count && !(families[i].queueFlags & VK_QUEUE_COMPUTE_BIT && families[i].timestampValidBits))
        i++;
    peer_check(i < count ? VK_SUCCESS : VK_ERROR_FEATURE_NOT_PRESENT, "the search for a compute queue");
    return i;
}

static void create_device(peer *p, uint32_t family)
{
    static const char *const extensions[] = {VK_KHR_ACCELERATION_STRUCTURE_EXTENSION_NAME,
                                             VK_KHR_RAY_TRACING_PIPELINE_EXTENSION_NAME,
                                             VK_KHR_DEFERRED_HOST_OPERATIONS_EXTENSION_NAME};
    VkPhysicalDeviceRayTracingPipelineFeaturesKHR pipelines = {
        STYPE(PHYSICAL_DEVICE_RAY_TRACING_PIPELINE_FEATURES_KHR), .rayTracingPipeline = VK_TRUE,
        .rayTraversalPrimitiveCulling = VK_TRUE};
    VkPhysicalDeviceAccelerationStructureFeaturesKHR structures = {
        STYPE(PHYSICAL_DEVICE_ACCELERATION_STRUCTURE_FEATURES_KHR), .pNext = &pipelines,
        .accelerationStructure = VK_TRUE};
    VkPhysicalDeviceVulkan12Features core = {STYPE(PHYSICAL_DEVICE_VULKAN_1_2_FEATURES), .pNext = &structures,
                                             .bufferDeviceAddress = VK_TRUE,
                                             .storageBuffer8BitAccess = VK_TRUE};
    VkDeviceQueueCreateInfo queue = {STYPE(DEVICE_QUEUE_CREATE_INFO), .queueFamilyIndex = family,
                                     .queueCount = 1, .pQueuePriorities = &(float){1}};
    VkDeviceCreateInfo info = {STYPE(DEVICE_CREATE_INFO),  .pNext = &core,
                               .queueCreateInfoCount = 1,  .pQueueCreateInfos = &queue,
                               .enabledExtensionCount = 3, .ppEnabledExtensionNames = extensions};
    MUST(vkCreateDevice(p->physical, &info, NULL, &p->device));
    vkGetDeviceQueue(p->device, family, 0, &p->queue);
#define LOAD(name) p->name = (PFN_vk##name)vkGetDeviceProcAddr(p->device, "vk" #name);
    EXTENSION_FUNCTIONS(LOAD)
#undef LOAD
}

static void create_commands(peer *p, uint32_t family)
{
    VkCommandPoolCreateInfo pool = {STYPE(COMMAND_POOL_CREATE_INFO),
                                    .flags = VK_COMMAND_POOL_CREATE_RESET_COMMAND_BUFFER_BIT,
                                    .queueFamilyIndex = family};
    MUST(vkCreateCommandPool(p->device, &pool, NULL, &p->command_pool));
    VkCommandBufferAllocateInfo commands = {STYPE(COMMAND_BUFFER_ALLOCATE_INFO),
                                            .commandPool = p->command_pool, .commandBufferCount = 1};
    MUST(vkAllocateCommandBuffers(p->device, &commands, &p->commands));
    VkQueryPoolCreateInfo timestamps = {STYPE(QUERY_POOL_CREATE_INFO), .queryType = VK_QUERY_TYPE_TIMESTAMP,
                                        .queryCount = 2};
    MUST(vkCreateQueryPool(p->device, &timestamps, NULL, &p->timestamps));
}

peer *peer_open(void)
{
    VkApplicationInfo application = {STYPE(APPLICATION_INFO), .apiVersion = VK_API_VERSION_1_2};
    VkInstanceCreateInfo info = {STYPE(INSTANCE_CREATE_INFO), .pApplicationInfo = &application};
    peer *p = peer_allocate(1, sizeof *p);
    if (vkCreateInstance(&info, NULL, &p->instance) != VK_SUCCESS || !choose_device(p)) {
        vkDestroyInstance(p->instance, NULL);
        free(p);
        return NULL;
    }
    read_properties(p);
    uint32_t family = choose_queue_family(p);
    create_device(p, family);
    create_commands(p, family);
    return p;
}

void peer_close(peer *p)
{
    for (int kind = 0; kind < PEER_QUERY_KINDS; kind++) {
        peer_program_free(p, p->pipelines[kind].program);
        peer_buffer_free(p, p->pipelines[kind].table);
    }
    vkDestroyQueryPool(p->device, p->timestamps, NULL);
    vkDestroyCommandPool(p->device, p->command_pool, NULL);
    vkDestroyDevice(p->device, NULL);
    vkDestroyInstance(p->instance, NULL);
    free(p);
}

const char *peer_name(const peer *p)
{
    return p->name;
}

double peer_last_seconds(const peer *p)
{
    return p->last_seconds;
}

void peer_begin(peer *p)
{
    MUST(vkBeginCommandBuffer(p->commands, &(VkCommandBufferBeginInfo){STYPE(COMMAND_BUFFER_BEGIN_INFO)}));
    vkCmdResetQueryPool(p->commands, p->timestamps, 0, 2);
    vkCmdWriteTimestamp(p->commands, VK_PIPELINE_STAGE_BOTTOM_OF_PIPE_BIT, p->timestamps, 0);
}

double peer_submit(peer *p)
{
    vkCmdWriteTimestamp(p->commands, VK_PIPELINE_STAGE_BOTTOM_OF_PIPE_BIT, p->timestamps, 1);
    VkMemoryBarrier barrier = {STYPE(MEMORY_BARRIER), .srcAccessMask = VK_ACCESS_MEMORY_WRITE_BIT,
                               .dstAccessMask = VK_ACCESS_MEMORY_READ_BIT | VK_ACCESS_MEMORY_WRITE_BIT |
                                                VK_ACCESS_HOST_READ_BIT};
    vkCmdPipelineBarrier(p->commands, VK_PIPELINE_STAGE_ALL_COMMANDS_BIT,
                         VK_PIPELINE_STAGE_ALL_COMMANDS_BIT | VK_PIPELINE_STAGE_HOST_BIT, 0, 1, &barrier, 0,
                         NULL, 0, NULL);
    MUST(vkEndCommandBuffer(p->commands));
    VkSubmitInfo submit = {STYPE(SUBMIT_INFO), .commandBufferCount = 1, .pCommandBuffers = &p->commands};
    MUST(vkQueueSubmit(p->queue, 1, &submit, VK_NULL_HANDLE));
    MUST(vkQueueWaitIdle(p->queue));

    uint64_t ticks[2];
    MUST(vkGetQueryPoolResults(p->device, p->timestamps, 0, 2, sizeof ticks, ticks, sizeof *ticks,
                               VK_QUERY_RESULT_64_BIT | VK_QUERY_RESULT_WAIT_BIT));
    return (double)(ticks[1] - ticks[0]) * p->seconds_per_tick;
}
