/* The arithmetic of reductions on the host. */
#ifndef WF_DEVICE_HOST_REDUCE_H
#define WF_DEVICE_HOST_REDUCE_H

#include <weft/detail/launch.h>

/* Sets `count` values of the parameter's type to the identity. */
void wf_reduce_start(const weft_parameter_ *parameter, void *values, int64_t count);

/* Combines the values in order. A NaN propagates, and integer sums wrap around. */
void wf_reduce(const weft_parameter_ *parameter, const void *values, int64_t count, void *result);

#endif
