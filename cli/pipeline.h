/* What the three pipeline commands share. */
#ifndef CLI_PIPELINE_H
#define CLI_PIPELINE_H

#include "cli/command.h"

typedef struct {
    rk_buffer bytes;
    rk_pipeline_info info;
    rk_export_info *exports;
} pipeline_file;

/* Reads and checks a file without loading its code. Close it after a failure too. */
rk_status open_pipeline_file(const session *self, const char *path, pipeline_file *out);
void close_pipeline_file(const session *self, pipeline_file *file);

extern const command pipeline_compile_command, pipeline_info_command, pipeline_run_command;

#endif
