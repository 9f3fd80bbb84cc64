#include "cuda/driver.h"

#include "base/system.h"

#ifdef _WIN32
#define DRIVER_LIBRARY "nvcuda.dll"
#else
#define DRIVER_LIBRARY "libcuda.so.1"
#endif

static rk_status find_function(void *library, const char *name, void *member)
{
    void *function = rk_find_symbol(library, name);
    if (!function)
        return RK_FAIL(RK_UNSUPPORTED, "the NVIDIA driver is too old: it lacks %s", name);
    memcpy(member, &function, sizeof function);
    return RK_OK;
}

rk_status rk_driver_open(rk_driver *driver)
{
    driver->library = rk_open_system_library(DRIVER_LIBRARY);
    if (!driver->library)
        return RK_FAIL(RK_UNSUPPORTED, "CUDA needs an NVIDIA GPU and its driver: %s", rk_last_error());
#define FIND(name, ...) RK_TRY(find_function(driver->library, #name, (void *)&driver->name));
    RK_DRIVER_FUNCTIONS(FIND)
#undef FIND
    if (rk_driver_status(driver, driver->cuInit(0), "cuInit") != RK_OK)
        return RK_FAIL(RK_UNSUPPORTED, "CUDA needs an NVIDIA GPU and its driver: %s", rk_last_error());
    return RK_OK;
}

rk_status rk_driver_status(const rk_driver *driver, int result, const char *function)
{
    if (!result)
        return RK_OK;
    const char *text = NULL;
    driver->cuGetErrorString(result, &text);
    return RK_FAIL(result == RK_CU_ERROR_OUT_OF_MEMORY ? RK_OUT_OF_MEMORY : RK_DEVICE_ERROR,
                   "%s failed with CUDA error %d (%s)", function, result, text ? text : "unknown");
}
