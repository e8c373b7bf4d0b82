#include "cli/output.h"
#include "base/memory.h"
#include <errno.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static _Atomic(const char *) unfinished; /* the draft to remove if gpuwhy is ended */

static void remove_unfinished(void)
{
    const char *draft = unfinished;
    if (draft)
        unlink(draft);
}

static void end_by_signal(int number)
{
    remove_unfinished();
    raise(number);
}

static void guard(const char *draft)
{
    static const int endings[] = {SIGINT, SIGTERM, SIGHUP, SIGQUIT};
    const struct sigaction action = {.sa_handler = end_by_signal, .sa_flags = SA_RESETHAND};
    unfinished = draft;
    atexit(remove_unfinished);
    signal(SIGXFSZ, SIG_IGN); /* so that the write fails, with a reason */
    for (size_t i = 0; i < GW_LENGTH(endings); i++) {
        struct sigaction old;
        if (sigaction(endings[i], NULL, &old) == 0 && old.sa_handler != SIG_IGN)
            sigaction(endings[i], &action, NULL);
    }
}

char *gw_output_open(struct gw_output *output, const char *path)
{
    struct stat about;
    *output = (struct gw_output){stdout, NULL, NULL};
    if (!path || strcmp(path, "-") == 0)
        return NULL;
    bool exists = stat(path, &about) == 0;
    if (exists && !S_ISREG(about.st_mode)) {
        output->path = gw_format("%s", path);
        output->file = fopen(path, "we");
    } else {
        char *target = realpath(path, NULL); /* a link stays a link */
        output->path = target ? target : gw_format("%s", path);
        output->draft = gw_format("%s.%ld.part", output->path, (long)getpid());
        guard(output->draft);
        output->file = fopen(output->draft, "w+xe");
        if (output->file && exists)
            fchmod(fileno(output->file), about.st_mode & 0777);
    }
    if (output->file)
        return NULL;
    char *error = gw_format("cannot write %s: %s", path, strerror(errno));
    unfinished = NULL;
    free(output->path);
    free(output->draft);
    return error;
}

char *gw_output_close(struct gw_output *output, char *error)
{
    int failed = fflush(output->file) != 0 || ferror(output->file);
    if (output->draft && !failed && !error)
        failed = fsync(fileno(output->file)) != 0 && errno != EINVAL;
    if (output->path)
        failed |= fclose(output->file) != 0;
    if (!error && (failed || (output->draft && rename(output->draft, output->path) != 0)))
        error = gw_format("cannot write %s: %s", output->path ? output->path : "the report", strerror(errno));
    if (error && output->draft)
        unlink(output->draft);
    unfinished = NULL;
    free(output->path);
    free(output->draft);
    return error;
}
