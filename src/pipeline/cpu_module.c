/* Loads each library's shared object from a file in memory. */
#include "pipeline/container.h"
#include "pipeline/cpu.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

enum { PATH_SIZE = 32 };

/* The loader knows a module by its path, and one that it never unloaded may still hold this descriptor's.
 * Moves on to a descriptor whose path is free, or to -1. */
static int claim_path(int descriptor, char path[PATH_SIZE])
{
    while (descriptor >= 0) {
        snprintf(path, PATH_SIZE, "/proc/self/fd/%d", descriptor);
        void *holder = dlopen(path, RTLD_LAZY | RTLD_NOLOAD);
        if (!holder)
            break;
        dlclose(holder);
        int next = fcntl(descriptor, F_DUPFD_CLOEXEC, descriptor + 1);
        close(descriptor);
        descriptor = next;
    }
    return descriptor;
}

static rk_status load_from(rk_library *library, const char *path)
{
    rk_buffer code = library->code[RK_CODE_ELF];
    if (write(library->descriptor, code.data, code.size) != (ssize_t)code.size)
        return RK_FAIL(RK_IO_ERROR, "cannot write the shaders' code to memory: %s", strerror(errno));
    library->loaded = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    if (!library->loaded)
        return RK_FAIL(RK_UNSUPPORTED, "this system cannot load the shaders' code: %s", dlerror());
    return RK_OK;
}

static rk_status load_library(rk_library *library)
{
    char path[PATH_SIZE];
    library->descriptor = claim_path(memfd_create("raykiln-shaders", MFD_CLOEXEC), path);
    if (library->descriptor < 0)
        return RK_FAIL(RK_IO_ERROR, "cannot make a file in memory for the shaders' code: %s",
                       strerror(errno));
    rk_status status = load_from(library, path);
    if (status != RK_OK)
        close(library->descriptor);
    return status;
}

static rk_status find_entry(const rk_state_object *object, const rk_export *shader, rk_shader_entry *out)
{
    char symbol[RK_ENTRY_SYMBOL_SIZE];
    const rk_shader_entry *entry =
        dlsym(object->libraries[shader->library].loaded, rk_entry_symbol(shader, symbol));
    if (!entry)
        return RK_FAIL(RK_CORRUPT, "the pipeline's code lacks shader %s", shader->name);
    *out = *entry;
    return RK_OK;
}

rk_status rk_cpu_load(rk_state_object *object)
{
    if (!object->processor)
        return RK_FAIL(RK_WRONG_PROCESSOR, "the pipeline has code only for GPUs");
    if (object->processor != rk_this_processor())
        return RK_FAIL(RK_WRONG_PROCESSOR, "the pipeline has code for %s, but this processor is %s",
                       rk_processor_name(object->processor), rk_processor_name(rk_this_processor()));
    for (uint32_t i = 0; i < object->library_count; i++)
        RK_TRY(load_library(&object->libraries[i]));
    rk_shader_entry *entries = rk_arena_take(&object->arena, object->export_count * sizeof *entries);
    RK_TAKEN(entries);
    for (uint32_t i = 0; i < object->export_count; i++)
        if (!rk_is_hit_group(&object->exports[i]))
            RK_TRY(find_entry(object, &object->exports[i], &entries[i]));
    return rk_make_groups(object, RK_ON_CPU, entries);
}

void rk_cpu_unload(rk_state_object *object)
{
    for (uint32_t i = 0; i < object->library_count && object->libraries[i].loaded; i++) {
        dlclose(object->libraries[i].loaded);
        close(object->libraries[i].descriptor);
    }
}
