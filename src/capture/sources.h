/* Under --check, notices when the source of a non-blocking upload changes. It keeps a hash of the source in memory, and
 * records only that the hash came out different, and when. Whether the program had waited by then is not judged here.
 *
 * Memory is read through the kernel, so a source that is gone cannot crash the program. */
#ifndef GW_CAPTURE_SOURCES_H
#define GW_CAPTURE_SOURCES_H

#include "capture/recorder.h"

struct gw_source_bytes {
    uint64_t address, row_bytes;
    uint64_t rows, row_pitch, slices, slice_pitch;
};

static inline struct gw_source_bytes gw_source_range(uint64_t address, uint64_t size_bytes)
{
    return (struct gw_source_bytes){address, size_bytes, 1, 0, 1, 0};
}

/* Whether anything is watched. It takes no lock. */
bool gw_sources_watched(void);

/* Starts to watch the source of the upload that `call` has enqueued. `queue` and `event`, which may be 0, are the
 * handles by which the program can wait for it. */
void gw_sources_watch(const struct gw_open_call *call, uint64_t queue, uint64_t event, struct gw_source_bytes bytes);

#define GW_ANY_QUEUE UINT64_MAX
#define GW_NO_QUEUE (UINT64_MAX - 1)

/* Before a wait for this queue or event: looks at its uploads' sources, and now and then at the others. */
void gw_sources_before_wait(uint64_t handle);
/* Before a wait for several, each handle but the first goes here. */
void gw_sources_before_same_wait(uint64_t handle);
void gw_sources_before_poll(void);
/* Before a command that may itself change this memory: has a last look at the sources in it. */
void gw_sources_before_write(uint64_t address, uint64_t size_bytes);

/* Stops watching the uploads of this queue or event that were enqueued by this time. */
void gw_sources_forget(uint64_t handle, int64_t until_ns);

#endif
