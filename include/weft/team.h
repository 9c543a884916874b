/* Team kernels: several threads work on each index together. doc/teams.md has the full rules. */
#ifndef WEFT_TEAM_H
#define WEFT_TEAM_H

#include <weft/detail/team.h>
#include <weft/kernel.h>

/* Like WEFT_KERNEL, but each index of the range (the league) is run by a team of threads.
 * Subscripts say what one team touches. Every thread of the team runs the body. So outside the
 * loops below, the body may read anything but write only its own variables. On the CPU a team is
 * one thread. */
#define WEFT_TEAM_KERNEL(name, indices, parameters, ...)                                           \
    WEFT_NO_PRAGMA_ WEFT_CHECK_KERNEL_(name, TEAM_, LOCAL_, indices, parameters, __VA_ARGS__)

/* A team kernel that runs only on the CPU: see WEFT_HOST_KERNEL. */
#define WEFT_HOST_TEAM_KERNEL(name, indices, parameters, ...)                                      \
    WEFT_NO_PRAGMA_ WEFT_CHECK_KERNEL_(name, TEAM_, HOST_, indices, parameters, __VA_ARGS__)

/* A team kernel that other files can call: see WEFT_DECLARE_KERNEL. */
#define WEFT_EXTERN_TEAM_KERNEL(name, indices, parameters, ...)                                    \
    WEFT_NO_PRAGMA_ WEFT_CHECK_KERNEL_(name, TEAM_, EXTERN_, indices, parameters, __VA_ARGS__)

/* A parameter that takes no argument: an array that the team shares, with undefined initial
 * contents. Its 1 to 6 extents may use value parameters and WEFT_EXTENT. All scratch arrays
 * together may take at most WEFT_MAX_SCRATCH bytes, which is 48 KiB. */
#define WEFT_SCRATCH(T, name, ...) (SCRATCH_, ~, T, name, __VA_ARGS__)

/* The following constructs are only for team kernels. Every thread of the team must reach each of
 * them, and they must not be nested. */

#define WEFT_TEAM_BARRIER() weft_team_barrier_()

/* Loops whose iterations are shared among the team. Each has a barrier before and after it, except
 * for WEFT_TEAM_FOR_NOWAIT. Leave an iteration only by `continue` or by reaching its end. */
#define WEFT_TEAM_FOR(i, lo, hi) WEFT_BETWEEN_BARRIERS_ WEFT_TEAM_FOR_NOWAIT(i, lo, hi)
#define WEFT_TEAM_FOR_2D(i, i_lo, i_hi, j, j_lo, j_hi)                                             \
    WEFT_BETWEEN_BARRIERS_ WEFT_TEAM_GRID_(i, i_lo, i_hi, j, j_lo, j_hi)
#define WEFT_TEAM_FOR_NOWAIT(i, lo, hi)                                                            \
    for (int64_t i = (lo) + weft_team_rank_(), weft_end_ = (hi); i < weft_end_;                    \
         i += weft_team_size_())

/* The statement that follows is run by one thread, between barriers. */
#define WEFT_TEAM_SINGLE WEFT_TEAM_FOR(weft_single_, 0, 1)

/* These declare `T result`, and set it in every thread to the reduction of `value` over i in [lo,
 * hi). `identity` and `combine` are as for WEFT_REDUCE. */
#define WEFT_TEAM_REDUCE(T, result, identity, combine, i, lo, hi, value)                           \
    WEFT_TEAM_REDUCE_(T, result, identity, combine, i, lo, hi, value)
#define WEFT_TEAM_SUM(T, result, i, lo, hi, value)                                                 \
    WEFT_TEAM_REDUCE_(T, result, 0, WEFT_PLUS_, i, lo, hi, value)
#define WEFT_TEAM_MIN(T, result, i, lo, hi, value)                                                 \
    WEFT_TEAM_REDUCE_(T, result, WEFT_MOST_(T), WEFT_LESSER_, i, lo, hi, value)
#define WEFT_TEAM_MAX(T, result, i, lo, hi, value)                                                 \
    WEFT_TEAM_REDUCE_(T, result, WEFT_LEAST_(T), WEFT_GREATER_, i, lo, hi, value)

/* These scan `value` over i in [lo, hi), and assign the result for each i to `target`, such as
 * offsets[i]. They declare `T total` as a reduction does. `combine` need not be commutative. */
#define WEFT_TEAM_INCLUSIVE_SCAN(T, total, identity, combine, i, lo, hi, value, target)            \
    WEFT_TEAM_SCAN_(T, total, identity, combine, i, lo, hi, value, target, 1)
#define WEFT_TEAM_EXCLUSIVE_SCAN(T, total, identity, combine, i, lo, hi, value, target)            \
    WEFT_TEAM_SCAN_(T, total, identity, combine, i, lo, hi, value, target, 0)
#define WEFT_TEAM_INCLUSIVE_SUM(T, total, i, lo, hi, value, target)                                \
    WEFT_TEAM_SCAN_(T, total, 0, WEFT_PLUS_, i, lo, hi, value, target, 1)
#define WEFT_TEAM_EXCLUSIVE_SUM(T, total, i, lo, hi, value, target)                                \
    WEFT_TEAM_SCAN_(T, total, 0, WEFT_PLUS_, i, lo, hi, value, target, 0)

/* A loop whose iterations are shared among the team's warps, between barriers. All the lanes of one
 * warp run an iteration together. The constructs that follow are only for the body of such a loop,
 * where they are to the warp what those above are to the team. None shows how many lanes there
 * are. */
#define WEFT_WARP_FOR(i, lo, hi) WEFT_BETWEEN_BARRIERS_ WEFT_WARP_LOOP_(i, lo, hi)

#define WEFT_LANE_FOR(i, lo, hi) WEFT_BETWEEN_LANE_BARRIERS_ WEFT_LANE_LOOP_(i, lo, hi)
#define WEFT_LANE_SINGLE WEFT_LANE_FOR(weft_single_, 0, 1)

/* One lane evaluates `value`, and every lane gets it as `T result`. */
#define WEFT_LANE_BROADCAST(T, result, value) WEFT_LANE_BROADCAST_(T, result, value)

#define WEFT_LANE_REDUCE(T, result, identity, combine, i, lo, hi, value)                           \
    WEFT_LANE_REDUCE_(T, result, identity, combine, i, lo, hi, value)
#define WEFT_LANE_SUM(T, result, i, lo, hi, value)                                                 \
    WEFT_LANE_REDUCE_(T, result, 0, WEFT_PLUS_, i, lo, hi, value)
#define WEFT_LANE_MIN(T, result, i, lo, hi, value)                                                 \
    WEFT_LANE_REDUCE_(T, result, WEFT_MOST_(T), WEFT_LESSER_, i, lo, hi, value)
#define WEFT_LANE_MAX(T, result, i, lo, hi, value)                                                 \
    WEFT_LANE_REDUCE_(T, result, WEFT_LEAST_(T), WEFT_GREATER_, i, lo, hi, value)
#define WEFT_LANE_ANY(result, i, lo, hi, condition)                                                \
    WEFT_LANE_REDUCE_(int, result, 0, WEFT_BITS_OF_EITHER_, i, lo, hi, !!(condition))
#define WEFT_LANE_ALL(result, i, lo, hi, condition)                                                \
    WEFT_LANE_REDUCE_(int, result, 1, WEFT_BITS_OF_BOTH_, i, lo, hi, !!(condition))

#define WEFT_LANE_INCLUSIVE_SCAN(T, total, identity, combine, i, lo, hi, value, target)            \
    WEFT_LANE_SCAN_(T, total, identity, combine, i, lo, hi, value, target, 1)
#define WEFT_LANE_EXCLUSIVE_SCAN(T, total, identity, combine, i, lo, hi, value, target)            \
    WEFT_LANE_SCAN_(T, total, identity, combine, i, lo, hi, value, target, 0)
#define WEFT_LANE_INCLUSIVE_SUM(T, total, i, lo, hi, value, target)                                \
    WEFT_LANE_SCAN_(T, total, 0, WEFT_PLUS_, i, lo, hi, value, target, 1)
#define WEFT_LANE_EXCLUSIVE_SUM(T, total, i, lo, hi, value, target)                                \
    WEFT_LANE_SCAN_(T, total, 0, WEFT_PLUS_, i, lo, hi, value, target, 0)

#endif
