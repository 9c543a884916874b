#include "kernel/counted.h"

#include <stdlib.h>
#include <string.h>

#include "kernel/text.h"
#include "util/error.h"
#include "util/integer.h"

typedef struct counted_kernel {
    struct counted_kernel *next;
    const wf_kernel *general;
    wf_text body;
    weft_kernel_ written;
    void *state;
    weft_parameter_ parameters[];
} counted_kernel;

/* These are never freed. Two threads may add the same kernel, which costs only memory. */
static _Atomic(counted_kernel *) buckets[64];

static const weft_parameter_ *count_of(const weft_kernel_ *written)
{
    return &written->parameters[written->parameter_count - 1];
}

static counted_kernel *make(const wf_kernel *general, const weft_type *type)
{
    const weft_kernel_ *const original = general->written;
    const size_t size = original->parameter_count * sizeof(weft_parameter_);
    counted_kernel *const made = calloc(1, sizeof *made + size + sizeof(weft_parameter_));
    if (!made)
        return NULL;
    const bool may_overflow = type->kind_ == WEFT_KIND_UNSIGNED_ && type->size == sizeof(int64_t);
    wf_text_format(&made->body, "if (%s%s < (long)weft_count_[0]) { %s }",
                   may_overflow ? "(long)weft_count_[0] < 0 || " : "", original->index[0],
                   original->body);
    if (made->body.failed) {
        wf_text_free(&made->body);
        free(made);
        return NULL;
    }
    made->general = general;
    made->written = *original;
    made->written.body = made->body.data;
    made->written.parameters = memcpy(made->parameters, original->parameters, size);
    made->written.state = &made->state;
    made->written.flags |= WF_IS_COUNTED;
    weft_parameter_ *const count = &made->parameters[made->written.parameter_count++];
    *count = (weft_parameter_){"weft_count_", wf_type_of_number(type), WEFT_ROLE_IN_, 1,
                               .subscript = {"0"}};
    wf_place_argument(&made->written, count);
    made->written.args_size = wf_align(made->written.args_size, made->written.args_alignment);
    return made;
}

weft_status wf_kernel_counted(const wf_kernel *general, const weft_type *type,
                              const wf_kernel **counted)
{
    if (general->parameter_count == WF_MAX_PARAMETERS)
        return wf_invalid("with the count it would have more than %d parameters",
                          WF_MAX_PARAMETERS);
    _Atomic(counted_kernel *) *const bucket =
        &buckets[wf_mix((uintptr_t)general) % WF_COUNT(buckets)];
    counted_kernel *found = atomic_load(bucket);
    while (found &&
           (found->general != general || !wf_types_match(&count_of(&found->written)->type, type)))
        found = found->next;
    if (!found) {
        found = make(general, type);
        if (!found)
            return wf_no_memory();
        found->next = atomic_load(bucket);
        while (!atomic_compare_exchange_weak(bucket, &found->next, found))
            continue;
    }
    return wf_kernel_get(&found->written, counted);
}

int64_t wf_count_in_arguments(const wf_kernel *kernel, const void *args)
{
    const weft_parameter_ *const count = count_of(kernel->written);
    const void *address = NULL;
    memcpy((void *)&address, (const char *)args + count->offset, sizeof address);
    return wf_load_integer(address, count->type.size, count->type.kind_ == WEFT_KIND_SIGNED_);
}
