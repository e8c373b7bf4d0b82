/* What `gpuwhy devices --measure` found to be normal for a device, and the file that keeps it. */
#ifndef GW_DEVICES_BASELINE_H
#define GW_DEVICES_BASELINE_H

#include "trace/format.h"
#include <stdbool.h>
#include <stddef.h>

enum { GW_DEVICE_NAME_BYTES = 256 };

/* As a host timer sees a large blocking transfer. 0 for a way that the API does not have. */
struct gw_bandwidth {
    double pageable_bytes_per_s;
    double pinned_bytes_per_s;
    double map_bytes_per_s; /* map, memcpy and unmap together */
};

struct gw_baseline {
    char name[GW_DEVICE_NAME_BYTES];
    enum gw_api api;
    bool zero_copy;      /* the host reaches device memory without a copy */
    int64_t launch_ns;   /* an empty kernel, from its launch until a wait for it returns */
    int64_t enqueue_ns;  /* each of many empty kernels that share one wait */
    int64_t transfer_ns; /* a blocking read of four bytes: the fixed cost of a transfer */
    struct gw_bandwidth upload, download;
};

/* ${XDG_CACHE_HOME:-$HOME/.cache}/gpuwhy/devices.json. False if neither variable gives a path that fits. */
bool gw_baseline_path(char *path, size_t size_bytes);

/* False if the device was never measured, or its entry is damaged. */
bool gw_baseline_load(enum gw_api api, const char *name, struct gw_baseline *baseline);

/* Replaces this device's entry and keeps the others. Returns 0 or an errno; on failure the file is as it was. */
int gw_baseline_save(const struct gw_baseline *baseline);

#endif
