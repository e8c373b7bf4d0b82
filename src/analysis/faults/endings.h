/* How each process ended, as far as the trace and the supervisor's facts tell. */
#ifndef GW_ANALYSIS_FAULTS_ENDINGS_H
#define GW_ANALYSIS_FAULTS_ENDINGS_H

#include "analysis/analysis.h"

struct gw_process_end {
    int64_t end_ns;       /* when it was last known to be there */
    int64_t progress_ns;  /* when it last began or ended a call that is no poll */
    gw_id last_success;   /* its last call that succeeded, and is no query, wait or release */
    gw_id last_call;      /* that is no release */
    gw_id last_command;   /* the last call that enqueued work */
    int crash_signal;     /* such as SIGSEGV; 0 if it is not known to have crashed */
    bool alive;           /* when the trace was read, or when the run was interrupted or timed out */
    bool left_on_its_own; /* through exit(), before any interruption */
};

struct gw_endings {
    struct gw_process_end *processes; /* by the model's ids */
    int64_t hang_after_ns;
    bool failed; /* the run ended with a signal, a timeout or an exit code other than 0 */
};

const struct gw_endings *gw_endings(struct gw_analysis *analysis);

/* Whether a call only asks or flushes, so that repeating it is no progress. */
static inline bool gw_function_is_poll(const struct gw_function *function)
{
    return function->kind == GW_FUNCTION_QUERY || function->kind == GW_FUNCTION_FLUSH;
}

#endif
