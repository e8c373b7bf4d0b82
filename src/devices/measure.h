/* Times a device in the same way whatever its API: each API supplies the steps. */
#ifndef GW_DEVICES_MEASURE_H
#define GW_DEVICES_MEASURE_H

#include "devices/baseline.h"

enum { GW_MEASURE_BYTES = 64 << 20 };

enum gw_direction_of_copy { GW_COPY_UP, GW_COPY_DOWN };

/* Each step has finished on the device when it returns 0. Anything else is the API's error code. */
struct gw_probe {
    void *state;
    size_t size_bytes; /* of the device buffer, and of `pinned` */
    void *pinned;
    int (*launch)(void *state, int count);
    int (*copy)(void *state, enum gw_direction_of_copy direction, void *host, size_t size_bytes);
    /* Maps the buffer, copies it unless `host` is NULL, and unmaps it. NULL if the API has no mapping. */
    int (*map)(void *state, enum gw_direction_of_copy direction, void *host, size_t size_bytes);
    /* Changes the buffer on the device, so that the driver cannot answer from a copy that it kept. */
    int (*dirty)(void *state);
    int out_of_memory; /* the API's code for that */
};

/* Fills in the times and bandwidths, and `zero_copy` if the probe can map. Returns 0 or the API's error code. */
int gw_measure(const struct gw_probe *probe, struct gw_baseline *baseline);

#endif
