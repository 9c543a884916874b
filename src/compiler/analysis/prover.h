/* What the files that prove a launch share. */
#ifndef WF_COMPILER_ANALYSIS_PROVER_H
#define WF_COMPILER_ANALYSIS_PROVER_H

#include "compiler/analysis/problem.h"
#include "compiler/analysis/proof.h"
#include "util/text.h"

typedef struct {
    const wf_body_summary *summary;
    const weft_kernel_ *kernel;
    const weft_box *range;
    wf_valuation valuation;
    wf_proof *proof;
    wf_derived *derived; /* by subscript */
    struct weft_interval *interior;
    wf_workspace workspace; /* its arena is emptied for each problem */
    int64_t budget;
    wf_problem problem;
} wf_prover;

/* ---- proof.c */

/* Forgets the problem before it. */
wf_problem *wf_start_problem(wf_prover *prover);

/* What the iteration declares in one dimension, before it is clipped. Returns false for WEFT_ALL,
 * and where that is not known. */
bool wf_declared_bounds(wf_prover *prover, wf_iteration *iteration, const wf_array *array,
                        uint32_t d, wf_linear *lo, wf_linear *hi);

/* The place of a dimension among all the kernel's subscripts. */
uint32_t wf_subscript_number(const wf_program *program, const wf_array *array, uint32_t d);

/* For a solved problem. Returns whether the access certainly happens in the iteration, and where.
 */
bool wf_confirm(wf_prover *prover, const wf_iteration *iteration, const wf_element_access *access,
                int64_t *at, int64_t *index);

/* Whether the subscripts are the kernel's indices plus or minus uniform terms, each index in one.
 */
bool wf_is_one_to_one(const wf_term *const *index, uint32_t array_rank, uint32_t range_rank);

/* The value of a term in one iteration, in the first round of each loop. */
bool wf_sample(wf_prover *prover, const wf_term *term, const int64_t *at, wf_wide *value);

/* ---- slopes.c */

/* Sets only the slopes and the divisor. Sets *may_wrap if the index has a remainder or a choice. */
wf_derived wf_guess_slopes(wf_prover *prover, const wf_term *index, const int64_t *middle,
                           bool *may_wrap);

/* ---- footprints.c */

/* The sum of the slopes times the iteration's indices, plus the offset. */
wf_linear wf_derived_line(wf_iteration *iteration, const wf_derived *derived, int64_t offset);

/* ---- One file each. They fill in their part of the proof. */

void wf_prove_bounds(wf_prover *prover);
void wf_derive_footprints(wf_prover *prover);
void wf_prove_overwrites(wf_prover *prover);
void wf_prove_independence(wf_prover *prover);
void wf_prove_wraps(wf_prover *prover);

#endif
