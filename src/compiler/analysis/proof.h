/* Holds a kernel's summary against one launch: its range, its slices and its values.
 *
 * A launch is refused only for what certainly happens, and the message has an iteration that shows
 * it. What can be neither proved nor shown is left to guards and atomics in the generated code. */
#ifndef WF_COMPILER_ANALYSIS_PROOF_H
#define WF_COMPILER_ANALYSIS_PROOF_H

#include "compiler/analysis/summary.h"
#include "util/text.h"

/* The masks of 32 bits have one for each of the program's arrays. */
typedef struct {
    uint64_t guarded; /* a bit for the sites that may leave the declaration: see wf_site */
    uint32_t
        overwritten; /* each iteration writes all that it declares, and reads none of it first */
    uint32_t accumulated;      /* iterations may meet in its updates */
    uint32_t team_accumulated; /* the threads of one team may */
    uint32_t widened;  /* those of its subscripts that wf_is_uncheckable names count as WEFT_ALL */
    uint32_t may_race; /* other conflicts between iterations could not be ruled out */

    /* These have a bit for each site of a wrap. A short remainder needs no division, since its
     * dividend is less than three times its divisor. An idle wrap has the same outcome throughout
     * the interior, which is the range without a few values at the ends of its indices. That
     * outcome is a comparison's truth, or else the quotient, and takes two bits. */
    uint32_t short_remainders, idle_wraps;
    uint64_t outcomes;
} wf_proof;

static inline uint32_t wf_outcome_of(const wf_proof *proof, uint32_t wrap)
{
    return proof->outcomes >> 2 * wrap & 3;
}

static inline bool wf_proofs_equal(const wf_proof *a, const wf_proof *b)
{
    return a->guarded == b->guarded && a->overwritten == b->overwritten &&
           a->accumulated == b->accumulated && a->team_accumulated == b->team_accumulated &&
           a->widened == b->widened && a->may_race == b->may_race &&
           a->short_remainders == b->short_remainders && a->idle_wraps == b->idle_wraps &&
           a->outcomes == b->outcomes;
}

/* What one iteration touches along a dimension, as found from the body. It is every index x with
 *
 *     least <= divisor * x - (slope[0] * i0 + slope[1] * i1 + ...) <= greatest
 *
 * where x is taken around the ring if the form is WF_PERIODIC. WF_ALL means that nothing was found.
 */
typedef struct {
    wf_form form;
    int64_t least, greatest, divisor, slope[WEFT_MAX_RANK];
} wf_derived;

/* A body with an untracked pointer has effects that only its declarations order. */
static inline bool wf_may_derive(const wf_body_summary *summary, const wf_array *array)
{
    return summary->is_complete && !array->escapes && !summary->program->has_untracked_pointer;
}

/* Generated code cannot evaluate an unreadable subscript, so its guard checks only the slice. And a
 * pointer that is moved does not know where a GPU has joined the two ends of a ring. */
static inline bool wf_is_uncheckable(const wf_array *array, uint32_t d)
{
    return array->declared[d].unreadable ||
           (array->declared[d].form == WF_PERIODIC && array->has_raw_steps);
}

/* Whether every launch has the same proof, which is then set. */
bool wf_prove_for_all(const wf_body_summary *summary, wf_proof *proof);

/* The range is not empty, and `args` holds the values and the extents. Fails with WEFT_ERR_ACCESS.
 * `derived` gets an entry for each subscript of the kernel. If a wrap is idle, `interior` gets an
 * interval for each index. */
weft_status wf_prove(const wf_body_summary *summary, const weft_kernel_ *kernel, const void *args,
                     const weft_box *range, wf_proof *proof, wf_derived *derived,
                     struct weft_interval *interior);

/* Appends "iteration i = 1, j = 2". */
void wf_add_iteration(wf_text *text, const weft_kernel_ *kernel, const int64_t *at);

/* Appends "u[3][4]". */
void wf_add_element(wf_text *text, const wf_array *array, const int64_t *index);

/* Makes the text the thread's message, and frees it. */
void wf_set_message_from(wf_text *text);

/* The same words for an access that a guard has stopped. `args` may be NULL. */
void wf_describe_stray_access(const wf_body_summary *summary, const weft_kernel_ *kernel,
                              const void *args, const wf_array *array, bool writes,
                              const int64_t *at, const int64_t *index);

#endif
