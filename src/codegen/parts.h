/* The parts of a kernel's source, for the files that put them together. */
#ifndef WF_CODEGEN_PARTS_H
#define WF_CODEGEN_PARTS_H

#include "codegen/fusion.h"

/* ---- source.c. In what these write, parameter k has the type weft_type_k. */

void wf_add_users_text(wf_text *source, const char *name, const char *text);

/* The file's WEFT_COMMON, the parameters' types, and struct weft_args. */
void wf_add_types(wf_text *source, const weft_kernel_ *kernel);

/* Defines weft_how_k. */
void wf_add_reduction(wf_text *source, const weft_parameter_ *parameter, uint32_t k);

/* Names the indices, values and extents, from weft_at and weft_given. */
void wf_add_scalars(wf_text *source, const weft_kernel_ *kernel, uint32_t inner);

/* Names an array, from weft_base_k. */
void wf_add_array(wf_text *source, const weft_parameter_ *parameter, uint32_t k,
                  const wf_variant *variant, uint8_t unit, uint32_t first_subscript);

/* ---- fusion.c. The first stands for wf_add_types and wf_add_reduction. */

void wf_add_members(wf_text *source, const wf_fusion *fusion, const wf_variant *variant);
void wf_add_fused_body(wf_text *source, const wf_fusion *fusion, const wf_variant *variant);

#endif
