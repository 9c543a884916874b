/* Dry runs of some of a launch's iterations, one at a time. A body that keeps to its subscripts
 * leaves the poison alone, and gives the same results whatever the poison is.
 *
 * The iterations start from the launch's input. They may run in any order, so that is a state in
 * which a correct kernel could find itself. */
#ifndef WF_CHECK_TRIAL_H
#define WF_CHECK_TRIAL_H

#include "check/shadow.h"

typedef struct {
    const wf_checked_launch *launch;
    weft_box range;
    int64_t iterations; /* only so many of the range's first are run */
    bool is_careful;    /* the body finds the same stack in every run */
    char *args;

    uint32_t shadow_count, reduction_count;
    int64_t place_count; /* of all shadows */
    wf_shadow *shadows;
    const weft_parameter_ *reductions[WF_MAX_PARAMETERS];
    void *lanes[WF_MAX_PARAMETERS];
    uint64_t partials, expected_partials; /* a hash of those of every iteration */
} wf_trial;

/* Zero is the run that the others are compared with. */
typedef struct {
    wf_surround surround;
    int64_t changed;      /* places, counted through all shadows, that have it */
    uint32_t seconds;     /* a bit for each shadow that gets the second blank */
    bool blanks_promised; /* and not only what is dropped */
} wf_variation;

/* Needs the close even after a failure. */
weft_status wf_trial_open(wf_trial *trial, const wf_checked_launch *launch, const weft_box *range,
                          bool is_roomy);
void wf_trial_close(wf_trial *trial);

void wf_trial_run(wf_trial *trial, wf_variation variation);

/* Runs, and keeps the results as the expected ones. */
void wf_trial_expect(wf_trial *trial, wf_variation variation);

/* The rest look at the last run. */
bool wf_trial_differs(const wf_trial *trial);

/* The first place in the hull that both blanks came through, or -1. */
int64_t wf_find_unwritten(const wf_shadow *shadow);

/* ---- verdict.c */

typedef enum {
    WF_SOUND,
    WF_STRAY_WRITE,
    WF_FAR_ACCESS,
    WF_UNWRITTEN,
    WF_READS_OLD,
    WF_STRAY_READ
} wf_offence;

typedef struct {
    wf_offence offence;
    const wf_shadow *shadow;
    int64_t element[WEFT_MAX_RANK];
} wf_verdict;

/* Quick, but it may be raised by a body that is not deterministic. */
bool wf_trial_is_suspect(wf_trial *trial);

/* Slow. WF_SOUND unless the offence can be repeated. */
wf_verdict wf_trial_judge(wf_trial *trial);

/* ---- blame.c. Puts the verdict in words, as that on the trial's last iteration. */
weft_status wf_trial_blame(const wf_trial *trial, const wf_verdict *verdict);

#endif
