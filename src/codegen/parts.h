/* Functions that append one part of a kernel's source. Only source.c, fusion.c and sums.c use them.
 */
#ifndef WF_CODEGEN_PARTS_H
#define WF_CODEGEN_PARTS_H

#include "codegen/emit/emit.h"
#include "codegen/source.h"
#include "kernel/fusion.h"

/* ---- source.c. In the entry point, parameter k has the type weft_type_k. */

/* Leaves the layouts of the arrays, and which of them are held, to the caller. */
wf_emit_options wf_gpu_emit_options(const wf_kernel *kernel, const char *prefix,
                                    const wf_variant *variant);

/* Defines weft_how_<place>, a struct with the identity and the combining function of parameter n.
 */
void wf_add_reduction(wf_text *source, const char *prefix, const wf_kernel *kernel, uint32_t n,
                      uint32_t place);

/* Declares the state of the iteration at weft_at, with the prefix as its name. The caller sets the
 * pointers of the buffer parameters. */
void wf_add_state(wf_text *source, const char *prefix, const char *args, const wf_kernel *kernel,
                  const wf_variant *variant, uint32_t member);

/* ---- sums.c. The first defines weft_private_k for each sum, which the body takes as the array's
 * memory. The second runs the function weft_body over the range, for sums in registers. */

void wf_add_sums_start(wf_text *source, const wf_kernel *kernel);
void wf_add_sum_passes(wf_text *source, const wf_kernel *kernel, const wf_variant *variant);
void wf_add_tables_finish(wf_text *source, const wf_kernel *kernel, const wf_variant *variant);

/* ---- fusion.c. The first defines the types of the entry point, and each member's code. */

void wf_add_members(wf_text *source, const wf_fusion *fusion, const wf_variant *variant);
void wf_add_fused_body(wf_text *source, const wf_fusion *fusion, const wf_variant *variant);

#endif
