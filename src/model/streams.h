/* Plays a trace's streams to the rules of each API, merged in the order of time. */
#ifndef GW_MODEL_STREAMS_H
#define GW_MODEL_STREAMS_H

#include "model/builder.h"
#include "model/stacks.h"

/* A stream of a traced process, with the numbers that its file is named by. */
struct gw_source {
    struct gw_reader *reader;
    uint32_t process, number;
};

/* `sources` are sorted by process, then by number. */
void gw_streams_play(struct gw_builder *builder, struct gw_stacks *stacks, const struct gw_source *sources,
                     uint32_t count);

#endif
