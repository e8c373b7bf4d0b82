#include "cli/output.h"
#include "base/memory.h"
#include <errno.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

char *gw_output_open(struct gw_output *output, const char *path)
{
    struct stat about;
    *output = (struct gw_output){stdout, NULL, NULL};
    if (!path || strcmp(path, "-") == 0)
        return NULL;
    if (stat(path, &about) == 0 && !S_ISREG(about.st_mode)) {
        output->path = gw_format("%s", path);
        output->file = fopen(path, "we");
    } else {
        char *target = realpath(path, NULL); /* a link stays a link */
        output->path = target ? target : gw_format("%s", path);
        output->draft = gw_format("%s.%ld.part", output->path, (long)getpid());
        output->file = fopen(output->draft, "w+xe");
    }
    if (output->file)
        return NULL;
    char *error = gw_format("cannot write %s: %s", path, strerror(errno));
    free(output->path);
    free(output->draft);
    return error;
}

char *gw_output_close(struct gw_output *output, char *error)
{
    int failed = fflush(output->file) != 0 || ferror(output->file);
    if (output->path)
        failed |= fclose(output->file) != 0;
    if (!error && (failed || (output->draft && rename(output->draft, output->path) != 0)))
        error = gw_format("cannot write %s: %s", output->path ? output->path : "the report", strerror(errno));
    if (error && output->draft)
        unlink(output->draft);
    free(output->path);
    free(output->draft);
    return error;
}
