/* Under the option `check`: ranks compare each collective call before any of them makes it. */
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "mpi/world.h"

/* A call in words. The hash covers what the text has no room for too. */
typedef struct {
    uint64_t hash;
    int32_t rank, length;
    char text[1200];
} statement;

/* Of all ranks, the statement of the first, and the first that differs from it. */
typedef struct {
    statement first, other;
} hearing;

static void add_formatted(statement *words, const char *format, va_list arguments)
    __attribute__((format(printf, 2, 0)));

static void add_formatted(statement *words, const char *format, va_list arguments)
{
    char more[sizeof words->text] = "";
    (void)vsnprintf(more, sizeof more, format, arguments);
    for (const char *at = more; *at; at++) {
        words->hash = wf_mix(words->hash + (uint8_t)*at);
        if ((size_t)words->length < sizeof words->text - 1)
            words->text[words->length++] = *at;
    }
}

WF_PRINTF(2, 3) static void add(statement *words, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    add_formatted(words, format, arguments);
    va_end(arguments);
}

static void combine(const wf_errand *errand, void *to, const void *first, const void *second,
                    int64_t count)
{
    (void)errand;
    (void)count;
    hearing both = *(const hearing *)first;
    const hearing *const later = second;
    if (both.other.hash == both.first.hash)
        both.other = later->first.hash != both.first.hash ? later->first : later->other;
    memcpy(to, &both, sizeof both);
}

/* *differ says whether a failure is that the ranks do. */
static weft_status compare(wf_world *world, statement *own, bool *differ)
{
    wf_step steps[WF_MOST_STEPS];
    wf_post *const post = &world->post;
    own->rank = post->rank;
    hearing heard = {*own, *own};
    wf_errand *const errand = wf_errand_new(
        post, steps, wf_steps_of_all_reduce(steps, post->rank, post->ranks, 1, sizeof heard));
    *differ = false;
    if (!errand)
        return WEFT_ERR_NO_MEMORY;
    errand->address = (wf_address){.channel = WF_AGREEMENTS, .sequence = world->agreements++};
    errand->element_size = sizeof heard;
    errand->bytes = sizeof heard;
    errand->data = (char *)&heard;
    errand->combine = combine;
    wf_post_run(errand);
    const weft_status status = errand->status;
    if (status != WEFT_OK)
        wf_mpi_say("%s", wf_errand_message(errand));
    wf_errand_free(errand);
    WF_TRY(status);
    *differ = heard.first.hash != heard.other.hash;
    return *differ ? wf_mpi_invalid("the ranks make different calls: rank %d makes %s, but rank %d "
                                    "makes %s",
                                    heard.first.rank, heard.first.text, heard.other.rank,
                                    heard.other.text)
                   : WEFT_OK;
}

weft_status wf_agree(wf_world *world, const char *format, ...)
{
    if (!world->checks)
        return WEFT_OK;
    statement own = {0};
    bool differ = false;
    va_list arguments;
    va_start(arguments, format);
    add_formatted(&own, format, arguments);
    va_end(arguments);
    return compare(world, &own, &differ);
}

/* Other types may have padding, which differs for no reason. */
static void add_value(statement *words, const weft_type *type, const void *bytes)
{
    union {
        float single;
        double twice;
        uint64_t bits;
    } value = {.bits = 0};
    if (type->kind_ == WEFT_KIND_OTHER_ || type->size > sizeof value) {
        add(words, "{...}");
        return;
    }
    memcpy(&value, bytes, type->size);
    const uint64_t sign = UINT64_C(1) << (8 * type->size - 1);
    if (type->kind_ == WEFT_KIND_FLOAT_)
        add(words, "%.17g", type->size == sizeof(float) ? (double)value.single : value.twice);
    else if (type->kind_ == WEFT_KIND_SIGNED_)
        add(words, "%" PRId64, (int64_t)((value.bits ^ sign) - sign));
    else
        add(words, "%" PRIu64, value.bits);
}

/* Ordinary buffers are each rank's own, so only their shapes must agree. */
static void add_operand(statement *words, const weft_operand_ *operand, uint32_t mode)
{
    static const char *const modes[] = {"on", "reading", "writing", "updating"};
    const weft_box shape = wf_box_shape(&operand->slice);
    if (operand->distributed)
        add(words, ", %s %s of '%s' (%" PRIu64 ")", modes[mode],
            wf_box_describe(&operand->slice).text, operand->name, wf_spread_of(operand)->number);
    else if (operand->name)
        add(words, ", %s %s of an ordinary buffer of %s", modes[mode], wf_box_describe(&shape).text,
            operand->type.name);
}

static void add_kernel(statement *words, const weft_call_ *call)
{
    add(words, "kernel '%s' over %s", call->kernel->name, wf_box_describe(call->range).text);
    for (uint32_t k = 0; k < call->kernel->parameter_count; k++) {
        const weft_parameter_ *const parameter = &call->kernel->parameters[k];
        if (parameter->role != WEFT_ROLE_VALUE_)
            continue;
        add(words, ", %s = ", parameter->name);
        add_value(words, &parameter->type, (const char *)call->args + parameter->offset);
    }
}

static void add_call(statement *words, const weft_call_ *call)
{
    const wf_request *const request = wf_request_of(call);
    if (call->kernel)
        add_kernel(words, call);
    else
        add(words, call->task && !request ? "task '%s'" : "%s", call->name);
    if (request)
        add(words, request->verb == WF_ALL_REDUCE ? " with operator %d" : " with root %d",
            request->verb == WF_ALL_REDUCE ? (int)request->how : request->peer);
    if (call->kind == WEFT_CALL_FILL_ && call->args) {
        add(words, " with ");
        add_value(words, &call->operands[0].type, call->args);
    }
    /* Of a gather or scatter, the ordinary slice is only the root's. */
    const size_t count = !request ? call->count : request->verb >= WF_GATHER ? 1 : call->count - 1;
    for (size_t k = 0; k < count; k++)
        add_operand(words, &call->operands[k], request ? 0 : call->operands[k].mode);
}

weft_status wf_agree_on_call(wf_world *world, const weft_call_ *call, weft_status verdict)
{
    if (!world->checks)
        return verdict;
    statement own = {0};
    bool differ = false;
    if (verdict == WEFT_OK)
        add_call(&own, call);
    else
        add(&own, "a call of '%s' that is refused: %s", call->name, weft_error());
    WF_TRY(compare(world, &own, &differ));
    return verdict;
}

weft_status wf_agree_on_access(wf_world *world, const char *function, const weft_operand_ *operand,
                               weft_mode mode)
{
    if (!world->checks)
        return WEFT_OK;
    statement own = {0};
    bool differ = false;
    add(&own, "%s", function);
    add_operand(&own, operand, mode);
    return compare(world, &own, &differ);
}

weft_status wf_agree_to_close(wf_world *world)
{
    statement own = {0};
    char first_message[3 * sizeof own.text] = "";
    weft_status first = WEFT_OK;
    add(&own, "weft_close");
    for (bool differ = world->checks; differ;) {
        const weft_status status = compare(world, &own, &differ);
        if (first == WEFT_OK && (first = status) != WEFT_OK)
            (void)snprintf(first_message, sizeof first_message, "%s", weft_error());
    }
    return first == WEFT_OK ? WEFT_OK : wf_mpi_fail(first, "%s", first_message);
}
