#include "device/host/reduce.h"

#include <math.h>
#include <string.h>

typedef struct {
    void (*start)(uint32_t role, void *values, int64_t count);
    void (*combine)(uint32_t role, const void *values, int64_t count, void *result);
} arithmetic;

#define NEVER(value) 0

/* The result may be wrapped memory of any alignment, so it is stored with memcpy. */
#define DEFINE_ARITHMETIC(name, T, Sum, least, most, is_nan)                                       \
    static void name##_start(uint32_t role, void *values, int64_t count)                           \
    {                                                                                              \
        const T identity = role == WEFT_ROLE_SUM_ ? 0 : role == WEFT_ROLE_MIN_ ? (most) : (least); \
        for (int64_t k = 0; k < count; k++)                                                        \
            ((T *)values)[k] = identity;                                                           \
    }                                                                                              \
    static void name##_combine(uint32_t role, const void *values, int64_t count, void *result)     \
    {                                                                                              \
        T total;                                                                                   \
        name##_start(role, &total, 1);                                                             \
        for (int64_t k = 0; k < count; k++) {                                                      \
            const T value = ((const T *)values)[k];                                                \
            if (role == WEFT_ROLE_SUM_)                                                            \
                total = (T)((Sum)total + (Sum)value);                                              \
            else if (is_nan(value) || (role == WEFT_ROLE_MIN_ ? value < total : value > total))    \
                total = value;                                                                     \
        }                                                                                          \
        memcpy(result, &total, sizeof total);                                                      \
    }

DEFINE_ARITHMETIC(i32, int32_t, uint32_t, INT32_MIN, INT32_MAX, NEVER)
DEFINE_ARITHMETIC(i64, int64_t, uint64_t, INT64_MIN, INT64_MAX, NEVER)
DEFINE_ARITHMETIC(u32, uint32_t, uint32_t, 0, UINT32_MAX, NEVER)
DEFINE_ARITHMETIC(u64, uint64_t, uint64_t, 0, UINT64_MAX, NEVER)
DEFINE_ARITHMETIC(f32, float, float, -INFINITY, INFINITY, isnan)
DEFINE_ARITHMETIC(f64, double, double, -HUGE_VAL, HUGE_VAL, isnan)

/* A complex number is only ever summed. */
#define DEFINE_COMPLEX_SUM(name, T)                                                                \
    static void name##_start(uint32_t role, void *values, int64_t count)                           \
    {                                                                                              \
        (void)role;                                                                                \
        memset(values, 0, (size_t)count * sizeof(T));                                              \
    }                                                                                              \
    static void name##_combine(uint32_t role, const void *values, int64_t count, void *result)     \
    {                                                                                              \
        T total;                                                                                   \
        name##_start(role, &total, 1);                                                             \
        for (int64_t k = 0; k < count; k++)                                                        \
            total += ((const T *)values)[k];                                                       \
        memcpy(result, &total, sizeof total);                                                      \
    }

DEFINE_COMPLEX_SUM(c32, float _Complex)
DEFINE_COMPLEX_SUM(c64, double _Complex)

static const arithmetic *arithmetic_of(const weft_parameter_ *parameter)
{
    /* The rows are in the order of the kinds. */
    static const arithmetic table[][2] = {
        {{i32_start, i32_combine}, {i64_start, i64_combine}},
        {{u32_start, u32_combine}, {u64_start, u64_combine}},
        {{f32_start, f32_combine}, {f64_start, f64_combine}},
        {{c32_start, c32_combine}, {c64_start, c64_combine}},
    };
    const uint32_t kind = parameter->type.kind_;
    const uint64_t parts = kind == WEFT_KIND_COMPLEX_ ? 2 : 1;
    return &table[kind - WEFT_KIND_SIGNED_][parameter->type.size == parts * sizeof(int64_t)];
}

void wf_reduce_start(const weft_parameter_ *parameter, void *values, int64_t count)
{
    if (parameter->role != WEFT_ROLE_REDUCE_) {
        arithmetic_of(parameter)->start(parameter->role, values, count);
        return;
    }
    for (int64_t k = 0; k < count; k++)
        parameter->start((char *)values + (uint64_t)k * parameter->type.size);
}

void wf_reduce(const weft_parameter_ *parameter, const void *values, int64_t count, void *result)
{
    if (parameter->role != WEFT_ROLE_REDUCE_) {
        arithmetic_of(parameter)->combine(parameter->role, values, count, result);
        return;
    }
    parameter->start(result);
    for (int64_t k = 0; k < count; k++)
        parameter->combine(result, (const char *)values + (uint64_t)k * parameter->type.size);
}
