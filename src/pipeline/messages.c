/* Finding the first error in what a compiler says. */
#include "pipeline/compile.h"

static bool line_has(const char *line, const char *text)
{
    return memmem(line, strcspn(line, "\n"), text, strlen(text));
}

/* GCC places an error in one of our macros in our header, and the user's line in a note after it. */
static const char *find_expansion(const char *error)
{
    static const char ours[] = "/raykiln/shader";
    if (!line_has(error, ours) || !line_has(error, "error: "))
        return NULL;
    for (const char *line = error; (line = strchr(line, '\n')) && !line_has(++line, "error: ");)
        if (line_has(line, ": note: in expansion of macro") && !line_has(line, ours))
            return line;
    return NULL;
}

rk_status rk_report_messages(const rk_compilation *job, const char *messages, bool failed)
{
    if (*messages && job->options->log)
        job->options->log(job->options->user, messages);
    if (!failed)
        return RK_OK;
    const char *line = strstr(messages, "undefined reference");
    line = line ? line : strstr(messages, "error: ");
    while (line && line > messages && line[-1] != '\n')
        line--;
    line = line ? line : messages;
    const char *use = find_expansion(line);
    line = use ? strstr(line, "error: ") : line;
    int length = (int)strcspn(line, "\n");
    if (use)
        return RK_FAIL(RK_COMPILE_ERROR, "%.*s: %.*s", (int)(strstr(use, ": note: ") - use), use, length,
                       line);
    if (!strncmp(line, job->path, strlen(job->path)))
        return RK_FAIL(RK_COMPILE_ERROR, "%.*s", length, line);
    return RK_FAIL(RK_COMPILE_ERROR, "%s does not compile: %.*s", job->path, length, line);
}
