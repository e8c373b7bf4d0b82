/* A made-up machine with fixed costs, which runs a program written as calls to it and records the trace. It shares no
 * code with the replay, so running a program before and after a fix gives the true gain. Times are in microseconds. */
#ifndef GW_TESTS_MACHINE_H
#define GW_TESTS_MACHINE_H

#include "script.h"

enum { ENQUEUE_US = 4, LAUNCH_US = 6, GAP_US = 1, WAKE_US = 3 };
/* Bytes a microsecond. */
enum { PINNED_RATE = 20000, PAGEABLE_RATE = 5000, MAPPED_RATE = 2500 };
/* Q1 to Q3 are in-order queues of one GPU, OTHER_GPU of a second and CPU of a CPU. There are buffers B1 to B4. */
enum machine_queue { Q1 = 1, Q2, Q3, OTHER_GPU, CPU, MACHINE_QUEUES };
enum { B1 = 0xb1, B2, B3, B4 };
/* Host addresses. */
enum { PAGEABLE = 0x10000000, PINNED = 0x40000000, PINNED_BYTES = 0x10000000 };

struct machine {
    struct script *script;
    unsigned thread; /* that makes the next call */
    int64_t now_us;
    int64_t queue_us[MACHINE_QUEUES], engine_us[MACHINE_QUEUES][3]; /* when each is free */
};

struct transfer {
    uint64_t memory, offset, size, host;
    bool blocking;
};

#define OF(...) ((struct transfer){__VA_ARGS__})

/* The GPUs have not been through `gpuwhy devices --measure`. */
struct machine machine_open(void);
/* Now they have. */
void machine_measure(void);

void machine_launch(struct machine *machine, unsigned line, enum machine_queue queue, const char *kernel,
                    uint64_t memory, int64_t us);
void machine_write(struct machine *machine, unsigned line, enum machine_queue queue, struct transfer transfer);
void machine_read(struct machine *machine, unsigned line, enum machine_queue queue, struct transfer transfer);
/* Maps, copies and unmaps. The unmap is on the next line. */
void machine_map_and_copy(struct machine *machine, unsigned line, enum machine_queue queue, struct transfer transfer);
void machine_finish(struct machine *machine, unsigned line, enum machine_queue queue);
/* Any other call, which takes this long. */
void machine_call(struct machine *machine, unsigned line, int64_t us, const char *name, const char *signature,
                  uint64_t result, const struct gw_value *values);
/* Waits for all of the first GPU's work, as its driver does here, and then takes 10 us. */
void machine_release(struct machine *machine, unsigned line, uint64_t memory);

typedef void machine_program(struct machine *machine, bool fixed);

/* Runs the program and loads its trace. The caller closes the script. */
struct script *machine_run(machine_program *program, bool fixed);
int64_t machine_wall_us(const struct script *script);

#endif
