/* The limits of devices, for a trace's roofline: their bandwidth, and their rate of arithmetic. */
#ifndef WF_API_LIMITS_H
#define WF_API_LIMITS_H

#include "plan/planner.h"

/* ---- limits.c */

/* Closes the planner as wf_planner_close does. Before its trace ends, this adds the limits of each
 * device that has run a kernel, from the cache or from a measurement. */
weft_status wf_close_with_limits(wf_planner *planner);

/* ---- probes.c */

/* Runs kernels on the device through the public interface, so that it serves every back end. The
 * context must have no trace, and must not fuse or split. */
weft_status wf_measure_limits(weft_context *context, const char *device, wf_device_limits *limits);

#endif
