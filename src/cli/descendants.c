#include "cli/descendants.h"
#include "base/map.h"
#include "base/string.h"
#include "base/vector.h"
#include <dirent.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

/* 0 if the process is gone. */
static pid_t parent_of(pid_t pid)
{
    char line[512] = "";
    FILE *file = fopen(gw_words("/proc/%ld/stat", (long)pid).text, "re");
    if (!file)
        return 0;
    size_t length = fread(line, 1, sizeof line - 1, file);
    fclose(file);
    const char *name_end = memrchr(line, ')', length); /* then " S PARENT" */
    return name_end && strlen(name_end) > 4 ? (pid_t)strtol(name_end + 4, NULL, 10) : 0;
}

unsigned gw_signal_descendants(int signal)
{
    enum { DEEPEST = 1000 };
    struct gw_map parents = {0};
    GW_VECTOR(pid_t) pids = {0};
    DIR *listing = opendir("/proc");
    for (const struct dirent *entry; listing && (entry = readdir(listing));) {
        pid_t pid = (pid_t)strtol(entry->d_name, NULL, 10);
        if (pid > 0) {
            *gw_map_at(&parents, pid, 0) = parent_of(pid);
            GW_PUSH(pids, pid);
        }
    }
    if (listing)
        closedir(listing);
    unsigned count = 0;
    const uint32_t self = getpid();
    GW_EACH(pid, pids) {
        uint32_t ancestor = gw_map_get(&parents, *pid, 0);
        for (int depth = 0; ancestor && ancestor != self && depth < DEEPEST; depth++)
            ancestor = gw_map_get(&parents, ancestor, 0);
        count += ancestor == self && kill(*pid, signal) == 0;
    }
    free(pids.items);
    gw_map_free(&parents);
    return count;
}
