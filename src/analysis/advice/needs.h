/* Why each wait was needed, as far as the API shows. A command's needs go to the first call that saw it finished. */
#ifndef GW_ANALYSIS_ADVICE_NEEDS_H
#define GW_ANALYSIS_ADVICE_NEEDS_H

#include "analysis/analysis.h"

enum gw_need {
    GW_NEED_RESULT = 1,       /* it brought data to the host, or a kernel wrote memory that the host shares */
    GW_NEED_SOURCE = 2,       /* it freed an upload's host memory for other use */
    GW_NEED_ORDER = 4,        /* a later command, which its queue does not order, touches the same memory */
    GW_NEED_OTHER_DEVICE = 8, /* and that command is on another device */
    GW_NEED_OBSERVED = 16,    /* the program then asked about the command, or it has effects beyond the API */
    GW_NEED_LAST = 32,        /* it is the wait for a queue's last work */
};

/* By call: enum gw_need. */
const uint8_t *gw_needs(struct gw_analysis *analysis);

#endif
