/* The program's callbacks, as capture saw the driver run them. */
#ifndef GW_ANALYSIS_FAULTS_CALLBACKS_H
#define GW_ANALYSIS_FAULTS_CALLBACKS_H

#include "analysis/analysis.h"

struct gw_callback {
    gw_id call;               /* that registered it */
    gw_id thread;             /* that ran it; 0 if none has */
    int64_t begin_ns, end_ns; /* the end is INT64_MAX until it has returned */
    gw_id outer;              /* the callback that it ran inside */
};

struct gw_callbacks {
    GW_VECTOR(struct gw_callback) all; /* position 0 is blank */
    gw_id *around;                     /* by call: the callback that made it. NULL if there are no callbacks. */
};

const struct gw_callbacks *gw_callbacks(struct gw_analysis *analysis);

/* The command whose progress is to start a callback that has not run yet, or 0. */
gw_id gw_callback_awaits(const struct gw_model *model, const struct gw_callback *callback);

#endif
