#include "cli/load.h"
#include "cli/output.h"
#include "cli/output_checks.h"
#include "cli/picture.h"
#include "cli/png_file.h"
#include "cli/shot_options.h"
#include "cli/terminal.h"
#include "import/import.h"

enum { SHADED_SAMPLES = 6, MAX_SAMPLES = 4096 };

static void print_view(const picture *image, const shot *chosen)
{
    print_shot(chosen);
    if (image->mode == MODE_DEPTH)
        printf("depth: white at %.4g to dark grey at %.4g\n", image->scale[0], image->scale[1]);
    if (image->mode == MODE_COST)
        printf("cost: black at 0 to pale yellow at %g nodes and leaves, on a log scale\n", image->scale[1]);
}

static rk_status render_file(session *self, const char *path, const char *output, shot *wish, picture *image)
{
    double start = seconds_now();
    RK_TRY(load_scene(self, path));
    double load_seconds = seconds_now() - start;
    RK_TRY(frame_scene(self, wish));
    image->view = camera_for(wish);
    image->pixels = rk_allocate(self->ctx, UINT64_C(3) * image->width * image->height);
    if (!image->pixels)
        return RK_OUT_OF_MEMORY;
    start = seconds_now();
    RK_TRY(draw_picture(self, image));
    double draw_seconds = seconds_now() - start;
    RK_TRY(write_png(output, image->pixels, image->width, image->height));
    if (is_standard_output(output))
        return RK_OK;
    printf("%s: %ux%u; %s in %.1f ms; %s rays traced and drawn in %.2f s\n", output, image->width,
           image->height, import_knows_extension(path) ? "read and built" : "mapped and verified",
           1000 * load_seconds, with_commas(image->ray_count).text, draw_seconds);
    print_view(image, wish);
    return RK_OK;
}

static rk_status run(session *self)
{
    const char *output = NULL;
    uint32_t size[2] = {1024, 768};
    picture image = {0};
    shot wish = open_shot();
    const option_spec options[] = {
        {"output", "OUT.png", "the picture to write", as_path, &output},
        {"mode", "shaded|normals|depth|ids|cost",
         "what to show (default: shaded); cost is the work of each ray", as_choice, &image.mode},
        {"size", "WxH", "in pixels (default: 1024x768)", as_picture_size, size},
        {"samples", "N", "for each pixel (default: 6 when shaded, otherwise 1)", as_count, &image.samples},
        SHOT_OPTIONS(&wish),
        device_option(self),
        {0}};
    RK_TRY(parse_options(self, options));
    const char *path = only_file(self);
    check_shot(self, &wish);
    if (image.samples > MAX_SAMPLES)
        usage_error(self, "--samples takes at most %d", MAX_SAMPLES);
    RK_TRY(check_output(self, output, OUTPUT_PICTURE, &path, 1));
    require_output(self, output, ".png");
    image.width = size[0];
    image.height = size[1];
    image.samples = image.samples ? image.samples : image.mode == MODE_SHADED ? SHADED_SAMPLES : 1;
    wish.aspect = (double)size[0] / size[1];
    rk_status status = render_file(self, path, output, &wish, &image);
    rk_release(self->ctx, image.pixels);
    return status;
}

const command render_command = {.name = "render",
                                .arguments = "FILE -o OUT.png [OPTIONS]",
                                .summary = "Draw a scene",
                                .details = "FILE is a scene file, or a mesh file, which is built on the "
                                           "spot. Whatever you leave out of the camera\n"
                                           "is chosen for you, and printed so that you can adjust it.\n",
                                .run = run};
