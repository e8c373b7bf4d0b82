/* Call stacks. Each distinct stack is written to a stream once, as modules and offsets, and calls name it by number.
 *
 * Unwinding costs about as much as a launch, so a stack that was seen before is recognised instead: same caller, same
 * stack pointer, and the same return address in each slot that the unwinder found one in. */
#ifndef GW_CAPTURE_STACK_H
#define GW_CAPTURE_STACK_H

#include "capture/recorder.h"

/* The number of the calling thread's stack in its stream, or 0 if it cannot be told. */
uint32_t gw_stack_record(struct gw_stream *stream, struct gw_caller caller);

#endif
