/* A thread that sleeps until the supervisor finds the program stalled. It then writes down which commands are over,
 * which the program's own threads cannot do while they are stuck. It reads timestamps only, and so flushes nothing. */
#ifndef GW_CAPTURE_OPENCL_WATCHER_H
#define GW_CAPTURE_OPENCL_WATCHER_H

/* Starts it, unless it runs already. It ends with the thread that started it, so it keeps no process alive. */
void gw_cl_watcher_start(void);

/* Keeps it out of the driver from now on. For the exit handler. */
void gw_cl_watcher_dismiss(void);

#endif
