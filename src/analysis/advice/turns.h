/* Waits that make devices take turns: a thread gives one device work and waits for it before it gives the next any. */
#ifndef GW_ANALYSIS_ADVICE_TURNS_H
#define GW_ANALYSIS_ADVICE_TURNS_H

#include "analysis/advice/proposals.h"

/* Priced proposals to put off those waits until every device has its work. `other_call` gave an idle device work. */
struct gw_proposals *gw_device_turns(struct gw_analysis *analysis);

#endif
