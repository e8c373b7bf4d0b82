/* Decides which commands to time. A timed event costs NVIDIA's driver more than the launch, so a series of commands
 * (one call stack, kernel and size) that has proved short and steady is timed only now and then. */
#ifndef GW_CAPTURE_OPENCL_SAMPLING_H
#define GW_CAPTURE_OPENCL_SAMPLING_H

#include "capture/opencl/call.h"

struct gw_cl_series;

/* The series of an enqueue call. It stays valid, though another series may take its place. The first command after a
 * wait is of its own series: on an idle GPU, timestamps take in some 10 microseconds of the launch. */
struct gw_cl_series *gw_cl_series_of(const struct gw_cl_call *call, bool after_wait);

/* Whether to time this command. Where timing `is_cheap`, every launch whose input has changed is timed. */
bool gw_cl_series_due(struct gw_cl_series *series, const struct gw_cl_call *call, bool is_cheap);

/* For how many commands a surprise of this length resumes full timing: as many as cost a quarter of it. */
uint32_t gw_cl_commands_worth(int64_t surprise_ns);

/* After every call: follows the names of kernels, their arguments, and uploads. */
void gw_cl_series_watch(const struct gw_cl_call *call);

void gw_cl_series_learn(struct gw_cl_series *series, int64_t duration_ns);
int64_t gw_cl_series_mean_ns(const struct gw_cl_series *series);

#endif
