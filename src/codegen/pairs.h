/* The host's loop for a body with halvings (compiler/analysis/halvings.c). */
#ifndef WF_CODEGEN_PAIRS_H
#define WF_CODEGEN_PAIRS_H

#include "kernel/kernel.h"
#include "util/text.h"

static inline bool wf_runs_in_pairs(const wf_kernel *kernel)
{
    return kernel->summary->halving_count && !kernel->interior_at && !kernel->sums.is_jammed;
}

/* For the start of a run of lanes. Defines the dividends of its first lane, and `pairs`: how many
 * pairs of lanes may take their halvings from those. */
void wf_add_dividends(wf_text *source, const wf_kernel *kernel);

/* For the iteration of lane 2 * pair + `second`. Puts its halvings into the state. */
void wf_add_halvings(wf_text *source, const wf_kernel *kernel, int32_t second);

#endif
