/* The traces of a job: one folder for each rank, each a trace of its own, inside the job's folder. */
#ifndef GW_MODEL_RANKS_H
#define GW_MODEL_RANKS_H

#include "base/names.h"
#include <stdbool.h>

#define GW_RANK_PREFIX "rank-"
/* The fact in a rank's run stream. `job` is the launcher's name for the job; `size` is 0 if it does not say. */
#define GW_RANK_FACT "rank"
#define GW_RANK_SIGNATURE "size:u job:s host:s started_unix_ns:u"

/* Strings are interned; `job` and `host` are NULL if the rank died before it could say. */
struct gw_rank_folder {
    uint32_t number, size;
    const char *path, *job, *host;
    int64_t started_unix_ns;
};

struct gw_rank_folders {
    struct gw_rank_folder *items; /* by number */
    uint32_t count, capacity;
};

/* None if the folder is not a job's. The caller frees `items`. */
struct gw_rank_folders gw_rank_folders(const char *folder, struct gw_names *names);

#endif
