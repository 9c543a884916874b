/* Running the host's code for a launch that has strided arrays, as sim must. */
#ifndef WF_DEVICE_STRIDED_H
#define WF_DEVICE_STRIDED_H

#include "device/op.h"

/* As wf_host_run, for a kernel. Changes its arguments. */
weft_status wf_host_run_strided(const wf_op *op);

#endif
