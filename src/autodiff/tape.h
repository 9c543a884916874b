/* The tape: what the adjoints of the steps read, and the forward runs that provide it. The first
 * run has every step. Later runs have only the steps that the tape depends on. */
#ifndef WF_AUTODIFF_TAPE_H
#define WF_AUTODIFF_TAPE_H

#include "autodiff/kernels.h"
#include "autodiff/values.h"

typedef struct {
    wf_ad_job *job;
    int64_t state_bytes;     /* the most that a checkpoint takes */
    int64_t temporary_bytes; /* what the original's temporaries take */
    int64_t whole_bytes;     /* what the tape would take with no checkpoints */
    bool is_first_run;
    bool leaves_out_logs; /* in the trial that measures the temporaries */

    /* The buffers that are written and have a slot, or had one lately. */
    uint32_t listed_count;
    wf_ad_buffer **listed;
} wf_tape;

/* Derives the steps' adjoints, and finds what they need. */
wf_tape wf_plan_tape(wf_ad_job *job);

void wf_tape_start(wf_tape *tape);

/* Runs the steps from `first` up to `end`. With `keeps`, it also fills their tape. */
void wf_tape_run(wf_tape *tape, uint32_t first, uint32_t end, bool keeps);

/* Puts the final contents into the program's own buffers, and submits the flushes. */
void wf_tape_finish(wf_tape *tape);

/* ---- checkpoints.c. Adds the forward runs, and calls `reverse` for each step from the last to the
 * first while its tape is there. */

typedef void wf_reverse_step(wf_ad_job *job, wf_ad_step *step);

/* Returns the memory to plan for, so that the tape stays within the job's limit. */
int64_t wf_choose_tape_budget(wf_tape *tape);
void wf_run_with_checkpoints(wf_tape *tape, int64_t budget, wf_reverse_step *reverse);

#endif
