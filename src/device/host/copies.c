#include "device/host/copies.h"

#include <string.h>

#include "kernel/footprint.h"
#include "kernel/sums.h"
#include "region/order.h"
#include "util/aligned.h"
#include "util/error.h"

/* Processors prefetch cache lines in pairs, so two threads' copies should not share a pair. */
enum { GRAIN = 2 * WF_CACHE_LINE, STRIPE_BYTES = 16 * 1024 };

struct wf_copies {
    const wf_kernel *kernel;
    char *memory[WF_MAX_PARAMETERS]; /* by array */
    weft_box boxes[];
};

typedef void combiner(wf_operator op, char *restrict to, const char *restrict from, int64_t count,
                      int64_t stride);

#define COMBINE_EACH(T, result)                                                                    \
    for (int64_t at = 0; at < count * stride; at += stride) {                                      \
        const T a = *(const T *)(const void *)(to + at);                                           \
        const T b = *(const T *)(const void *)(from + at);                                         \
        *(T *)(void *)(to + at) = (T)(result);                                                     \
    }

#define DEFINE_COMBINER(name, T, Wide, bitwise)                                                    \
    static void name(wf_operator op, char *restrict to, const char *restrict from, int64_t count,  \
                     int64_t stride)                                                               \
    {                                                                                              \
        if (op == WF_ADD)                                                                          \
            COMBINE_EACH(T, (Wide)a + (Wide)b)                                                     \
        else if (op == WF_MULTIPLY)                                                                \
            COMBINE_EACH(T, (Wide)a *(Wide)b)                                                      \
        else if (op >= WF_MINIMUM)                                                                 \
            COMBINE_EACH(T, (op == WF_MINIMUM ? b < a : b > a) ? b : a)                            \
        else                                                                                       \
            COMBINE_EACH(T, bitwise)                                                               \
    }

#define BITWISE (op == WF_BIT_AND ? a & b : op == WF_BIT_OR ? a | b : a ^ b)

/* Only a minimum or a maximum depends on the sign, and those have at least 32 bits. */
DEFINE_COMBINER(combine_u8, uint8_t, uint32_t, BITWISE)
DEFINE_COMBINER(combine_u16, uint16_t, uint32_t, BITWISE)
DEFINE_COMBINER(combine_u32, uint32_t, uint32_t, BITWISE)
DEFINE_COMBINER(combine_u64, uint64_t, uint64_t, BITWISE)
DEFINE_COMBINER(combine_i32, int32_t, uint32_t, BITWISE)
DEFINE_COMBINER(combine_i64, int64_t, uint64_t, BITWISE)
DEFINE_COMBINER(combine_f32, float, float, a + b)
DEFINE_COMBINER(combine_f64, double, double, a + b)

static combiner *combiner_of(const wf_type *type)
{
    const int64_t size = wf_size_of(type);
    if (!wf_is_integer(type))
        return size == sizeof(float) ? combine_f32 : combine_f64;
    if (size < 4)
        return size == 1 ? combine_u8 : combine_u16;
    if (wf_is_signed(type))
        return size == 4 ? combine_i32 : combine_i64;
    return size == 4 ? combine_u32 : combine_u64;
}

static void fill_with_identity(const wf_sum *sum, char *memory, size_t element_size, size_t bytes)
{
    memset(memory, 0, element_size);
    for (const wf_sum_field *field = sum->fields; field < sum->fields + sum->field_count; field++)
        for (int64_t k = 0; k < field->count; k++)
            wf_sum_identity(field, memory + field->offset + k * wf_size_of(field->type));
    /* Each step doubles what is filled, as long as its source stays in the cache. */
    for (size_t filled = element_size, step = element_size; filled < bytes; filled += step) {
        step = filled <= STRIPE_BYTES ? filled : step;
        memcpy(memory + filled, memory, step < bytes - filled ? step : bytes - filled);
    }
}

static bool is_strided(const wf_kernel *kernel, const weft_parameter_ *parameter)
{
    uint32_t k = 0;
    while (kernel->buffers[k] != parameter)
        k++;
    return kernel->strided >> k & 1;
}

static void point_at(const wf_kernel *kernel, char *args, const weft_parameter_ *parameter,
                     const char *memory, const weft_box *box)
{
    int64_t *const pitches = wf_argument_extents(args, parameter) + parameter->rank;
    uint64_t corner = 0;
    for (int32_t d = 0; d < box->rank; d++) {
        pitches[d] = wf_box_extent(box, d);
        corner = corner * (uint64_t)pitches[d] + (uint64_t)box->dim[d].lo;
    }
    if (is_strided(kernel, parameter))
        wf_dense_strides(box, 0, pitches);
    const uintptr_t base = (uintptr_t)memory - corner * parameter->type.size;
    memcpy(args + parameter->offset, &base, sizeof base);
}

weft_status wf_copies_make(const wf_kernel *kernel, const weft_box *box, void **args,
                           wf_copies **made)
{
    const wf_program *const program = kernel->summary->program;
    weft_box boxes[WF_MAX_PARAMETERS];
    wf_array_boxes(kernel, *args, box, boxes);
    size_t alignment = (size_t)wf_max(GRAIN, (int64_t)kernel->args_alignment);
    const size_t args_at =
        wf_align(sizeof(wf_copies) + program->array_count * sizeof(weft_box), alignment);
    size_t starts[WF_MAX_PARAMETERS] = {0};
    size_t size = args_at + kernel->args_size;
    for (uint32_t k = 0; k < program->array_count; k++) {
        if (!(kernel->sums.copied >> k & 1))
            continue;
        alignment = (size_t)wf_max((int64_t)alignment, wf_alignment_of(program->arrays[k].element));
        starts[k] = wf_align(size, alignment);
        size =
            starts[k] + (size_t)(wf_box_volume(&boxes[k]) * wf_size_of(program->arrays[k].element));
    }
    wf_copies *const copies = *made = wf_aligned_alloc(alignment, wf_align(size, alignment));
    if (!copies)
        return wf_no_memory();
    *copies = (wf_copies){.kernel = kernel};
    *args = memcpy((char *)copies + args_at, *args, kernel->args_size);
    for (uint32_t k = 0; k < program->array_count; k++) {
        if (!(kernel->sums.copied >> k & 1) || wf_box_empty(&boxes[k]))
            continue;
        const weft_parameter_ *const parameter = &kernel->parameters[program->arrays[k].parameter];
        copies->memory[k] = (char *)copies + starts[k];
        copies->boxes[k] = boxes[k];
        fill_with_identity(&kernel->summary->sums[k], copies->memory[k], parameter->type.size,
                           (size_t)wf_box_volume(&boxes[k]) * parameter->type.size);
        point_at(kernel, *args, parameter, copies->memory[k], &boxes[k]);
    }
    return WEFT_OK;
}

static void merge_elements(const wf_sum *sum, char *to, const char *from, int64_t count,
                           int64_t element_size)
{
    for (const wf_sum_field *field = sum->fields; field < sum->fields + sum->field_count; field++) {
        combiner *const combine = combiner_of(field->type);
        const int64_t size = wf_size_of(field->type);
        if (field->count * size == element_size)
            combine(field->op, to, from, count * field->count, size);
        else
            for (int64_t at = field->offset; at < field->offset + field->count * size; at += size)
                combine(field->op, to + at, from + at, count, element_size);
    }
}

/* An element belongs to the stripe in which it starts. */
static void merge_row(const wf_sum *sum, char *to, const char *from, int64_t count,
                      int64_t element_size, wf_merge_locks *locks)
{
    while (count) {
        const int64_t taken =
            wf_min(count, wf_divide_up(STRIPE_BYTES - (int64_t)((uintptr_t)to % STRIPE_BYTES),
                                       element_size));
        wf_lock *const lock = &locks->of[(uintptr_t)to / STRIPE_BYTES % WF_COUNT(locks->of)];
        wf_lock_take(lock);
        merge_elements(sum, to, from, taken, element_size);
        wf_lock_drop(lock);
        to += taken * element_size;
        from += taken * element_size;
        count -= taken;
    }
}

static void merge_array(const wf_copies *copies, uint32_t array, const char *args,
                        wf_merge_locks *locks)
{
    const wf_kernel *const kernel = copies->kernel;
    const weft_parameter_ *const parameter =
        &kernel->parameters[kernel->summary->program->arrays[array].parameter];
    const int64_t *const pitches = wf_argument_extents(args, parameter) + parameter->rank;
    const weft_box *const box = &copies->boxes[array];
    const int64_t length = wf_box_extent(box, box->rank - 1);
    const int64_t size = (int64_t)parameter->type.size;
    uintptr_t base = 0;
    memcpy(&base, args + parameter->offset, sizeof base);
    int64_t at[WEFT_MAX_RANK] = {0};
    for (int32_t d = 0; d < box->rank; d++)
        at[d] = box->dim[d].lo;
    const char *from = copies->memory[array];
    const bool has_strides = is_strided(kernel, parameter);
    const int64_t step = has_strides ? pitches[box->rank - 1] : 1;
    const int64_t run = step == 1 ? length : 1;
    do {
        int64_t offset = 0;
        for (int32_t d = 0; d < box->rank; d++)
            offset = has_strides ? offset + at[d] * pitches[d] : offset * pitches[d] + at[d];
        for (int64_t k = 0; k < length; k += run)
            merge_row(&kernel->summary->sums[array],
                      (char *)(base + (uint64_t)((offset + k * step) * size)), from + k * size, run,
                      size, locks);
        from += length * size;
    } while (weft_next_row_(at, box, box->rank));
}

void wf_copies_merge(wf_copies *copies, const void *args, wf_merge_locks *locks)
{
    for (uint32_t k = 0; k < WF_MAX_PARAMETERS; k++)
        if (copies->memory[k])
            merge_array(copies, k, args, locks);
    wf_aligned_free(copies);
}
