/* Cuts one call's time into pieces, by walking back from its return along the dependencies that held it. Every
 * nanosecond is in exactly one piece, and work that merely ran at the same time is in none. */
#ifndef GW_ANALYSIS_WALK_H
#define GW_ANALYSIS_WALK_H

#include "analysis/analysis.h"

enum gw_reason {
    GW_REASON_WAITED, /* an earlier command was running */
    GW_REASON_OWN,    /* the call's own command was */
    /* The rest is "other". */
    GW_REASON_DRIVER,       /* the call's own cost on the host, and the wake-up */
    GW_REASON_LAUNCH_GAP,   /* between commands */
    GW_REASON_FIRST_LAUNCH, /* before a kernel's first run, when drivers compile and load it */
    GW_REASON_STAGING,      /* around the call's own transfer of pageable memory */
    GW_REASON_DEVICE_BUSY,  /* a command was ready, but its device was running unrelated work */
    GW_REASON_USER_EVENT,   /* the program had not set one yet */
    GW_REASON_UNTIMED,      /* on commands with no timestamps, or that had not finished */
    GW_REASON_COUNT
};

struct gw_piece {
    int64_t begin_ns, end_ns;
    enum gw_reason reason;
    gw_id command; /* that ran, or that came after the gap; may be 0 */
    bool inferred; /* the wait is a hidden one, or the command's duration is inferred */
};

typedef void gw_piece_visitor(void *context, const struct gw_piece *piece);

/* Visits the pieces of the call with this id, be it a wait or not, latest first. */
void gw_walk(struct gw_analysis *analysis, gw_id id, gw_piece_visitor *visit, void *context);

/* Whether the call waited, by promise or not. */
bool gw_call_waits(struct gw_analysis *analysis, gw_id call);

const char *gw_reason_id(enum gw_reason reason);    /* "launch_gap" */
const char *gw_reason_words(enum gw_reason reason); /* "gaps between commands" */

#endif
