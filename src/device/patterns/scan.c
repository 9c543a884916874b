/* Scans on the host. The first round totals each block, and the second writes the results.
 *
 * A result is the prefix of its block, combined with a running total that restarts in each block.
 * So a single thread can compute the same bits in one pass. */
#include <math.h>

#include "device/patterns/patterns.h"

enum { TOTAL_ROUND, WRITE_ROUND };

/* The loops for one operator and one type. Numbers are passed as their bit patterns. */
typedef struct {
    uint64_t (*combine)(uint64_t a, uint64_t b);
    uint64_t (*total)(const wf_pattern_op *op, int64_t first, int64_t end);
    /* It also returns the block's total. */
    uint64_t (*write)(const wf_pattern_op *op, int64_t first, int64_t end, uint64_t prefix);
} scanner;

#define ADD(a, b) ((a) + (b))
#define MULTIPLY(a, b) ((a) * (b))
#define MINIMUM(a, b) ((b) < (a) ? (b) : (a))
#define MAXIMUM(a, b) ((b) > (a) ? (b) : (a))
#define REAL_MINIMUM(a, b) ((b) < (a) || isnan(b) ? (b) : (a))
#define REAL_MAXIMUM(a, b) ((b) > (a) || isnan(b) ? (b) : (a))

/* NOLINTBEGIN(bugprone-macro-parentheses): T and Bits are types. */
#define SCANNER(name, T, Bits, COMBINE)                                                            \
    typedef union {                                                                                \
        Bits bits;                                                                                 \
        T number;                                                                                  \
    } name##_cell;                                                                                 \
    static uint64_t name##_combine(uint64_t a, uint64_t b)                                         \
    {                                                                                              \
        const name##_cell left = {(Bits)a}, right = {(Bits)b};                                     \
        return (name##_cell){.number = COMBINE(left.number, right.number)}.bits;                   \
    }                                                                                              \
    static uint64_t name##_total(const wf_pattern_op *op, int64_t first, int64_t end)              \
    {                                                                                              \
        const T *const from = op->from;                                                            \
        T total = (name##_cell){(Bits)wf_scan_identity(&op->pattern)}.number;                      \
        for (int64_t k = first; k < end; k++)                                                      \
            total = COMBINE(total, from[k]);                                                       \
        return (name##_cell){.number = total}.bits;                                                \
    }                                                                                              \
    static uint64_t name##_write(const wf_pattern_op *op, int64_t first, int64_t end,              \
                                 uint64_t prefix)                                                  \
    {                                                                                              \
        const T *const from = op->from;                                                            \
        T *const to = op->to;                                                                      \
        const T before = (name##_cell){(Bits)prefix}.number;                                       \
        T total = (name##_cell){(Bits)wf_scan_identity(&op->pattern)}.number;                      \
        if (op->pattern.kind == WF_INCLUSIVE_SCAN) {                                               \
            for (int64_t k = first; k < end; k++) {                                                \
                total = COMBINE(total, from[k]);                                                   \
                to[k] = COMBINE(before, total);                                                    \
            }                                                                                      \
        } else {                                                                                   \
            for (int64_t k = first; k < end; k++) {                                                \
                const T next = from[k];                                                            \
                to[k] = COMBINE(before, total);                                                    \
                total = COMBINE(total, next);                                                      \
            }                                                                                      \
        }                                                                                          \
        return (name##_cell){.number = total}.bits;                                                \
    }                                                                                              \
    static const scanner name = {name##_combine, name##_total, name##_write};
/* NOLINTEND(bugprone-macro-parentheses) */

SCANNER(add_u32, uint32_t, uint32_t, ADD)
SCANNER(add_u64, uint64_t, uint64_t, ADD)
SCANNER(add_f32, float, uint32_t, ADD)
SCANNER(add_f64, double, uint64_t, ADD)
SCANNER(multiply_u32, uint32_t, uint32_t, MULTIPLY)
SCANNER(multiply_u64, uint64_t, uint64_t, MULTIPLY)
SCANNER(multiply_f32, float, uint32_t, MULTIPLY)
SCANNER(multiply_f64, double, uint64_t, MULTIPLY)
SCANNER(minimum_i32, int32_t, uint32_t, MINIMUM)
SCANNER(minimum_i64, int64_t, uint64_t, MINIMUM)
SCANNER(minimum_u32, uint32_t, uint32_t, MINIMUM)
SCANNER(minimum_u64, uint64_t, uint64_t, MINIMUM)
SCANNER(minimum_f32, float, uint32_t, REAL_MINIMUM)
SCANNER(minimum_f64, double, uint64_t, REAL_MINIMUM)
SCANNER(maximum_i32, int32_t, uint32_t, MAXIMUM)
SCANNER(maximum_i64, int64_t, uint64_t, MAXIMUM)
SCANNER(maximum_u32, uint32_t, uint32_t, MAXIMUM)
SCANNER(maximum_u64, uint64_t, uint64_t, MAXIMUM)
SCANNER(maximum_f32, float, uint32_t, REAL_MAXIMUM)
SCANNER(maximum_f64, double, uint64_t, REAL_MAXIMUM)

/* Signed sums and products arrive here as unsigned ones, which wrap around. */
static const scanner *scanner_of(const wf_pattern *pattern)
{
    static const scanner *const scanners[][WEFT_KIND_FLOAT_ + 1][2] = {
        [WEFT_ADD] = {[WEFT_KIND_UNSIGNED_] = {&add_u32, &add_u64},
                      [WEFT_KIND_FLOAT_] = {&add_f32, &add_f64}},
        [WEFT_MULTIPLY] = {[WEFT_KIND_UNSIGNED_] = {&multiply_u32, &multiply_u64},
                           [WEFT_KIND_FLOAT_] = {&multiply_f32, &multiply_f64}},
        [WEFT_MINIMUM] = {[WEFT_KIND_SIGNED_] = {&minimum_i32, &minimum_i64},
                          [WEFT_KIND_UNSIGNED_] = {&minimum_u32, &minimum_u64},
                          [WEFT_KIND_FLOAT_] = {&minimum_f32, &minimum_f64}},
        [WEFT_MAXIMUM] = {[WEFT_KIND_SIGNED_] = {&maximum_i32, &maximum_i64},
                          [WEFT_KIND_UNSIGNED_] = {&maximum_u32, &maximum_u64},
                          [WEFT_KIND_FLOAT_] = {&maximum_f32, &maximum_f64}}};
    return scanners[pattern->how][pattern->number_kind][pattern->number_size == sizeof(uint64_t)];
}

void wf_scan_run_block(const wf_pattern_op *op, int64_t block)
{
    const scanner *const scan = scanner_of(&op->pattern);
    const int64_t first = wf_pattern_block_start(op, block);
    const int64_t end = wf_pattern_block_start(op, block + 1);
    uint64_t *const totals = op->work;
    if (op->round == TOTAL_ROUND)
        totals[block] = scan->total(op, first, end);
    else
        scan->write(op, first, end, totals[block]);
}

/* Turns the totals into prefixes. */
bool wf_scan_end_round(wf_pattern_op *op)
{
    if (op->round == WRITE_ROUND)
        return false;
    const scanner *const scan = scanner_of(&op->pattern);
    uint64_t *const totals = op->work;
    uint64_t prefix = wf_scan_identity(&op->pattern);
    for (int64_t block = 0; block < wf_pattern_blocks(op); block++) {
        const uint64_t total = totals[block];
        totals[block] = prefix;
        prefix = scan->combine(prefix, total);
    }
    op->round = WRITE_ROUND;
    return true;
}

void wf_scan_run(const wf_pattern_op *op)
{
    const scanner *const scan = scanner_of(&op->pattern);
    uint64_t prefix = wf_scan_identity(&op->pattern);
    for (int64_t block = 0; block < wf_pattern_blocks(op); block++)
        prefix = scan->combine(prefix, scan->write(op, wf_pattern_block_start(op, block),
                                                   wf_pattern_block_start(op, block + 1), prefix));
}
