#include "kernel/text.h"

#include <stdlib.h>
#include <string.h>

#include "util/error.h"

typedef struct text_kernel {
    struct text_kernel *next;
    wf_text key; /* has all the strings, each with its terminator */
    weft_kernel_ written;
    weft_parameter_ parameters[WF_MAX_PARAMETERS];
    weft_common_ common, *first_common;
    void *state;
} text_kernel;

/* Two threads may add the same text, which costs only memory. */
static _Atomic(text_kernel *) all_kernels;

static void add_string(wf_text *key, const char *string)
{
    wf_text_append(key, string, strlen(string) + 1);
}

static wf_text make_key(const weft_kernel_ *draft, const char *common)
{
    wf_text key = {0};
    add_string(&key, draft->name);
    add_string(&key, draft->file);
    add_string(&key, draft->body);
    add_string(&key, common);
    for (uint32_t k = 0; k < draft->parameter_count; k++) {
        add_string(&key, draft->parameters[k].name);
        add_string(&key, draft->parameters[k].type.name);
    }
    for (uint32_t k = 0; k < draft->parameter_count; k++)
        wf_text_format(&key, "%u %u %u ", draft->parameters[k].role, draft->parameters[k].rank,
                       draft->parameters[k].basic);
    wf_text_format(&key, "%u %u %u", draft->rank, draft->line, draft->flags);
    return key;
}

static const char *take_string(const char **at)
{
    const char *const string = *at;
    *at += strlen(string) + 1;
    return string;
}

weft_type wf_type_of_number(const weft_type *type)
{
    static const char *const names[][5] = {
        [WEFT_KIND_SIGNED_] = {"signed char", "short", "int", "long"},
        [WEFT_KIND_UNSIGNED_] = {"unsigned char", "unsigned short", "unsigned", "unsigned long"},
        [WEFT_KIND_FLOAT_] = {[2] = "float", "double"},
        [WEFT_KIND_COMPLEX_] = {[3] = "float _Complex", "double _Complex"}};
    const uint32_t power = (uint32_t)__builtin_ctzll(type->size);
    const bool is_listed = type->kind_ < WF_COUNT(names) && power < WF_COUNT(*names);
    return (weft_type){is_listed ? names[type->kind_][power] : NULL, type->size, type->alignment,
                       type->kind_};
}

void wf_place_argument(weft_kernel_ *written, weft_parameter_ *parameter)
{
    const bool is_value = parameter->role == WEFT_ROLE_VALUE_;
    const size_t alignment = is_value ? parameter->type.alignment : alignof(void *);
    parameter->offset = wf_align(written->args_size, alignment);
    written->args_size =
        parameter->offset +
        (is_value ? parameter->type.size : sizeof(void *) + 2 * parameter->rank * sizeof(int64_t));
    written->args_alignment = (size_t)wf_max((int64_t)written->args_alignment, (int64_t)alignment);
}

static void fill_in(text_kernel *made, const weft_kernel_ *draft)
{
    const char *at = made->key.data;
    weft_kernel_ *const written = &made->written;
    *written = (weft_kernel_){.index = {"i0", "i1", "i2", "i3", "i4", "i5"},
                              .rank = draft->rank,
                              .parameter_count = draft->parameter_count,
                              .parameters = made->parameters,
                              .args_alignment = alignof(int64_t),
                              .common = &made->first_common,
                              .state = &made->state,
                              .scratch_text = "",
                              .line = draft->line,
                              .flags = draft->flags};
    written->name = take_string(&at);
    written->file = take_string(&at);
    written->body = take_string(&at);
    made->common.text = take_string(&at);
    made->first_common = &made->common;
    for (uint32_t k = 0; k < draft->parameter_count; k++) {
        weft_parameter_ *const parameter = &made->parameters[k];
        *parameter = draft->parameters[k];
        parameter->name = take_string(&at);
        parameter->type.name = take_string(&at);
        for (uint32_t d = 0; d < parameter->rank; d++)
            parameter->subscript[d] = "weft_all_()";
        wf_place_argument(written, parameter);
    }
    written->args_size = wf_align(written->args_size, written->args_alignment);
}

weft_status wf_kernel_from_text(const weft_kernel_ *draft, const char *common,
                                const wf_kernel **kernel)
{
    wf_text key = make_key(draft, common);
    text_kernel *found = key.failed ? NULL : atomic_load(&all_kernels);
    while (found &&
           (found->key.length != key.length || memcmp(found->key.data, key.data, key.length) != 0))
        found = found->next;
    text_kernel *const made = found || key.failed ? NULL : calloc(1, sizeof *made);
    if (!made) {
        wf_text_free(&key);
        return found ? wf_kernel_get(&found->written, kernel) : wf_no_memory();
    }
    made->key = key;
    fill_in(made, draft);
    made->next = atomic_load(&all_kernels);
    while (!atomic_compare_exchange_weak(&all_kernels, &made->next, made))
        continue;
    return wf_kernel_get(&made->written, kernel);
}
