#include "plan/facts.h"

#include <stdlib.h>

#include "codegen/source.h"
#include "util/error.h"

enum { LARGEST_REDUCED = 256 };

static weft_status study(const weft_kernel_ *kernel, wf_kernel_facts *facts)
{
    uint64_t reduced_bytes = 0;
    facts->is_simple = wf_body_is_simple(kernel);
    for (uint32_t k = 0; k < kernel->parameter_count; k++) {
        const weft_parameter_ *const parameter = &kernel->parameters[k];
        if (parameter->role != WEFT_ROLE_VALUE_)
            facts->buffers[facts->buffer_count++] = parameter;
        facts->reduces |= wf_is_reduction(parameter->role);
        reduced_bytes += wf_is_reduction(parameter->role) ? parameter->type.size : 0;
        if (reduced_bytes > WF_MOST_REDUCED_BYTES ||
            (parameter->role == WEFT_ROLE_REDUCE_ && parameter->type.size > LARGEST_REDUCED))
            return wf_invalid(
                "'%s' reduces too much: the limit is %d bytes for one type, and %d for a kernel",
                parameter->name, LARGEST_REDUCED, WF_MOST_REDUCED_BYTES);
        if (wf_is_reduction(parameter->role) && parameter->role != WEFT_ROLE_REDUCE_ &&
            (parameter->type.kind_ == WEFT_KIND_OTHER_ || parameter->type.size < sizeof(int32_t)))
            return wf_invalid("'%s' reduces %s, which is not float, double or a 32- or 64-bit "
                              "integer",
                              parameter->name, parameter->type.name);
        for (uint32_t d = 0; d < parameter->rank; d++) {
            wf_subscript *const subscript = &facts->subscripts[facts->subscript_count++];
            *subscript = (wf_subscript){.parameter = parameter, .text = parameter->subscript[d]};
            WF_TRY(wf_subscript_read(subscript, kernel, NULL));
            facts->is_stepped |= subscript->is_stepped;
            facts->mixes_indices |= subscript->mixes_indices;
            facts->divides_by_name |= subscript->divides_by_name;
        }
    }
    return WEFT_OK;
}

weft_status wf_kernel_study(const weft_kernel_ *kernel, const wf_kernel_facts **known)
{
    *known = __atomic_load_n(kernel->state, __ATOMIC_ACQUIRE);
    if (*known)
        return WEFT_OK;
    if (kernel->size != sizeof *kernel || kernel->parameter_size != sizeof(weft_parameter_))
        return wf_invalid("it was built with the headers of a newer Weft than this library");
    size_t subscripts = 0;
    for (uint32_t k = 0; k < kernel->parameter_count; k++)
        subscripts += kernel->parameters[k].rank;
    wf_kernel_facts *const facts = calloc(1, sizeof *facts + subscripts * sizeof(wf_subscript));
    if (!facts)
        return wf_no_memory();
    const weft_status status = study(kernel, facts);
    void *first = NULL;
    if (status == WEFT_OK && __atomic_compare_exchange_n(kernel->state, &first, facts, false,
                                                         __ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE))
        first = facts;
    else
        free(facts);
    *known = first;
    return status;
}
