/* What is learnt from a kernel's text, once for each process. */
#ifndef WF_PLAN_FACTS_H
#define WF_PLAN_FACTS_H

#include "check/check.h"
#include "plan/subscript.h"

typedef struct {
    uint32_t subscript_count, buffer_count;
    bool is_stepped, mixes_indices, divides_by_name, reduces, is_simple;
    wf_portability portability; /* set later, and only under the option `check` */
    const weft_parameter_ *buffers[WF_MAX_PARAMETERS]; /* the parameters that are no values */
    wf_subscript subscripts[];
} wf_kernel_facts;

weft_status wf_kernel_study(const weft_kernel_ *kernel, const wf_kernel_facts **known);

#endif
