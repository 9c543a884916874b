/* Tells the user why Weft's own choice of devices leaves out a GPU that the machine has. */
#ifndef WF_DEVICE_UNUSED_GPU_H
#define WF_DEVICE_UNUSED_GPU_H

#include "util/options.h"

/* Prints the reason on stderr, once per process for each kind of GPU. It prints nothing if the
 * machine has no such GPU. The reason may be wf_message(), which this call may change. */
void wf_report_unused_gpu(wf_device_kind kind, const char *reason);

#endif
