/* The expansion of WEFT_KERNEL and WEFT_COMMON. Not for direct use.
 *
 * A kernel expands to a struct of arguments, the body as an inline function, a host loop for each
 * instruction set, a function that evaluates the subscripts, and the function that the user calls.
 * That last function holds the weft_kernel_ that describes all this to the library. Start reading
 * at WEFT_DEFINE_KERNEL_, near the end.
 *
 * Each part of the expansion has one macro for each form of parameter: VALUE_, INPUT_, OUTPUT_,
 * REDUCED_ (a sum, minimum or maximum), COMBINED_ (a WEFT_REDUCE) and SCRATCH_. All take (kernel,
 * role, type, name, subscripts...). The argument `sort` is RANGE_ for a WEFT_KERNEL, and TEAM_ for
 * a WEFT_TEAM_KERNEL. The argument `scope` is LOCAL_, HOST_ or EXTERN_. */
#ifndef WEFT_DETAIL_DEFINE_H
#define WEFT_DETAIL_DEFINE_H

#include <string.h>
#include <weft/detail/c_math.h>
#include <weft/detail/compiler.h>

typedef struct weft_array_use_ {
    const void *base;
    int is_written;
} weft_array_use_;

/* Whether a written array starts at the same address as another array. The library refuses any
 * other overlap with what a launch writes, so `restrict` is valid whenever this returns 0. */
WEFT_INLINE_ int weft_are_aliased_(const weft_array_use_ *arrays, size_t count)
{
    for (size_t a = 0; a < count; a++)
        for (size_t b = 0; arrays[a].is_written && b < count; b++)
            if (a != b && arrays[a].base == arrays[b].base)
                return 1;
    return 0;
}

/* clang-format off */

/* The struct of arguments. */
#define WEFT_MEMBER_VALUE_(k, role, T, x, ...) WEFT_PLAIN_(T) x;
#define WEFT_MEMBER_INPUT_(k, role, T, x, ...) WEFT_ARRAY_ARGUMENT_(WEFT_COUNT_(__VA_ARGS__)) x;
#define WEFT_MEMBER_OUTPUT_ WEFT_MEMBER_INPUT_
#define WEFT_MEMBER_REDUCED_(k, role, T, x, ...) void *x;
#define WEFT_MEMBER_COMBINED_ WEFT_MEMBER_REDUCED_
#define WEFT_MEMBER_SCRATCH_(...)

/* The address of each array is passed beside the struct, so that it can be `restrict`. */
#define WEFT_IF_ARRAY_VALUE_(...)
#define WEFT_IF_ARRAY_INPUT_(part, role, T, x, ...) part(role, x)
#define WEFT_IF_ARRAY_OUTPUT_ WEFT_IF_ARRAY_INPUT_
#define WEFT_IF_ARRAY_REDUCED_(...)
#define WEFT_IF_ARRAY_COMBINED_(...)
#define WEFT_IF_ARRAY_SCRATCH_(...)
#define WEFT_ARRAYS_(part, parameters) WEFT_EACH_(WEFT_IF_ARRAY_, part, parameters)
#define WEFT_BASE_LOCAL_(role, x) void *const weft_base_of_##x = weft_args_->x.base;
#define WEFT_BASE_PARAMETER_(role, x) , void *const weft_base_of_##x
#define WEFT_BASE_RESTRICT_(role, x) , void *__restrict__ const weft_base_of_##x
#define WEFT_BASE_ARGUMENT_(role, x) , weft_base_of_##x
#define WEFT_BASE_LISTED_(role, x) {weft_args_->x.base, (role) != WEFT_ROLE_IN_},

/* The names that the body and the subscripts see. */
#define WEFT_INDEX_(i, after)                                                                      \
    WEFT_UNUSED_ const int64_t i = (after) ? weft_last_[-(after)] : weft_inner_;
#define WEFT_NAME_VALUE_(k, role, T, x, ...) WEFT_DECLARE_VALUE_(T, x, weft_args_->x)
#define WEFT_NAME_INPUT_(k, role, T, x, ...)                                                       \
    WEFT_NAME_OUTPUT_(k, role, WEFT_CONST_(T), x, __VA_ARGS__)
#define WEFT_NAME_OUTPUT_(k, role, T, x, ...)                                                      \
    WEFT_UNUSED_ const int64_t *const weft_extent_##x = weft_args_->x.sizes;                       \
    WEFT_DECLARE_ROWS_(T, x, WEFT_COUNT_(__VA_ARGS__), weft_base_of_##x,                           \
                       weft_extent_##x + WEFT_COUNT_(__VA_ARGS__))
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
#define WEFT_BRACKETED_TEXT_(extent, after) "[" #extent "]"
#define WEFT_SCRATCH_TEAM_(T, x, ...)                                                              \
    WEFT_UNUSED_ const int64_t weft_extent_##x[] = {WEFT_DIMS_(WEFT_LISTED_, __VA_ARGS__)          \
                                                    WEFT_DIMS_(WEFT_LISTED_, __VA_ARGS__)};        \
    WEFT_DECLARE_SCRATCH_(T, x, WEFT_COUNT_(__VA_ARGS__), WEFT_DIMS_(WEFT_BRACKETED_, __VA_ARGS__))
#define WEFT_SCRATCH_RANGE_(T, x, ...) /* form.h refuses any */
#define WEFT_SCRATCH_SIZE_(T, x, ...)                                                              \
    weft_end_ = weft_scratch_end_(weft_end_, __alignof__(T), sizeof(T) WEFT_DIMS_(WEFT_FACTOR_, __VA_ARGS__));
#define WEFT_SCRATCH_TEXT_(T, x, ...) #T ";" #x WEFT_DIMS_(WEFT_BRACKETED_TEXT_, __VA_ARGS__) ";"
#define WEFT_MEASURE_RANGE_(k, parameters)
#define WEFT_MEASURE_TEAM_(k, parameters)                                                          \
    static double weft_scratch_of_##k(const void *weft_packed_)                                    \
    {                                                                                              \
        WEFT_UNUSED_ const struct weft_args_##k *const weft_args_ =                                \
            WEFT_CAST_(const struct weft_args_##k *, weft_packed_);                                \
        double weft_end_ = 0;                                                                      \
        WEFT_ARRAYS_(WEFT_BASE_LOCAL_, parameters)                                                 \
        WEFT_EACH_(WEFT_NAME_, k, parameters)                                                      \
        WEFT_SCRATCHES_(WEFT_SCRATCH_SIZE_, parameters)                                            \
        return weft_end_;                                                                          \
    }
#define WEFT_SCRATCH_FUNCTION_RANGE_(k) NULL
#define WEFT_SCRATCH_FUNCTION_TEAM_(k) weft_scratch_of_##k

/* In a kernel without a team, the team constructs would be right on the CPU and wrong on a GPU.
 * Each construct calls one of these functions, so such a kernel hides them to get a compile error.
 * gcc's message shows the attribute's text, and clang's shows the type's name. */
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

/* Reductions: the body's parameter, and how the loop loads and stores each lane's partial
 * result. */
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
    void *const weft_saved_##x = *weft_partials_++;                                                \
    memcpy(weft_lanes_##x, weft_saved_##x, sizeof weft_lanes_##x);
#define WEFT_LANES_STORE_(T, x) memcpy(weft_saved_##x, weft_lanes_##x, sizeof weft_lanes_##x);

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
#define WEFT_DESCRIBE_(k, role, T, x, rank, is_untracked, start, combine, ...)                     \
    {#x, {WEFT_TYPE_FIELDS_(T)}, role, rank, WEFT_BASIC_OF_(T), is_untracked,                      \
     offsetof(struct weft_args_##k, x), {__VA_ARGS__}, start, combine},
#define WEFT_DESCRIBE_VALUE_(k, role, T, x, is_untracked)                                          \
    WEFT_DESCRIBE_(k, role, T, x, 0, is_untracked, NULL, NULL, "")
#define WEFT_DESCRIBE_INPUT_(k, role, T, x, ...)                                                   \
    WEFT_DESCRIBE_(k, role, T, x, WEFT_COUNT_(__VA_ARGS__), 0, NULL, NULL,                         \
                   WEFT_DIMS_(WEFT_TEXT_, __VA_ARGS__))
#define WEFT_DESCRIBE_OUTPUT_ WEFT_DESCRIBE_INPUT_
#define WEFT_DESCRIBE_REDUCED_(k, role, T, x, ...) WEFT_DESCRIBE_VALUE_(k, role, T, x, 0)
#define WEFT_DESCRIBE_COMBINED_(k, role, T, x, identity, combine)                                  \
    WEFT_DESCRIBE_(k, role, T, x, 0, 0, weft_start_##k##_for_##x, weft_combine_##k##_for_##x,      \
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
        int64_t weft_inner_ WEFT_ARRAYS_(WEFT_BASE_PARAMETER_, parameters)                         \
        WEFT_REDUCTIONS_(WEFT_PARTIAL_PARAMETER_, parameters))                                     \
    {                                                                                              \
        WEFT_DIMS_(WEFT_INDEX_, WEFT_UNPACK_ indices)                                              \
        WEFT_EACH_(WEFT_NAME_, k, parameters)                                                      \
        WEFT_SCRATCHES_(WEFT_SCRATCH_##sort, parameters)                                           \
        WEFT_HIDE_IN_##sort                                                                        \
        { __VA_ARGS__ }                                                                            \
    }

/* The host loop over a box. It never tells the compiler that iterations are independent, as
 * `GCC ivdep` or `omp simd` would. That is false for the body's local arrays, which the lanes of a
 * vector would then share.
 *
 * The arguments are copied, so that the compiler knows that the body's stores do not change
 * them. */
#define WEFT_DEFINE_LOOP_(k, name, target, base_parameter, rank, parameters)                       \
    static WEFT_OPTIMISED_ WEFT_FLATTENED_ target __attribute__((noinline)) void name(             \
        const void *weft_packed_, const weft_box *weft_box_,                                       \
        WEFT_UNUSED_ void *const *weft_partials_ WEFT_ARRAYS_(base_parameter, parameters))         \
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
                for (int64_t weft_lane_ = 0; weft_lane_ < weft_run_; weft_lane_++) {               \
                    WEFT_REDUCTIONS_(WEFT_PARTIAL_LOAD_, parameters)                               \
                    weft_body_##k(&weft_args_, &weft_at_[(rank) - 1], weft_from_ + weft_lane_      \
                                  WEFT_ARRAYS_(WEFT_BASE_ARGUMENT_, parameters)                    \
                                  WEFT_REDUCTIONS_(WEFT_PARTIAL_ARGUMENT_, parameters));           \
                    WEFT_REDUCTIONS_(WEFT_PARTIAL_STORE_, parameters)                              \
                }                                                                                  \
            }                                                                                      \
        } while (weft_next_row_(weft_at_, weft_box_, rank));                                       \
        WEFT_REDUCTIONS_(WEFT_LANES_STORE_, parameters)                                            \
    }

/* A weft_loop_function_ that calls such a loop. `loop` is an expression, and may use weft_uses_. */
#define WEFT_DEFINE_ENTRY_(k, name, loop, parameters)                                              \
    static WEFT_OPTIMISED_ void name(const void *weft_packed_, const weft_box *weft_box_,          \
                                     void *const *weft_partials_)                                  \
    {                                                                                              \
        WEFT_UNUSED_ const struct weft_args_##k *const weft_args_ =                                \
            WEFT_CAST_(const struct weft_args_##k *, weft_packed_);                                \
        WEFT_UNUSED_ const weft_array_use_ weft_uses_[] = {                                        \
            WEFT_ARRAYS_(WEFT_BASE_LISTED_, parameters) {NULL, 0}};                                \
        WEFT_ARRAYS_(WEFT_BASE_LOCAL_, parameters)                                                 \
        (loop)(weft_packed_, weft_box_,                                                            \
               weft_partials_ WEFT_ARRAYS_(WEFT_BASE_ARGUMENT_, parameters));                      \
    }

#define WEFT_DEFINE_PLAIN_LOOP_(k, isa, target, rank, parameters)                                  \
    WEFT_DEFINE_LOOP_(k, weft_plain_##isa##k, target, WEFT_BASE_PARAMETER_, rank, parameters)      \
    WEFT_DEFINE_ENTRY_(k, weft_loop_##isa##k, weft_plain_##isa##k, parameters)

/* Without `restrict`, gcc tests the arrays for overlap at run time, and does not vectorise a loop
 * that needs more than ten tests. A launch with aliased arrays takes a loop without `restrict`. */
#define WEFT_DEFINE_RESTRICT_LOOP_(k, isa, target, rank, parameters)                               \
    WEFT_DEFINE_LOOP_(k, weft_restrict_##isa##k, target, WEFT_BASE_RESTRICT_, rank, parameters)    \
    WEFT_DEFINE_ENTRY_(k, weft_loop_##isa##k,                                                      \
                       weft_are_aliased_(weft_uses_, sizeof weft_uses_ / sizeof *weft_uses_ - 1)   \
                           ? weft_aliased_##k : weft_restrict_##isa##k,                            \
                       parameters)

#define WEFT_DEFINE_REACH_(k, indices, rank, parameters)                                           \
    static void weft_reach_of_##k(const void *weft_packed_, const int64_t *weft_at_,               \
                                  WEFT_UNUSED_ weft_reach_ *weft_out_)                             \
    {                                                                                              \
        WEFT_UNUSED_ const struct weft_args_##k *const weft_args_ =                                \
            WEFT_CAST_(const struct weft_args_##k *, weft_packed_);                                \
        const int64_t *const weft_last_ = &weft_at_[(rank) - 1];                                   \
        const int64_t weft_inner_ = *weft_last_;                                                   \
        WEFT_ARRAYS_(WEFT_BASE_LOCAL_, parameters)                                                 \
        WEFT_DIMS_(WEFT_INDEX_, WEFT_UNPACK_ indices)                                              \
        WEFT_EACH_(WEFT_NAME_, k, parameters)                                                      \
        WEFT_EACH_(WEFT_REACH_, k, parameters)                                                     \
    }

#define WEFT_SIGNATURE_(k, parameters)                                                             \
    weft_event k(weft_queue *weft_queue_, weft_box weft_range_ WEFT_EACH_(WEFT_TAKE_, k, parameters))

#define WEFT_LINKAGE_LOCAL_ WEFT_UNUSED_ static inline
#define WEFT_LINKAGE_HOST_ WEFT_LINKAGE_LOCAL_
#define WEFT_LINKAGE_EXTERN_ WEFT_API
#define WEFT_FLAGS_LOCAL_ 0
#define WEFT_FLAGS_HOST_ WEFT_HOST_ONLY_
#define WEFT_FLAGS_EXTERN_ 0
#define WEFT_FLAGS_OF_COMPILER_                                                                    \
    (WEFT_LANGUAGE_ | WEFT_SIGN_OF_CHAR_ | WEFT_ORDER_OF_ARGUMENTS_ | WEFT_ERRNO_ | WEFT_ROUNDING_)

#define WEFT_DEFINE_LAUNCH_(k, sort, scope, indices, rank, parameters, ...)                        \
    WEFT_LINKAGE_##scope WEFT_SIGNATURE_(k, parameters)                                            \
    {                                                                                              \
        __extension__ static const weft_parameter_ weft_parameters_[] = {                          \
            WEFT_EACH_(WEFT_DESCRIBE_, k, parameters)};                                            \
        static void *weft_state_;                                                                  \
        __extension__ static const weft_kernel_ weft_self_ = {                                     \
            #k, #__VA_ARGS__,                                                                      \
            {WEFT_DIMS_(WEFT_TEXT_, WEFT_UNPACK_ indices)}, rank,                                  \
            sizeof weft_parameters_ / sizeof *weft_parameters_,                                    \
            weft_parameters_, sizeof(struct weft_args_##k), __alignof__(struct weft_args_##k),     \
            &weft_file_common_, weft_reach_of_##k,                                                 \
            {weft_loop_base_##k, weft_loop_avx2_##k, weft_loop_avx512_##k}, &weft_state_,          \
            WEFT_SCRATCH_FUNCTION_##sort(k), "" WEFT_SCRATCHES_(WEFT_SCRATCH_TEXT_, parameters),   \
            __FILE__, __LINE__, WEFT_FLAGS_##scope | WEFT_FLAGS_OF_COMPILER_};                     \
        struct {                                                                                   \
            struct weft_args_##k weft_own_;                                                        \
            int64_t weft_room_[WEFT_DERIVED_ROOM_(rank, WEFT_COUNT_ parameters)];                  \
        } weft_args_;                                                                              \
        weft_buffer weft_buffers_[WEFT_COUNT_ parameters];                                         \
        int weft_count_ = 0;                                                                       \
        WEFT_EACH_(WEFT_PASS_, k, parameters)                                                      \
        return weft_launch_kernel(weft_queue_, &weft_self_, &weft_range_, &weft_args_,             \
                                  weft_count_ ? weft_buffers_ : NULL);                             \
    }

#define WEFT_DEFINE_KERNEL_(k, sort, scope, indices, parameters, ...)                              \
    struct weft_args_##k { WEFT_EACH_(WEFT_MEMBER_, k, parameters) };                              \
    WEFT_AS_C_(WEFT_EACH_(WEFT_COMBINER_, k, parameters)                                           \
               WEFT_DEFINE_BODY_(k, sort, indices, parameters, __VA_ARGS__))                       \
    WEFT_DEFINE_LOOP_(k, weft_aliased_##k, WEFT_AVX2_, WEFT_BASE_PARAMETER_, WEFT_COUNT_ indices,  \
                      parameters)                                                                  \
    WEFT_BASE_LOOP_(k, base_, WEFT_BASE_TARGET_, WEFT_COUNT_ indices, parameters)                  \
    WEFT_DEFINE_RESTRICT_LOOP_(k, avx2_, WEFT_AVX2_, WEFT_COUNT_ indices, parameters)              \
    WEFT_DEFINE_RESTRICT_LOOP_(k, avx512_, WEFT_AVX512_, WEFT_COUNT_ indices, parameters)          \
    WEFT_DEFINE_REACH_(k, indices, WEFT_COUNT_ indices, parameters)                                \
    WEFT_MEASURE_##sort(k, parameters)                                                             \
    WEFT_DEFINE_LAUNCH_(k, sort, scope, indices, WEFT_COUNT_ indices, parameters, __VA_ARGS__)

/* A file may have any number of WEFT_COMMON blocks, so each adds its text to the file's list in a
 * constructor. The priority makes that run before the program's own constructors. */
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
