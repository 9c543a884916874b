/* Teams on the CPU, and the expansion of a team's loops. Not for direct use.
 *
 * A GPU gets the expanded text, and has its own definition of each name here that is not a macro.
 * On the CPU a team is one thread and these names are constants, which leaves plain loops for the
 * compiler to vectorise. */
#ifndef WEFT_DETAIL_TEAM_H
#define WEFT_DETAIL_TEAM_H

#include <weft/detail/compiler.h>

/* clang-format off */

/* The shape of a team's reduction: the number of partial results in each thread, the number of
 * shuffle steps within a warp, and the number of warps. */
#define WEFT_TEAM_ROOM_ 16
enum { weft_team_lanes_ = WEFT_TEAM_ROOM_, weft_team_steps_ = 0, weft_team_warps_ = 1 };

WEFT_INLINE_ int weft_team_rank_(void) { return 0; }
WEFT_INLINE_ int weft_team_size_(void) { return 1; }
WEFT_INLINE_ int weft_team_barrier_(void) { return 0; }

/* The team arranged as a grid, for rows with this many columns: the grid's width and height, and
 * this thread's row and column. */
WEFT_INLINE_ int weft_team_width_(WEFT_UNUSED_ int64_t columns) { return 1; }
WEFT_INLINE_ int weft_team_height_(WEFT_UNUSED_ int64_t width) { return 1; }
WEFT_INLINE_ int weft_team_row_(WEFT_UNUSED_ int64_t width) { return 0; }
WEFT_INLINE_ int weft_team_column_(WEFT_UNUSED_ int64_t width) { return 0; }

/* In order: exchanges a value with another thread of the warp; makes the warp's value visible to
 * the whole team; and reads the value that a warp has published. */
WEFT_INLINE_ void weft_team_shuffle_(WEFT_UNUSED_ void *value, WEFT_UNUSED_ int step) {}
WEFT_INLINE_ void weft_team_publish_(WEFT_UNUSED_ void *value) {}
WEFT_INLINE_ void weft_team_fetch_(WEFT_UNUSED_ void *value, WEFT_UNUSED_ int warp) {}

/* Gives the index. The bounds tell the kernel compiler which values a team's reduction goes over. */
WEFT_INLINE_ int64_t weft_team_index_(int64_t index, WEFT_UNUSED_ int64_t lo, WEFT_UNUSED_ int64_t hi)
{
    return index;
}

#define WEFT_BETWEEN_BARRIERS_                                                                     \
    for (int weft_done_ = weft_team_barrier_(); !weft_done_; weft_done_ = !weft_team_barrier_())

#define WEFT_TEAM_GRID_(i, i_lo, i_hi, j, j_lo, j_hi)                                              \
    for (int64_t weft_width_ = weft_team_width_((j_hi) - (j_lo)), weft_rows_end_ = (i_hi),         \
                 i = (i_lo) + weft_team_row_(weft_width_);                                         \
         i < weft_rows_end_; i += weft_team_height_(weft_width_))                                  \
        for (int64_t j = (j_lo) + weft_team_column_(weft_width_), weft_end_ = (j_hi);              \
             j < weft_end_; j += weft_width_)

#define WEFT_TEAM_STEP_(T, combine, i, lane, value)                                                \
    {                                                                                              \
        WEFT_UNUSED_ const int64_t i = weft_team_index_(                                           \
            weft_next_ + (int64_t)(lane) * weft_team_size_(), weft_lo_, weft_hi_);                 \
        const T weft_value_ = value;                                                               \
        weft_parts_[lane] = combine(weft_parts_[lane], weft_value_);                               \
    }

#define WEFT_TEAM_REDUCE_(T, result, identity, combine, i, lo, hi, value)                          \
    T result;                                                                                      \
    do {                                                                                           \
        const int64_t weft_stride_ = (int64_t)weft_team_lanes_ * weft_team_size_();                \
        const int64_t weft_lo_ = (lo), weft_hi_ = (hi);                                            \
        const int64_t weft_last_run_ = weft_hi_ - weft_stride_ + weft_team_size_();                \
        int64_t weft_next_ = weft_lo_ + weft_team_rank_();                                         \
        T weft_parts_[WEFT_TEAM_ROOM_];                                                            \
        for (int weft_k_ = 0; weft_k_ < weft_team_lanes_; weft_k_++)                               \
            weft_parts_[weft_k_] = identity;                                                       \
        weft_team_barrier_();                                                                      \
        for (; weft_next_ < weft_last_run_; weft_next_ += weft_stride_)                            \
            for (int weft_k_ = 0; weft_k_ < weft_team_lanes_; weft_k_++)                           \
                WEFT_TEAM_STEP_(T, combine, i, weft_k_, value)                                     \
        for (; weft_next_ < weft_hi_; weft_next_ += weft_team_size_())                             \
            WEFT_TEAM_STEP_(T, combine, i, 0, value)                                               \
        for (int weft_half_ = weft_team_lanes_ / 2; weft_half_; weft_half_ /= 2)                   \
            for (int weft_k_ = 0; weft_k_ < weft_half_; weft_k_++)                                 \
                weft_parts_[weft_k_] = combine(weft_parts_[weft_k_], weft_parts_[weft_k_ + weft_half_]); \
        T weft_own_ = weft_parts_[0];                                                              \
        for (int weft_k_ = 0; weft_k_ < weft_team_steps_; weft_k_++) {                             \
            T weft_other_ = weft_own_;                                                             \
            weft_team_shuffle_(&weft_other_, weft_k_);                                             \
            weft_own_ = combine(weft_own_, weft_other_);                                           \
        }                                                                                          \
        weft_team_publish_(&weft_own_);                                                            \
        result = identity;                                                                         \
        for (int weft_k_ = 0; weft_k_ < weft_team_warps_; weft_k_++) {                             \
            weft_team_fetch_(&weft_own_, weft_k_);                                                 \
            result = combine(result, weft_own_);                                                   \
        }                                                                                          \
    } while (0)

/* clang-format on */

#endif
