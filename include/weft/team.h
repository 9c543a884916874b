/* Team kernels: several threads work on each index together. doc/teams.md has the full rules. */
#ifndef WEFT_TEAM_H
#define WEFT_TEAM_H

#include <weft/detail/team.h>
#include <weft/kernel.h>

/* As WEFT_KERNEL, but the range is a league, and each index of it is run by a team. Subscripts say
 * what one team touches. Every thread of the team runs the body, so outside the loops below it may
 * only read, and write its own variables. On the CPU a team is one thread. */
#define WEFT_TEAM_KERNEL(name, indices, parameters, ...)                                           \
    WEFT_CHECK_KERNEL_(name, TEAM_, indices, parameters, __VA_ARGS__)

/* A parameter with no argument: an array that the team shares, with undefined contents. Its 1 to 6
 * extents may use values and WEFT_EXTENT. Together they take at most WEFT_MAX_SCRATCH bytes, which
 * is 48 KiB. */
#define WEFT_SCRATCH(T, name, ...) (SCRATCH_, ~, T, name, __VA_ARGS__)

/* The following are only for team kernels. The whole team must reach each, and they do not nest. */

#define WEFT_TEAM_BARRIER() weft_team_barrier_()

/* Loops whose iterations are shared among the team, with a barrier before and after, except for the
 * last. Leave them only by `continue` or at their end. */
#define WEFT_TEAM_FOR(i, lo, hi) WEFT_BETWEEN_BARRIERS_ WEFT_TEAM_FOR_NOWAIT(i, lo, hi)
#define WEFT_TEAM_FOR_2D(i, i_lo, i_hi, j, j_lo, j_hi)                                             \
    WEFT_BETWEEN_BARRIERS_ WEFT_TEAM_GRID_(i, i_lo, i_hi, j, j_lo, j_hi)
#define WEFT_TEAM_FOR_NOWAIT(i, lo, hi)                                                            \
    for (int64_t i = (lo) + weft_team_rank_(), weft_end_ = (hi); i < weft_end_;                    \
         i += weft_team_size_())

/* The statement that follows is run by one thread, between barriers. */
#define WEFT_TEAM_SINGLE WEFT_TEAM_FOR(weft_single_, 0, 1)

/* These declare `T result`, which for every thread is the reduction of `value` over i in [lo, hi).
 * `identity` and `combine` are as for WEFT_REDUCE. */
#define WEFT_TEAM_REDUCE(T, result, identity, combine, i, lo, hi, value)                           \
    WEFT_TEAM_REDUCE_(T, result, identity, combine, i, lo, hi, value)
#define WEFT_TEAM_SUM(T, result, i, lo, hi, value)                                                 \
    WEFT_TEAM_REDUCE_(T, result, 0, WEFT_PLUS_, i, lo, hi, value)
#define WEFT_TEAM_MIN(T, result, i, lo, hi, value)                                                 \
    WEFT_TEAM_REDUCE_(T, result, WEFT_MOST_(T), WEFT_LESSER_, i, lo, hi, value)
#define WEFT_TEAM_MAX(T, result, i, lo, hi, value)                                                 \
    WEFT_TEAM_REDUCE_(T, result, WEFT_LEAST_(T), WEFT_GREATER_, i, lo, hi, value)

#endif
