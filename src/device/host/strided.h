/* Runs the host's code for a launch that has strided arrays, which `sim` needs. */
#ifndef WF_DEVICE_HOST_STRIDED_H
#define WF_DEVICE_HOST_STRIDED_H

#include "device/op.h"

/* Like wf_host_run, for a kernel. It changes the launch's arguments. */
weft_status wf_host_run_strided(const wf_op *op);

#endif
