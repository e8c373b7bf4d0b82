/* The thread that asks CUPTI for its records ten times a second, so that a kill loses little.
 *
 * Asking never waits for the device, but it blocks for as long as any thread is inside a call such as cudaFree. So the
 * program's threads never ask: they wake this one, and wait for it a bounded time. */
#ifndef GW_CAPTURE_CUDA_COLLECTOR_H
#define GW_CAPTURE_CUDA_COLLECTOR_H

void gw_cuda_collector_start(void);

/* Collects the records of finished work now, unless that has already cost the program its small allowance of time. */
void gw_cuda_collect_soon(void);

/* Also gives up the records of unfinished work, which hold the others back: for when that will never finish. */
void gw_cuda_collect_all(void);

/* Collects all, and ends the thread. */
void gw_cuda_collector_finish(void);

/* For a forked child, which has no such thread. */
void gw_cuda_collector_abandon(void);

#endif
