/* The expansion of WEFT_KERNEL and WEFT_COMMON. Not for direct use.
 *
 * Each part of the expansion has one macro for each form of parameter: VALUE_, INPUT_, OUTPUT_,
 * REDUCED_, COMBINED_ and SCRATCH_. All take (kernel, role, type, name, subscripts...). A kernel's
 * sort is RANGE_ or TEAM_. */
#ifndef WEFT_DETAIL_DEFINE_H
#define WEFT_DETAIL_DEFINE_H

#include <string.h>
#include <weft/detail/c_math.h>
#include <weft/detail/compiler.h>

/* clang-format off */

/* The struct of arguments. */
#define WEFT_MEMBER_VALUE_(k, role, T, x, ...) WEFT_PLAIN_(T) x;
#define WEFT_MEMBER_INPUT_(k, role, T, x, ...) WEFT_ARRAY_(WEFT_COUNT_(__VA_ARGS__)) x;
#define WEFT_MEMBER_OUTPUT_ WEFT_MEMBER_INPUT_
#define WEFT_MEMBER_REDUCED_(k, role, T, x, ...) void *x;
#define WEFT_MEMBER_COMBINED_ WEFT_MEMBER_REDUCED_
#define WEFT_MEMBER_SCRATCH_(...)

/* The names that the body and the subscripts see. */
#define WEFT_INDEX_(i, after)                                                                      \
    WEFT_UNUSED_ const int64_t i = (after) ? weft_last_[-(after)] : weft_inner_;
#define WEFT_NAME_VALUE_(k, role, T, x, ...) WEFT_DECLARE_VALUE_(T, x, weft_args_->x)
#define WEFT_NAME_INPUT_(k, role, T, x, ...)                                                       \
    WEFT_NAME_OUTPUT_(k, role, WEFT_CONST_(T), x, __VA_ARGS__)
#define WEFT_NAME_OUTPUT_(k, role, T, x, ...)                                                      \
    WEFT_UNUSED_ const int64_t *const weft_extent_##x = weft_args_->x.extent;                      \
    WEFT_DECLARE_ROWS_(T, x, WEFT_COUNT_(__VA_ARGS__), weft_args_->x)
#define WEFT_NAME_REDUCED_(k, role, T, x, ...)
#define WEFT_NAME_COMBINED_(...)
#define WEFT_NAME_SCRATCH_(...)

/* Scratch memory: the body's arrays, their size, and their text. */
#define WEFT_IF_SCRATCH_VALUE_(...)
#define WEFT_IF_SCRATCH_INPUT_(...)
#define WEFT_IF_SCRATCH_OUTPUT_(...)
#define WEFT_IF_SCRATCH_REDUCED_(...)
#define WEFT_IF_SCRATCH_COMBINED_(...)
#define WEFT_IF_SCRATCH_SCRATCH_(part, role, T, x, ...) part(T, x, __VA_ARGS__)
#define WEFT_SCRATCHES_(part, parameters) WEFT_EACH_(WEFT_IF_SCRATCH_, part, parameters)
#define WEFT_BRACKETED_(extent, after) [extent]
#define WEFT_LISTED_(extent, after) WEFT_CAST_(int64_t, extent),
#define WEFT_FACTOR_(extent, after) * weft_scratch_extent_(WEFT_CAST_(double, WEFT_CAST_(int64_t, extent)))
#define WEFT_LISTED_TEXT_(extent, after) "(int64_t)(" #extent "),"
#define WEFT_SCRATCH_TEAM_(T, x, ...)                                                              \
    WEFT_UNUSED_ const int64_t weft_extent_##x[] = {WEFT_DIMS_(WEFT_LISTED_, __VA_ARGS__)};        \
    __extension__ WEFT_UNUSED_ T x WEFT_DIMS_(WEFT_BRACKETED_, __VA_ARGS__);
#define WEFT_SCRATCH_RANGE_(T, x, ...) /* form.h refuses any */
#define WEFT_SCRATCH_SIZE_(T, x, ...)                                                              \
    weft_end_ = weft_scratch_end_(weft_end_, __alignof__(T), sizeof(T) WEFT_DIMS_(WEFT_FACTOR_, __VA_ARGS__));
#define WEFT_SCRATCH_TEXT_(T, x, ...)                                                              \
    "WEFT_SCRATCH(" #x ", (" #T " *)0, " WEFT_DIMS_(WEFT_LISTED_TEXT_, __VA_ARGS__) ")"
#define WEFT_MEASURE_RANGE_(k, parameters)
#define WEFT_MEASURE_TEAM_(k, parameters)                                                          \
    static double weft_scratch_of_##k(const void *weft_packed_)                                    \
    {                                                                                              \
        WEFT_UNUSED_ const struct weft_args_##k *const weft_args_ =                                \
            WEFT_CAST_(const struct weft_args_##k *, weft_packed_);                                \
        double weft_end_ = 0;                                                                      \
        WEFT_EACH_(WEFT_NAME_, k, parameters)                                                      \
        WEFT_SCRATCHES_(WEFT_SCRATCH_SIZE_, parameters)                                            \
        return weft_end_;                                                                          \
    }
#define WEFT_MEASURER_RANGE_(k) NULL
#define WEFT_MEASURER_TEAM_(k) weft_scratch_of_##k

/* Without a team its constructs would be right on the CPU, and wrong on a GPU. Each calls one of
 * these functions, so they are hidden from a range kernel. gcc shows the text, and clang the type. */
#define WEFT_HIDE_(function)                                                                       \
    WEFT_UNUSED_ WEFT_UNAVAILABLE_("this needs a WEFT_TEAM_KERNEL")                                \
    struct weft_this_needs_a_WEFT_TEAM_KERNEL_ *function;
#define WEFT_HIDE_IN_RANGE_                                                                        \
    WEFT_HIDE_(weft_team_barrier_) WEFT_HIDE_(weft_team_rank_) WEFT_HIDE_(weft_team_size_)
#define WEFT_HIDE_IN_TEAM_

/* The functions of a WEFT_REDUCE. */
#define WEFT_COMBINER_VALUE_(...)
#define WEFT_COMBINER_INPUT_(...)
#define WEFT_COMBINER_OUTPUT_(...)
#define WEFT_COMBINER_REDUCED_(...)
#define WEFT_COMBINER_SCRATCH_(...)
#define WEFT_COMBINER_COMBINED_(k, role, T, x, identity, combine)                                  \
    static void weft_start_##k##_for_##x(void *weft_into_)                                         \
    {                                                                                              \
        const T weft_a_ = identity;                                                                \
        memcpy(weft_into_, &weft_a_, sizeof(T));                                                   \
    }                                                                                              \
    static void weft_combine_##k##_for_##x(void *weft_into_, const void *weft_from_)               \
    {                                                                                              \
        T weft_a_;                                                                                 \
        T weft_b_;                                                                                 \
        memcpy(&weft_a_, weft_into_, sizeof(T));                                                   \
        memcpy(&weft_b_, weft_from_, sizeof(T));                                                   \
        weft_a_ = combine(weft_a_, weft_b_);                                                       \
        memcpy(weft_into_, &weft_a_, sizeof(T));                                                   \
    }

/* Reductions: the body's parameter, and the loop's handling of the lanes. */
#define WEFT_IF_REDUCED_VALUE_(part, ...)
#define WEFT_IF_REDUCED_INPUT_(part, ...)
#define WEFT_IF_REDUCED_OUTPUT_(part, ...)
#define WEFT_IF_REDUCED_REDUCED_(part, role, T, x, ...) part(T, x)
#define WEFT_IF_REDUCED_COMBINED_ WEFT_IF_REDUCED_REDUCED_
#define WEFT_IF_REDUCED_SCRATCH_(part, ...)
#define WEFT_REDUCTIONS_(part, parameters) WEFT_EACH_(WEFT_IF_REDUCED_, part, parameters)
#define WEFT_ONE_MORE_(T, x) + 1
#define WEFT_PARTIAL_PARAMETER_(T, x) , WEFT_UNUSED_ T *const x
#define WEFT_PARTIAL_ARGUMENT_(T, x) , &weft_partial_##x
#define WEFT_PARTIAL_LOAD_(T, x) T weft_partial_##x = weft_lanes_##x[weft_lane_];
#define WEFT_PARTIAL_STORE_(T, x) weft_lanes_##x[weft_lane_] = weft_partial_##x;
#define WEFT_LANES_LOAD_(T, x)                                                                     \
    T weft_lanes_##x[WEFT_LANES_];                                                                 \
    void *const weft_home_##x = *weft_homes_++;                                                    \
    memcpy(weft_lanes_##x, weft_home_##x, sizeof weft_lanes_##x);
#define WEFT_LANES_STORE_(T, x) memcpy(weft_home_##x, weft_lanes_##x, sizeof weft_lanes_##x);

/* The evaluation of the subscripts. */
#define WEFT_REACH_ONE_(subscript, after) *weft_out_++ = WEFT_REACH_OF_(subscript);
#define WEFT_REACH_VALUE_(...)
#define WEFT_REACH_INPUT_(k, role, T, x, ...) WEFT_DIMS_(WEFT_REACH_ONE_, __VA_ARGS__)
#define WEFT_REACH_OUTPUT_ WEFT_REACH_INPUT_
#define WEFT_REACH_REDUCED_(...)
#define WEFT_REACH_COMBINED_(...)
#define WEFT_REACH_SCRATCH_(...)

/* The description of the parameters. */
#define WEFT_TEXT_(x, after) #x,
#define WEFT_DESCRIBE_(k, role, T, x, rank, start, combine, ...)                                   \
    {#x, {WEFT_TYPE_FIELDS_(T)}, role, rank, offsetof(struct weft_args_##k, x), {__VA_ARGS__},     \
     start, combine},
#define WEFT_DESCRIBE_VALUE_(k, role, T, x, ...) WEFT_DESCRIBE_(k, role, T, x, 0, NULL, NULL, "")
#define WEFT_DESCRIBE_INPUT_(k, role, T, x, ...)                                                   \
    WEFT_DESCRIBE_(k, role, T, x, WEFT_COUNT_(__VA_ARGS__), NULL, NULL,                            \
                   WEFT_DIMS_(WEFT_TEXT_, __VA_ARGS__))
#define WEFT_DESCRIBE_OUTPUT_ WEFT_DESCRIBE_INPUT_
#define WEFT_DESCRIBE_REDUCED_ WEFT_DESCRIBE_VALUE_
#define WEFT_DESCRIBE_COMBINED_(k, role, T, x, identity, combine)                                  \
    WEFT_DESCRIBE_(k, role, T, x, 0, weft_start_##k##_for_##x, weft_combine_##k##_for_##x,         \
                   WEFT_QUOTE_(identity), WEFT_QUOTE_(combine(weft_a_, weft_b_)))
#define WEFT_DESCRIBE_SCRATCH_(...)

/* The function that the user calls. */
#define WEFT_TAKE_VALUE_(k, role, T, x, ...) , T x
#define WEFT_TAKE_INPUT_(k, role, T, x, ...) , weft_buffer x
#define WEFT_TAKE_OUTPUT_ WEFT_TAKE_INPUT_
#define WEFT_TAKE_REDUCED_ WEFT_TAKE_INPUT_
#define WEFT_TAKE_COMBINED_ WEFT_TAKE_INPUT_
#define WEFT_TAKE_SCRATCH_(...)
#define WEFT_PASS_VALUE_(k, role, T, x, ...)                                                       \
    memcpy((char *)&weft_args_ + offsetof(struct weft_args_##k, x), &x, sizeof(T));
#define WEFT_PASS_INPUT_(k, role, T, x, ...) weft_buffers_[weft_count_++] = x;
#define WEFT_PASS_OUTPUT_ WEFT_PASS_INPUT_
#define WEFT_PASS_REDUCED_ WEFT_PASS_INPUT_
#define WEFT_PASS_COMBINED_ WEFT_PASS_INPUT_
#define WEFT_PASS_SCRATCH_(...)

#define WEFT_DEFINE_BODY_(k, sort, indices, parameters, ...)                                       \
    WEFT_INLINE_ WEFT_OPTIMISED_ WEFT_ANY_COLUMN_ void weft_body_##k(                              \
        WEFT_UNUSED_ const struct weft_args_##k *weft_args_, const int64_t *weft_last_,            \
        int64_t weft_inner_ WEFT_REDUCTIONS_(WEFT_PARTIAL_PARAMETER_, parameters))                 \
    {                                                                                              \
        WEFT_DIMS_(WEFT_INDEX_, WEFT_UNPACK_ indices)                                              \
        WEFT_EACH_(WEFT_NAME_, k, parameters)                                                      \
        WEFT_SCRATCHES_(WEFT_SCRATCH_##sort, parameters)                                           \
        WEFT_HIDE_IN_##sort                                                                        \
        { __VA_ARGS__ }                                                                            \
    }

/* The arguments are copied so that the compiler knows that the body's stores leave them alone. */
#define WEFT_DEFINE_LOOP_(k, sort, isa, target, rank, parameters)                                  \
    static WEFT_OPTIMISED_ WEFT_FLATTENED_ target void weft_loop_##isa##k(                         \
        const void *weft_packed_, const weft_box *weft_box_, WEFT_UNUSED_ void *const *weft_homes_)\
    {                                                                                              \
        const struct weft_args_##k weft_args_ =                                                    \
            *WEFT_CAST_(const struct weft_args_##k *, weft_packed_);                               \
        const int64_t weft_lo_ = weft_box_->dim[(rank) - 1].lo;                                    \
        const int64_t weft_hi_ = weft_box_->dim[(rank) - 1].hi;                                    \
        const int weft_reduces_ = 0 WEFT_REDUCTIONS_(WEFT_ONE_MORE_, parameters);                  \
        int64_t weft_at_[rank];                                                                    \
        WEFT_REDUCTIONS_(WEFT_LANES_LOAD_, parameters)                                             \
        for (int weft_d_ = 0; weft_d_ < (rank); weft_d_++)                                         \
            weft_at_[weft_d_] = weft_box_->dim[weft_d_].lo;                                        \
        do {                                                                                       \
            for (int64_t weft_from_ = weft_lo_, weft_run_; weft_from_ < weft_hi_;                  \
                 weft_from_ += weft_run_) {                                                        \
                weft_run_ = weft_hi_ - weft_from_;                                                 \
                if (weft_reduces_ && weft_run_ > WEFT_LANES_)                                      \
                    weft_run_ = WEFT_LANES_;                                                       \
                WEFT_INDEPENDENT_##sort                                                            \
                for (int64_t weft_lane_ = 0; weft_lane_ < weft_run_; weft_lane_++) {               \
                    WEFT_REDUCTIONS_(WEFT_PARTIAL_LOAD_, parameters)                               \
                    weft_body_##k(&weft_args_, &weft_at_[(rank) - 1], weft_from_ + weft_lane_      \
                                  WEFT_REDUCTIONS_(WEFT_PARTIAL_ARGUMENT_, parameters));           \
                    WEFT_REDUCTIONS_(WEFT_PARTIAL_STORE_, parameters)                              \
                }                                                                                  \
            }                                                                                      \
        } while (weft_next_row_(weft_at_, weft_box_, rank));                                       \
        WEFT_REDUCTIONS_(WEFT_LANES_STORE_, parameters)                                            \
    }

#define WEFT_DEFINE_REACH_(k, indices, rank, parameters)                                           \
    static void weft_reach_of_##k(const void *weft_packed_, const int64_t *weft_at_,               \
                                  WEFT_UNUSED_ weft_reach_ *weft_out_)                             \
    {                                                                                              \
        WEFT_UNUSED_ const struct weft_args_##k *const weft_args_ =                                \
            WEFT_CAST_(const struct weft_args_##k *, weft_packed_);                                \
        const int64_t *const weft_last_ = &weft_at_[(rank) - 1];                                   \
        const int64_t weft_inner_ = *weft_last_;                                                   \
        WEFT_DIMS_(WEFT_INDEX_, WEFT_UNPACK_ indices)                                              \
        WEFT_EACH_(WEFT_NAME_, k, parameters)                                                      \
        WEFT_EACH_(WEFT_REACH_, k, parameters)                                                     \
    }

#define WEFT_DEFINE_LAUNCH_(k, sort, indices, rank, parameters, ...)                               \
    WEFT_UNUSED_ static inline weft_event k(                                                       \
        weft_queue *weft_queue_, weft_box weft_range_ WEFT_EACH_(WEFT_TAKE_, k, parameters))       \
    {                                                                                              \
        static const weft_parameter_ weft_parameters_[] = {                                        \
            WEFT_EACH_(WEFT_DESCRIBE_, k, parameters)};                                            \
        static void *weft_state_;                                                                  \
        __extension__ static const weft_kernel_ weft_self_ = {                                     \
            sizeof(weft_kernel_), sizeof(weft_parameter_), #k, #__VA_ARGS__,                       \
            {WEFT_DIMS_(WEFT_TEXT_, WEFT_UNPACK_ indices)}, rank,                                  \
            sizeof weft_parameters_ / sizeof *weft_parameters_,                                    \
            weft_parameters_, sizeof(struct weft_args_##k), __alignof__(struct weft_args_##k),     \
            &weft_file_common_, weft_reach_of_##k,                                                 \
            {weft_loop_base_##k, weft_loop_avx2_##k, weft_loop_avx512_##k}, &weft_state_,          \
            WEFT_MEASURER_##sort(k), "" WEFT_SCRATCHES_(WEFT_SCRATCH_TEXT_, parameters)};          \
        struct weft_args_##k weft_args_;                                                           \
        weft_buffer weft_buffers_[WEFT_COUNT_ parameters];                                         \
        int weft_count_ = 0;                                                                       \
        WEFT_EACH_(WEFT_PASS_, k, parameters)                                                      \
        return weft_launch_kernel(weft_queue_, &weft_self_, &weft_range_, &weft_args_,             \
                                  weft_count_ ? weft_buffers_ : NULL);                             \
    }

#define WEFT_DEFINE_KERNEL_(k, sort, indices, parameters, ...)                                     \
    struct weft_args_##k { WEFT_EACH_(WEFT_MEMBER_, k, parameters) };                              \
    WEFT_AS_C_(WEFT_EACH_(WEFT_COMBINER_, k, parameters)                                           \
               WEFT_DEFINE_BODY_(k, sort, indices, parameters, __VA_ARGS__))                       \
    WEFT_DEFINE_LOOP_(k, sort, base_, , WEFT_COUNT_ indices, parameters)                           \
    WEFT_DEFINE_LOOP_(k, sort, avx2_, WEFT_AVX2_, WEFT_COUNT_ indices, parameters)                 \
    WEFT_DEFINE_LOOP_(k, sort, avx512_, WEFT_AVX512_, WEFT_COUNT_ indices, parameters)             \
    WEFT_DEFINE_REACH_(k, indices, WEFT_COUNT_ indices, parameters)                                \
    WEFT_MEASURE_##sort(k, parameters)                                                             \
    WEFT_DEFINE_LAUNCH_(k, sort, indices, WEFT_COUNT_ indices, parameters, __VA_ARGS__)

/* An early constructor lists the text, since a file may have any number of these. */
#define WEFT_DEFINE_COMMON_(order, ...)                                                            \
    WEFT_AS_C_(__VA_ARGS__)                                                                        \
    __attribute__((constructor(101))) static void WEFT_JOIN_(weft_list_common_, order)(void)       \
    {                                                                                              \
        static weft_common_ weft_self_ = {#__VA_ARGS__, order, NULL};                              \
        weft_self_.next = weft_file_common_;                                                       \
        weft_file_common_ = &weft_self_;                                                           \
    }

/* clang-format on */

WEFT_UNUSED_ static weft_common_ *weft_file_common_;

#endif
