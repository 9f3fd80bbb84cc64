#include <string.h>

#include "device.h"

static uint32_t choose_memory_type(const peer *p, uint32_t allowed, VkMemoryPropertyFlags wanted)
{
    VkPhysicalDeviceMemoryProperties memory;
    vkGetPhysicalDeviceMemoryProperties(p->physical, &memory);
    uint32_t type = 0;
    while (type < memory.memoryTypeCount &&
           !(allowed >> type & 1 && (memory.memoryTypes[type].propertyFlags & wanted) == wanted))
        type++;
    peer_check(type < memory.memoryTypeCount ? VK_SUCCESS : VK_ERROR_FEATURE_NOT_PRESENT,
               "the search for a memory type");
    return type;
}

static peer_buffer create(peer *p, size_t size, VkMemoryPropertyFlags properties)
{
    peer_buffer buffer;
    VkBufferCreateInfo info = {STYPE(BUFFER_CREATE_INFO), .size = size + RK_ALIGNMENT,
                               .usage = VK_BUFFER_USAGE_TRANSFER_SRC_BIT | VK_BUFFER_USAGE_TRANSFER_DST_BIT |
                                        VK_BUFFER_USAGE_STORAGE_BUFFER_BIT |
                                        VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT |
                                        VK_BUFFER_USAGE_SHADER_BINDING_TABLE_BIT_KHR |
                                        VK_BUFFER_USAGE_ACCELERATION_STRUCTURE_STORAGE_BIT_KHR |
                                        VK_BUFFER_USAGE_ACCELERATION_STRUCTURE_BUILD_INPUT_READ_ONLY_BIT_KHR};
    MUST(vkCreateBuffer(p->device, &info, NULL, &buffer.handle));

    VkMemoryRequirements need;
    vkGetBufferMemoryRequirements(p->device, buffer.handle, &need);
    VkMemoryAllocateFlagsInfo flags = {STYPE(MEMORY_ALLOCATE_FLAGS_INFO),
                                       .flags = VK_MEMORY_ALLOCATE_DEVICE_ADDRESS_BIT};
    VkMemoryAllocateInfo allocation = {
        STYPE(MEMORY_ALLOCATE_INFO), .pNext = &flags, .allocationSize = need.size,
        .memoryTypeIndex = choose_memory_type(p, need.memoryTypeBits, properties)};
    MUST(vkAllocateMemory(p->device, &allocation, NULL, &buffer.memory));
    MUST(vkBindBufferMemory(p->device, buffer.handle, buffer.memory, 0));

    VkBufferDeviceAddressInfo whose = {STYPE(BUFFER_DEVICE_ADDRESS_INFO), .buffer = buffer.handle};
    VkDeviceAddress start = vkGetBufferDeviceAddress(p->device, &whose);
    buffer.offset = -start % RK_ALIGNMENT;
    buffer.address = start + buffer.offset;
    return buffer;
}

static void *create_mapped(peer *p, size_t size, VkMemoryPropertyFlags properties, peer_buffer *buffer)
{
    void *mapping;
    *buffer = create(p, size,
                     properties | VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | VK_MEMORY_PROPERTY_HOST_COHERENT_BIT);
    MUST(vkMapMemory(p->device, buffer->memory, buffer->offset, VK_WHOLE_SIZE, 0, &mapping));
    return mapping;
}

static void copy(peer *p, peer_buffer to, peer_buffer from, size_t size)
{
    peer_begin(p);
    vkCmdCopyBuffer(p->commands, from.handle, to.handle, 1, &(VkBufferCopy){from.offset, to.offset, size});
    peer_submit(p);
}

peer_buffer peer_buffer_create(peer *p, size_t size)
{
    return create(p, size, VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT);
}

peer_buffer peer_upload(peer *p, const void *data, size_t size)
{
    peer_buffer staging, buffer = peer_buffer_create(p, size);
    if (size == 0)
        return buffer;
    memcpy(create_mapped(p, size, 0, &staging), data, size);
    copy(p, buffer, staging, size);
    peer_buffer_free(p, staging);
    return buffer;
}

void peer_download(peer *p, void *data, peer_buffer from, size_t size)
{
    peer_buffer staging;
    const void *mapping = create_mapped(p, size, VK_MEMORY_PROPERTY_HOST_CACHED_BIT, &staging);
    copy(p, staging, from, size);
    memcpy(data, mapping, size);
    peer_buffer_free(p, staging);
}

void peer_buffer_free(peer *p, peer_buffer buffer)
{
    vkDestroyBuffer(p->device, buffer.handle, NULL);
    vkFreeMemory(p->device, buffer.memory, NULL);
}
