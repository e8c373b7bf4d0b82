/* Writes the trace of a program with very many commands on 16 queues, which waits only at its end, so that the host
 * orders nothing. Every pattern but `racy` is correct.
 *
 * usage: many_commands FOLDER PATTERN COMMANDS check|plain */
#include "trace/control.h"
#include "trace/writer.h"
#include <stdio.h>
#include <stdlib.h>

enum { QUEUES = 16, BUFFERS = 256, BUFFER_BYTES = 1 << 30, MAX_READERS = 6, PHASE = 50000 };
enum { CONTEXT = 1, DEVICE, FIRST_QUEUE = 0x100, FIRST_BUFFER = 0x1000, FIRST_EVENT = 0x10000 };

static struct gw_writer *writer;
static int64_t now_ns = 1;
static uint64_t last_event = FIRST_EVENT;

#define VALUES(...) ((struct gw_value[]){__VA_ARGS__})
#define CALL(name, signature, result, ...)                                                                             \
    do {                                                                                                               \
        static struct gw_schema schema = {GW_API_OPENCL, name, signature, 0};                                          \
        call(&schema, result, VALUES(__VA_ARGS__));                                                                    \
    } while (0)

static void call(struct gw_schema *schema, uint64_t result, const struct gw_value *values)
{
    struct gw_call_record *record = gw_writer_enter(writer, schema, now_ns += 1000, 0, values);
    if (record)
        gw_writer_leave(writer, record, now_ns += 1000, 0, result);
}

static unsigned below(unsigned limit)
{
    static unsigned short seed[3] = {1, 2, 3};
    return (unsigned)(nrand48(seed) >> 4) % limit;
}

/* These return the command's event. */
static uint64_t copy(unsigned queue, unsigned source, unsigned target, uint64_t offset, uint64_t size,
                     const uint64_t *events, unsigned count)
{
    CALL("clEnqueueCopyBuffer", "queue:Q source:M target:M source_offset:u target_offset:u size:u wait_list:E*",
         ++last_event, gw_number(FIRST_QUEUE + queue), gw_number(FIRST_BUFFER + source),
         gw_number(FIRST_BUFFER + target), gw_number(offset), gw_number(offset), gw_number(size),
         gw_list(events, count));
    return last_event;
}

static uint64_t barrier(unsigned queue, const uint64_t *events, unsigned count)
{
    CALL("clEnqueueBarrierWithWaitList", "queue:Q wait_list:E*", ++last_event, gw_number(FIRST_QUEUE + queue),
         gw_list(events, count));
    return last_event;
}

/* Copies between random buffers, each after the events of the earlier uses that it conflicts with. */
static void mesh(uint64_t count)
{
    static struct {
        uint64_t events[1 + MAX_READERS]; /* the last writer, then the readers since */
        unsigned count;
    } uses[BUFFERS];
    while (count) {
        unsigned source = below(BUFFERS), target = below(BUFFERS), waits = uses[target].count;
        uint64_t events[2 + MAX_READERS];
        if (source == target || uses[source].count > MAX_READERS)
            continue;
        memcpy(events, uses[target].events, sizeof uses[target].events);
        if (uses[source].count)
            events[waits++] = uses[source].events[0];
        uint64_t event = copy(below(QUEUES), source, target, 0, BUFFER_BYTES, events, waits);
        uses[source].events[uses[source].count++] = uses[target].events[0] = event;
        uses[target].count = 1;
        count--;
    }
}

/* Each queue writes its own column of one picture, again and again. */
static void tiles(uint64_t count)
{
    for (uint64_t i = 0; i < count; i++)
        CALL("clEnqueueWriteBufferRect", "queue:Q memory:M origin:u* region:u* row_pitch:u", 0,
             gw_number(FIRST_QUEUE + i % QUEUES), gw_number(FIRST_BUFFER),
             gw_list((uint64_t[]){i % QUEUES * 480, 0, 0}, 3), gw_list((uint64_t[]){480, 1080, 1}, 3), gw_number(7680));
}

/* All queues write small pieces of one buffer, then each waits for all, then all read the whole of it. */
static void phases(uint64_t count)
{
    for (uint64_t i = 0; i < count; i++) {
        unsigned queue = i % QUEUES;
        uint64_t ends[QUEUES];
        for (unsigned each = 0; each < 2 * QUEUES && i % PHASE == 0; each++) {
            uint64_t event = barrier(each % QUEUES, each < QUEUES ? NULL : ends, each < QUEUES ? 0 : QUEUES);
            ends[each % QUEUES] = each < QUEUES ? event : ends[each % QUEUES];
        }
        if (i / PHASE % 2 == 0)
            copy(queue, 1, 0, 64 * i, 64, NULL, 0);
        else
            CALL("clEnqueueReadBuffer", "queue:Q memory:M size:u", 0, gw_number(FIRST_QUEUE + queue),
                 gw_number(FIRST_BUFFER), gw_number(BUFFER_BYTES));
    }
}

static void racy(uint64_t count)
{
    for (uint64_t i = 0; i < count; i++)
        copy(below(QUEUES), below(2), 2 + below(2), below(1 << 20), 1 + below(1 << 20), NULL, 0);
}

static const struct pattern {
    const char *name;
    void (*write)(uint64_t count);
    bool out_of_order;
} patterns[] = {{"mesh", mesh, false},     {"mesh-out-of-order", mesh, true},     {"tiles", tiles, false},
                {"phases", phases, false}, {"phases-out-of-order", phases, true}, {"racy", racy, false}};

static void write_program(const struct pattern *pattern, uint64_t count)
{
    CALL("clCreateContext", "device_count:u", CONTEXT, gw_number(1));
    for (unsigned i = 0; i < QUEUES; i++)
        CALL("clCreateCommandQueue", "context:C device:D properties:x", FIRST_QUEUE + i, gw_number(CONTEXT),
             gw_number(DEVICE), gw_number(pattern->out_of_order));
    for (unsigned i = 0; i < BUFFERS; i++)
        CALL("clCreateBuffer", "context:C size:u", FIRST_BUFFER + i, gw_number(CONTEXT), gw_number(BUFFER_BYTES));
    pattern->write(count);
    for (unsigned i = 0; i < QUEUES; i++)
        CALL("clFinish", "queue:Q", 0, gw_number(FIRST_QUEUE + i));
}

int main(int count, char **arguments)
{
    const struct pattern *pattern = NULL;
    for (size_t i = 0; count == 5 && i < sizeof patterns / sizeof *patterns; i++)
        pattern = strcmp(patterns[i].name, arguments[2]) == 0 ? &patterns[i] : pattern;
    if (!pattern)
        return fprintf(stderr, "usage: many_commands FOLDER PATTERN COMMANDS check|plain\n"), 2;
    char path[4096];
    snprintf(path, sizeof path, "%s/1-0" GW_STREAM_SUFFIX, arguments[1]);
    if (!gw_control_create(arguments[1], strcmp(arguments[4], "check") == 0 ? GW_OPTION_CHECK : 0, 0) ||
        !(writer = gw_writer_open(path, NULL)))
        return perror(arguments[1]), 1;
    write_program(pattern, strtoull(arguments[3], NULL, 10));
    int error = gw_writer_close(writer);
    if (error)
        fprintf(stderr, "%s: %s\n", path, strerror(error));
    return error != 0;
}
