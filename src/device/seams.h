/* Running the host's code for a launch that has seams, as sim must. */
#ifndef WF_DEVICE_SEAMS_H
#define WF_DEVICE_SEAMS_H

#include "device/op.h"

/* As wf_host_run, for a kernel. Changes its arguments. */
weft_status wf_host_run_with_seams(const wf_op *op);

#endif
