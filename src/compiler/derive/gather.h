/* The adjoint of a stencil, as a stencil. Where iteration p reads u[p + o], its adjoint would add
 * to the derivative of that element, and so would its neighbours. The gather kernel turns this
 * round. For each offset o, its iteration q runs that part of the adjoint of q - o which adds to
 * element q. The loads that are not gathered are left to the ordinary adjoint.
 *
 * In a long body, those parts would repeat much work. There the ordinary adjoint writes what it
 * would add for each gathered load to an array of terms, and the gather kernel only sums those. */
#ifndef WF_COMPILER_DERIVE_GATHER_H
#define WF_COMPILER_DERIVE_GATHER_H

#include "compiler/derive/code.h"

/* Sets `is_gathered` in the lowered code, and returns whether any load is. Then adds the gather
 * kernel's instructions, unless there would be too many. No active array may have an access that
 * follows a write. */
bool wf_add_gather(wf_code *code, struct weft_interval *margins);

/* For the second way, after wf_add_gather. The first adds the gather kernel's instructions, and
 * returns the number of terms, or 0 if that way cannot be taken. The second adds those of the
 * adjoint of `copy`. */
uint32_t wf_add_gather_of_terms(wf_code *code, const struct weft_interval *margins);
void wf_add_adjoint_with_terms(wf_code *code, const wf_block *copy);

#endif
