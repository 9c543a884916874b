/* A fused kernel on the host. It cuts the range into pieces that fit in the L1 cache, and calls the
 * members' own loops on each piece in turn. */
#ifndef WF_DEVICE_HOST_FUSED_H
#define WF_DEVICE_HOST_FUSED_H

#include "kernel/fusion.h"

/* For wf_host_loop. */
weft_status wf_host_fused_loop(const void *args, const weft_box *box, void *const *lanes);

#endif
