/* Combines the values of two ranks in an all-reduce. */
#include <math.h>
#include <stdalign.h>
#include <string.h>

#include "mpi/transport/comm_op.h"

enum { LARGEST_REDUCED = 256 };

#define NEVER(value) 0

#define FOR_EACH(T, value)                                                                         \
    for (int64_t k = 0; k < count; k++) {                                                          \
        const T a = ((const T *)first)[k];                                                         \
        const T b = ((const T *)second)[k];                                                        \
        ((T *)to)[k] = (T)(value);                                                                 \
    }

/* Integers wrap on overflow, and a NaN propagates. */
#define DEFINE_COMBINER(name, T, Wrapping, is_nan)                                                 \
    static void name(const wf_comm_op *op, void *to, const void *first, const void *second,        \
                     int64_t count)                                                                \
    {                                                                                              \
        if (op->how == WEFT_ADD)                                                                   \
            FOR_EACH(T, (Wrapping)a + (Wrapping)b)                                                 \
        else if (op->how == WEFT_MULTIPLY)                                                         \
            FOR_EACH(T, (Wrapping)a *(Wrapping)b)                                                  \
        else if (op->how == WEFT_MINIMUM)                                                          \
            FOR_EACH(T, b < a || is_nan(b) ? b : a)                                                \
        else                                                                                       \
            FOR_EACH(T, b > a || is_nan(b) ? b : a)                                                \
    }

DEFINE_COMBINER(combine_i32, int32_t, uint32_t, NEVER)
DEFINE_COMBINER(combine_i64, int64_t, uint64_t, NEVER)
DEFINE_COMBINER(combine_u32, uint32_t, uint32_t, NEVER)
DEFINE_COMBINER(combine_u64, uint64_t, uint64_t, NEVER)
DEFINE_COMBINER(combine_f32, float, float, isnan)
DEFINE_COMBINER(combine_f64, double, double, isnan)

wf_combiner *wf_combiner_of(const weft_type *type)
{
    static wf_combiner *const table[][2] = {[WEFT_KIND_SIGNED_] = {combine_i32, combine_i64},
                                            [WEFT_KIND_UNSIGNED_] = {combine_u32, combine_u64},
                                            [WEFT_KIND_FLOAT_] = {combine_f32, combine_f64}};
    const bool is_wide = type->size == sizeof(int64_t);
    return type->kind_ < WF_COUNT(table) && (is_wide || type->size == sizeof(int32_t))
               ? table[type->kind_][is_wide]
               : NULL;
}

void wf_combine_reduction(const wf_comm_op *op, void *to, const void *first, const void *second,
                          int64_t count)
{
    (void)count; /* A kernel's reduction has one value. */
    alignas(int64_t) char both[2 * LARGEST_REDUCED];
    memcpy(both, first, op->element_size);
    memcpy(both + op->element_size, second, op->element_size);
    wf_services()->reduce(op->reduction, both, 2, to);
}
