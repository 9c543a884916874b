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
WEFT_INLINE_ int weft_team_lane_barrier_(void) { return 0; }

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

/* Scans one value from each lane, by exchanges as in a reduction. weft_before_ becomes the
 * combination of the lanes below this one, and weft_warp_total_ that of the whole warp. */
#define WEFT_SCAN_LANES_(T, identity, combine, lane)                                               \
    T weft_before_ = identity;                                                                     \
    T weft_warp_total_ = weft_own_;                                                                       \
    for (int weft_k_ = 0; weft_k_ < weft_team_steps_; weft_k_++) {                                 \
        T weft_other_ = weft_warp_total_;                                                                 \
        weft_team_shuffle_(&weft_other_, weft_k_);                                                 \
        if ((lane) >> weft_k_ & 1) {                                                               \
            weft_before_ = combine(weft_other_, weft_before_);                                     \
            weft_warp_total_ = combine(weft_other_, weft_warp_total_);                                           \
        } else {                                                                                   \
            weft_warp_total_ = combine(weft_warp_total_, weft_other_);                                           \
        }                                                                                          \
    }

/* Every thread goes through the same rounds, so that all take part in the exchanges. `join` moves
 * the warp's values into `total`, and leaves in weft_start_ what comes before this warp. */
#define WEFT_SCAN_ROUNDS_(T, total, identity, combine, i, lo, hi, value, target, is_inclusive, place, size, join) \
    for (int64_t i = (lo) + place, weft_stop_ = (hi); i - place < weft_stop_; i += size) {         \
        T weft_own_ = identity;                                                                    \
        if (i < weft_stop_)                                                                        \
            weft_own_ = value;                                                                     \
        WEFT_SCAN_LANES_(T, identity, combine, place)                                              \
        T weft_start_ = total;                                                                     \
        join(combine, total)                                                                       \
        if (weft_team_steps_ > 0)                                                                  \
            weft_start_ = combine(weft_start_, weft_before_);                                      \
        if (is_inclusive)                                                                          \
            weft_start_ = combine(weft_start_, weft_own_);                                         \
        if (i < weft_stop_)                                                                        \
            target = weft_start_;                                                                  \
    }

#define WEFT_JOIN_WARPS_(combine, total)                                                           \
    weft_team_barrier_();                                                                          \
    weft_team_publish_(&weft_warp_total_);                                                                \
    for (int weft_k_ = 0; weft_k_ < weft_team_warps_; weft_k_++) {                                 \
        if (weft_k_ == weft_team_rank_() >> weft_team_steps_)                                      \
            weft_start_ = total;                                                                   \
        weft_team_fetch_(&weft_warp_total_, weft_k_);                                                     \
        total = combine(total, weft_warp_total_);                                                         \
    }
#define WEFT_JOIN_ONE_WARP_(combine, total) total = combine(total, weft_warp_total_);

#define WEFT_TEAM_SCAN_(T, total, identity, combine, i, lo, hi, value, target, is_inclusive)       \
    T total = identity;                                                                            \
    weft_team_barrier_();                                                                          \
    WEFT_SCAN_ROUNDS_(T, total, identity, combine, i, lo, hi, value, target, is_inclusive,         \
                      weft_team_rank_(), weft_team_size_(), WEFT_JOIN_WARPS_)                      \
    weft_team_barrier_()

/* The warps are the rows of the team's grid, and a lane is a column. The constructs for lanes use a
 * variable of the warps' loop, so that they do not compile outside one. */
#define WEFT_LANE_COUNT_ weft_this_needs_a_WEFT_WARP_FOR_
#define WEFT_LANE_ weft_team_column_(WEFT_LANE_COUNT_)

#define WEFT_WARP_LOOP_(i, lo, hi)                                                                 \
    for (int64_t WEFT_LANE_COUNT_ = weft_team_width_(32), weft_rows_end_ = (hi),                   \
                 i = (lo) + weft_team_row_(WEFT_LANE_COUNT_);                                      \
         i < weft_rows_end_; i += weft_team_height_(WEFT_LANE_COUNT_))

#define WEFT_LANE_LOOP_(i, lo, hi)                                                                 \
    for (int64_t i = (lo) + WEFT_LANE_, weft_end_ = (hi); i < weft_end_; i += WEFT_LANE_COUNT_)

#define WEFT_BETWEEN_LANE_BARRIERS_                                                                \
    for (int weft_met_ = weft_team_lane_barrier_(); !weft_met_; weft_met_ = !weft_team_lane_barrier_())

#define WEFT_LANE_BROADCAST_(T, result, value)                                                     \
    T result;                                                                                      \
    memset((void *)&result, 0, sizeof result);                                                     \
    WEFT_BETWEEN_LANE_BARRIERS_ WEFT_LANE_LOOP_(weft_single_, 0, 1)                                \
        result = value;                                                                            \
    for (int weft_k_ = 0; weft_k_ < weft_team_steps_; weft_k_++) {                                 \
        T weft_other_ = result;                                                                    \
        weft_team_shuffle_(&weft_other_, weft_k_);                                                 \
        if (WEFT_LANE_ >> weft_k_ & 1)                                                             \
            result = weft_other_;                                                                  \
    }                                                                                              \
    (void)0

#define WEFT_LANE_REDUCE_(T, result, identity, combine, i, lo, hi, value)                          \
    T result = identity;                                                                           \
    WEFT_BETWEEN_LANE_BARRIERS_ WEFT_LANE_LOOP_(i, lo, hi) {                                       \
        const T weft_value_ = value;                                                               \
        result = combine(result, weft_value_);                                                     \
    }                                                                                              \
    for (int weft_k_ = 0; weft_k_ < weft_team_steps_; weft_k_++) {                                 \
        T weft_other_ = result;                                                                    \
        weft_team_shuffle_(&weft_other_, weft_k_);                                                 \
        if (WEFT_LANE_ >> weft_k_ & 1)                                                             \
            result = combine(weft_other_, result);                                                 \
        else                                                                                       \
            result = combine(result, weft_other_);                                                 \
    }                                                                                              \
    (void)0

#define WEFT_LANE_SCAN_(T, total, identity, combine, i, lo, hi, value, target, is_inclusive)       \
    T total = identity;                                                                            \
    weft_team_lane_barrier_();                                                                     \
    WEFT_SCAN_ROUNDS_(T, total, identity, combine, i, lo, hi, value, target, is_inclusive,         \
                      WEFT_LANE_, WEFT_LANE_COUNT_, WEFT_JOIN_ONE_WARP_)                           \
    weft_team_lane_barrier_()

/* clang-format on */

#endif
