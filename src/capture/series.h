/* Decides which commands to time, where timing costs the driver about as much as a launch. A series of commands (one
 * call stack, queue, kernel and size) that has proved short and steady is timed only now and then. */
#ifndef GW_CAPTURE_SERIES_H
#define GW_CAPTURE_SERIES_H

#include <stdbool.h>
#include <stdint.h>

struct gw_series;

/* `key` is a hash of what tells the series apart. It stays valid, though another series may take its place. */
struct gw_series *gw_series_find(uint64_t key);

/* What a sample costs, in units of about 8 microseconds. */
enum gw_sample_price { GW_SAMPLE_FREE = 0, GW_SAMPLE_OF_EVENT = 1, GW_SAMPLE_OF_SWITCH = 3 };

/* Whether to time this command. `input` changes with whatever could make it longer, such as a kernel's arguments. */
bool gw_series_due(struct gw_series *series, uint64_t input, int64_t now_ns, enum gw_sample_price price);

/* Any thread may tell a result. `series` may be NULL. */
void gw_series_learn(struct gw_series *series, int64_t duration_ns);
/* Whether enough results have come back to go by. */
bool gw_series_is_known(const struct gw_series *series);
int64_t gw_series_mean_ns(const struct gw_series *series);

/* For how many commands a surprise of this length resumes full timing: as many as cost a quarter of it. */
uint32_t gw_series_commands_worth(int64_t surprise_ns);

#endif
