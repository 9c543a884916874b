/* Specialisations. What the compiler can prove of a body depends on the launch: its range, the
 * extents of its slices, and its integer values. A specialisation is a kernel together with one
 * such proof, and with the subscripts that were derived in place of WEFT_ALL. It is a wf_kernel
 * like any other, so the planner, replays and devices need not know of the difference.
 *
 * A launch's proof depends on nothing but that launch, so all ranks and all runs agree on it. */
#ifndef WF_KERNEL_SPECIALISE_H
#define WF_KERNEL_SPECIALISE_H

#include "kernel/kernel.h"
#include "util/thread.h"

enum { WF_REMEMBERED_LAUNCHES = 256 };

/* Zero is empty. */
typedef struct wf_specialisations {
    wf_lock lock;
    struct wf_specialisation *all;
    struct wf_proved_launch *recent[WF_REMEMBERED_LAUNCHES]; /* by hash */
} wf_specialisations;

/* For a general kernel that has `specialisations`, and a range that is not empty. `args` must hold
 * the values and the extents, and has room after it for the derived numbers. Refuses a launch in
 * which an iteration certainly breaks the declaration, or certainly conflicts with another. */
weft_status wf_specialise(const wf_kernel *general, void *args, const weft_box *range,
                          bool watches_races, const wf_kernel **special);

#endif
