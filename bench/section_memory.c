/* Our whole scene file, triangles and ids included, against what Embree's memory monitor sees of a scene of
 * medium quality. That leaves out the vertex and index buffers, which Embree shares with its caller. */
#include <errno.h>
#include <stdatomic.h>
#include <sys/stat.h>

#include "sections.h"

static bool count_bytes(void *total, ssize_t bytes, __attribute__((unused)) bool after)
{
    atomic_fetch_add((_Atomic ssize_t *)total, bytes);
    return true;
}

static double embree_bytes(session *s)
{
    _Atomic ssize_t total = 0;
    rtcSetDeviceMemoryMonitorFunction(s->device, count_bytes, &total);
    embree_scene scene =
        embree_build(s->device, s->subject->model, (embree_style){.quality = RTC_BUILD_QUALITY_MEDIUM}, NULL);
    rtcSetDeviceMemoryMonitorFunction(s->device, NULL, NULL);
    embree_release(&scene);
    return (double)total;
}

static comparison compare_size(subject *s, double theirs)
{
    struct stat file;
    if (stat(subject_file(s), &file) != 0)
        die("%s: %s", s->path, strerror(errno));
    double ours = (double)file.st_size;
    double triangles = (double)model_triangle_count(s->model);
    return (comparison){ours / triangles, theirs / triangles, theirs / ours};
}

void measure_memory(session *s)
{
    const subject *usual = s->subject;
    subject minimized = subject_like(usual, usual->model);
    minimized.build_flags |= RK_BUILD_MINIMIZE_MEMORY;
    double theirs = s->device ? embree_bytes(s) : 0;
    table *t = report_row(&s->benchmark->report, usual->model->name, "Memory (bytes a triangle)");
    table_add(t, "default", compare_size(s->subject, theirs));
    table_add(t, "MINIMIZE_MEMORY", compare_size(&minimized, theirs));
    subject_free(&minimized);
}
