#include "cli/png_file.h"

#include "cli/output.h"
#include "import/number.h"

#include <errno.h>
#include <png.h>

typedef struct {
    png_image header;
    const uint8_t *pixels;
} png_job;

const char *as_picture_size(const option_spec *spec, const char *value)
{
    const char *end = value + strlen(value);
    int64_t width = 0;
    const char *at = parse_integer(value, end, &width);
    int64_t height = width;
    if (at && (*at == 'x' || *at == 'X' || *at == ','))
        at = parse_integer(at + 1, end, &height);
    if (at != end || RK_MIN(width, height) < 1 || RK_MAX(width, height) > MAX_PICTURE_SIDE)
        return "a width and height from 1 to 16384, such as 1920x1080";
    memcpy(spec->target, (uint32_t[]){(uint32_t)width, (uint32_t)height}, sizeof(uint32_t[2]));
    return NULL;
}

static rk_status encode(FILE *stream, void *argument)
{
    png_job *job = argument;
    if (png_image_write_to_stdio(&job->header, stream, 0, job->pixels, 0, NULL))
        return RK_OK;
    return RK_FAIL(RK_IO_ERROR, "cannot write the picture: %s",
                   ferror(stream) ? strerror(errno) : job->header.message);
}

rk_status write_png(const char *path, const uint8_t *pixels, uint32_t width, uint32_t height)
{
    png_job job = {.header = {.version = PNG_IMAGE_VERSION,
                              .width = width,
                              .height = height,
                              .format = PNG_FORMAT_RGB,
                              .flags = PNG_IMAGE_FLAG_FAST},
                   .pixels = pixels};
    return write_output(path, encode, &job);
}
