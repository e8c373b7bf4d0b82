/* Writes Perfetto's packets one by one. Each text is written once, and referred to by a number from then on. */
#ifndef GW_REPORT_PERFETTO_PACKETS_H
#define GW_REPORT_PERFETTO_PACKETS_H

#include "model/model.h"
#include <stdio.h>

/* Starts with the first four set. Texts are told apart by their addresses, so each model needs a new one. */
struct gw_packets {
    FILE *out;
    const struct gw_model *model;
    uint32_t sequence; /* not 0, and different for each model */
    int64_t shift_ns;  /* from the model's times to the file's */
    struct gw_map interned;
    bool begun;
};

struct gw_flows {
    uint64_t *items;
    uint32_t count, capacity;
};

/* An argument of a slice: a text, or a number if that is NULL. */
struct gw_note {
    const char *name, *text;
    int64_t number;
};

enum { GW_MAX_NOTES = 2 };

struct gw_slice {
    const char *category, *name;
    gw_id site;
    struct gw_note notes[GW_MAX_NOTES]; /* up to the first with no name */
    struct gw_flows flows_out;
    uint64_t flow_in; /* or 0 */
};

void gw_packets_process(struct gw_packets *packets, uint64_t track, uint32_t pid, const char *name);
void gw_packets_track(struct gw_packets *packets, uint64_t track, uint64_t parent, const char *name);
void gw_packets_begin(struct gw_packets *packets, uint64_t track, int64_t time_ns, const struct gw_slice *slice);
void gw_packets_end(struct gw_packets *packets, uint64_t track, int64_t time_ns, uint64_t flow_in);

#endif
