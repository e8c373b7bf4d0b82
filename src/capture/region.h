/* Regions: those of gpuwhy.h, and NVTX ranges. Only their edges are recorded; the model pairs them.
 *
 * These functions keep errno, and do nothing when gpuwhy is not recording. A name may be NULL. */
#ifndef GW_CAPTURE_REGION_H
#define GW_CAPTURE_REGION_H

#include "capture/recorder.h"

/* The domain of gpuwhy.h's regions. NVTX's default domain is 0, and its others may be any other number. */
#define GW_REGION_OWN_DOMAIN UINT64_MAX

/* Nested regions. Each thread has one stack for each domain. */
void gw_region_push(uint64_t domain, const char *name, struct gw_caller caller);
void gw_region_pop(uint64_t domain);

/* A region that need not nest, and that any thread may stop. Its id is never 0. */
uint64_t gw_region_start(const char *name, struct gw_caller caller);
void gw_region_stop(uint64_t id);

#endif
