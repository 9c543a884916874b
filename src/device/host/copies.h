/* Private copies of a kernel's sums, for one part of its range. The kernel's loop does not know of
 * them: it gets arguments that point at the copies. */
#ifndef WF_DEVICE_HOST_COPIES_H
#define WF_DEVICE_HOST_COPIES_H

#include "kernel/kernel.h"
#include "util/thread.h"

typedef struct wf_copies wf_copies;

/* Each lock is for every 64th stripe of memory, so several threads can merge into one large array.
 * Zero is unlocked. */
typedef struct {
    wf_lock of[64];
} wf_merge_locks;

/* Makes copies of what the box of the range touches, filled with identities. Replaces *args with
 * arguments that last as long as the copies. */
weft_status wf_copies_make(const wf_kernel *kernel, const weft_box *box, void **args,
                           wf_copies **made);

/* Combines the copies into the arrays of the launch's own arguments, and frees them. */
void wf_copies_merge(wf_copies *copies, const void *args, wf_merge_locks *locks);

#endif
