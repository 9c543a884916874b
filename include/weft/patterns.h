/* Scans, sorts and compactions of slices of rank 1. doc/patterns.md has the details.
 *
 * Each is a submission, which is refused with WEFT_ERR_NO_MEMORY if its slices and its scratch
 * memory do not fit on the device. A refusal changes no data. */
#ifndef WEFT_PATTERNS_H
#define WEFT_PATTERNS_H

#include <weft/kernel.h>

/* Integer arithmetic wraps around. The minimum or maximum of any number and a NaN is a NaN. */
typedef enum weft_operator { WEFT_ADD, WEFT_MULTIPLY, WEFT_MINIMUM, WEFT_MAXIMUM } weft_operator;

/* Sets to[i] to the combination of from[0] up to and including from[i]. The slices have the same
 * length and the same type: float, double, or an integer of 32 or 64 bits. They must be the same
 * slice, or not overlap. */
WEFT_API weft_event weft_inclusive_scan(weft_queue *queue, weft_buffer to, weft_buffer from,
                                        weft_operator how);

/* Like weft_inclusive_scan, but to[i] does not include from[i], and to[0] is the operator's
 * identity. */
WEFT_API weft_event weft_exclusive_scan(weft_queue *queue, weft_buffer to, weft_buffer from,
                                        weft_operator how);

/* Sorts floats, doubles or integers of up to 64 bits in ascending order. The sort is stable. -0
 * equals +0, and all NaNs are equal and come last. */
WEFT_API weft_event weft_sort(weft_queue *queue, weft_buffer keys);

/* Like weft_sort, but each value moves with its key. The values may have any type. There must be as
 * many values as keys, and the two slices must not overlap. */
WEFT_API weft_event weft_sort_by_key(weft_queue *queue, weft_buffer keys, weft_buffer values);

/* Copies the elements of `from` whose flags are not zero to the start of `to`, in their order, and
 * sets `count` to their number. The rest of `to` keeps its contents. The elements may have any
 * type, the flags are integers, and `count` is one integer of 32 or 64 bits. The other three slices
 * have the same length, and `to` must not overlap them. After weft_up_to, only the elements below
 * that count take part. */
WEFT_API weft_event weft_compact(weft_queue *queue, weft_buffer to, weft_buffer count,
                                 weft_buffer from, weft_buffer flags);

/* Like weft_compact, but the other elements follow in `to`, also in their order. */
WEFT_API weft_event weft_partition(weft_queue *queue, weft_buffer to, weft_buffer count,
                                   weft_buffer from, weft_buffer flags);

/* Like the plain scans, but they start again at each element whose entry in `heads` is not zero.
 * `heads` has as many integers as there are elements. */
WEFT_API weft_event weft_segmented_inclusive_scan(weft_queue *queue, weft_buffer to,
                                                  weft_buffer from, weft_buffer heads,
                                                  weft_operator how);
WEFT_API weft_event weft_segmented_exclusive_scan(weft_queue *queue, weft_buffer to,
                                                  weft_buffer from, weft_buffer heads,
                                                  weft_operator how);

/* Sets to[s] to the combination of the elements of `from` in [offsets[s], offsets[s + 1]), or to
 * the identity if there are none. `offsets` has one more integer than `to` has elements. */
WEFT_API weft_event weft_segmented_reduce(weft_queue *queue, weft_buffer to, weft_buffer from,
                                          weft_buffer offsets, weft_operator how);

/* The text of a function of two elements. Its members are internal. */
typedef struct weft_function_text_ {
    const char *name;
    weft_type type;
    uint32_t basic, flags, line;
    const char *file, *identity, *expression;
    weft_common_ *const *common;
} weft_function_text_;

typedef struct weft_combiner {
    weft_function_text_ text_;
} weft_combiner;

typedef struct weft_comparison {
    weft_function_text_ text_;
} weft_comparison;

/* clang-format off */

/* Defines `static const weft_combiner name`, an operator of your own. The arguments are as for
 * WEFT_REDUCE, but `combine` need not be commutative: it gets the earlier elements first. */
#define WEFT_COMBINER(name, T, identity, combine)                                                  \
    WEFT_AS_C_(WEFT_UNUSED_ static inline T weft_check_##name(T weft_b_)                           \
               { const T weft_a_ = identity; return combine(weft_a_, weft_b_); })                  \
    WEFT_DEFINE_TEXT_(weft_combiner, name, T, WEFT_QUOTE_(identity), combine)

/* Defines `static const weft_comparison name`. `comes_before` is a macro, or a function from
 * WEFT_COMMON, such that comes_before(a, b) says whether a must come before b. It must be a strict
 * weak order, as `<` is on numbers other than NaN. */
#define WEFT_COMPARISON(name, T, comes_before)                                                     \
    WEFT_AS_C_(WEFT_UNUSED_ static inline bool weft_check_##name(T weft_a_, T weft_b_)             \
               { return comes_before(weft_a_, weft_b_); })                                         \
    WEFT_DEFINE_TEXT_(weft_comparison, name, T, "", comes_before)

#ifdef __cplusplus
#define WEFT_CONSTANT_ constexpr
#else
#define WEFT_CONSTANT_ const
#endif

#define WEFT_DEFINE_TEXT_(Kind, name, T, identity, function)                                       \
    __extension__ WEFT_UNUSED_ static WEFT_CONSTANT_ Kind name = {                                 \
        {#name, {WEFT_TYPE_FIELDS_(T)}, WEFT_BASIC_OF_(T), WEFT_FLAGS_OF_COMPILER_, __LINE__,      \
         __FILE__, identity, WEFT_QUOTE_(function(weft_a_, weft_b_)), &weft_file_common_}};

/* clang-format on */

/* These are like the functions without `_with`, for elements of the combiner's or the comparison's
 * type. */
WEFT_API weft_event weft_inclusive_scan_with(weft_queue *queue, weft_buffer to, weft_buffer from,
                                             const weft_combiner *how);
WEFT_API weft_event weft_exclusive_scan_with(weft_queue *queue, weft_buffer to, weft_buffer from,
                                             const weft_combiner *how);
WEFT_API weft_event weft_segmented_inclusive_scan_with(weft_queue *queue, weft_buffer to,
                                                       weft_buffer from, weft_buffer heads,
                                                       const weft_combiner *how);
WEFT_API weft_event weft_segmented_exclusive_scan_with(weft_queue *queue, weft_buffer to,
                                                       weft_buffer from, weft_buffer heads,
                                                       const weft_combiner *how);
WEFT_API weft_event weft_segmented_reduce_with(weft_queue *queue, weft_buffer to, weft_buffer from,
                                               weft_buffer offsets, const weft_combiner *how);
WEFT_API weft_event weft_sort_with(weft_queue *queue, weft_buffer keys,
                                   const weft_comparison *order);

#endif
