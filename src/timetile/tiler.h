/* timetile/ finds time tilings: it works out how consecutive launches can take turns on a part of
 * their data, while that part is in the cache. Replays and the backlog of live launches both use
 * it. It runs nothing and takes no lock, and it may call kernel/, region/ and util/.
 *
 * TERMS
 *
 *   stage     One operation of a time tiling: a kernel, a fusion, a fill or a copy.
 *   axis      A direction in which the stages are cut. The axes are long indices of the first
 *             stage.
 *   position  Where an iteration lies along an axis. Iterations that touch the same elements get
 *             nearby positions, even if their stages differ in rank, slices or resolution. So a
 *             point source has one position on each axis, and the kernel for a wall has one
 *             position across the wall.
 *   lag       How many positions a stage keeps behind the first stage, so that all that it depends
 *             on has run. The lead is the same for the dependences that lie behind it.
 *   skew      The positions and lags of all stages, with the size of the tiles: see skew.h.
 *
 * A tiler takes the stages one at a time. For each, accesses.c lists what it touches, placement.c
 * gives it positions, lags.c finds its lags, and sizes.c estimates the gain if it were the last.
 *
 * INVARIANTS
 *
 * 1. If two iterations of different stages touch one element and either writes it, the iteration
 *    of the earlier stage runs first. That depends only on the lags. Any positions are correct,
 *    and bad ones only make the lags long.
 * 2. No result depends on whether or how stages were tiled. So the blocks of a reduction run whole,
 *    and a row is cut only at a multiple of the vectors' length.
 * 3. Adding a stage changes no earlier stage. So the first stages of a tiling are a tiling too. */
#ifndef WF_TIMETILE_TILER_H
#define WF_TIMETILE_TILER_H

#include "timetile/accesses.h"
#include "timetile/sizes.h"

/* Why a stage is not part of the tiling. */
typedef enum {
    WF_TILED, /* there is no obstacle */
    WF_CANNOT_BE_CUT,
    WF_TOO_MANY_STAGES,
    WF_OTHER_SHAPE,
    WF_READS_A_RESULT, /* this and the next name a buffer */
    WF_REACHES_TOO_FAR,
    WF_NO_GAIN,
} wf_tile_obstacle_kind;

typedef struct {
    wf_tile_obstacle_kind kind;
    uint64_t buffer;
} wf_tile_obstacle;

static inline bool wf_tile_obstacle_has_buffer(const wf_tile_obstacle *obstacle)
{
    return obstacle->kind == WF_READS_A_RESULT || obstacle->kind == WF_REACHES_TOO_FAR;
}

/* A sentence about the stage. If the obstacle has a buffer, that buffer's name completes it. */
const char *wf_tile_obstacle_words(wf_tile_obstacle_kind kind);

/* Two reasons why the tiler is not asked at all. */
#define WF_WHY_FUSE_IS_OFF "the option fuse is 0"
#define WF_WHY_IN_CACHE "the data of one launch fits in the caches"

/* A time loop repeats a few accesses. Those that are alike in all but their stage are listed once,
 * so the work for a new stage does not grow with the number of stages. */
typedef struct {
    uint32_t stage;                 /* the first that has it */
    int64_t lag[WF_MAX_AXES], lead; /* the largest among the stages that have it */
} wf_access_users;

enum { WF_MAX_TILER_ACCESSES = 2 * WF_MAX_PARAMETERS * WF_MAX_ACCESSES_OF_OPERAND };

/* It is too large for a stack. */
typedef struct {
    const wf_caches *caches; /* NULL for a tiling that is streamed through a device */
    wf_skew skew;            /* of all stages so far, without sizes */
    wf_tiled_data data;

    /* The first stages that gain the most, with their sizes. Its count is 0 if none gain. */
    wf_skew best;
    double best_time;

    /* The positions of axis 0 that the first stage's buffers cover. If a copy to ghost cells makes
     * the tiling periodic, these form the ring. */
    struct weft_interval ring;
    double bytes_per_row; /* of the first stage, for each position of axis 0 */

    /* The accesses of the earlier stages are followed by those of the next stage. */
    uint32_t known_count, new_count;
    bool is_full;
    wf_access_users users[WF_MAX_TILER_ACCESSES];
    wf_tiled_access accesses[WF_MAX_TILER_ACCESSES];
    wf_stage stages[WF_MAX_STAGES];
} wf_tiler;

/* Without caches, the tiling is to be streamed. Its only axis is then the first index of all its
 * stages, and it is never periodic. */
void wf_tiler_start(wf_tiler *tiler, const wf_caches *caches);

/* Notes a launch of the next stage. A fusion has several. */
void wf_tiler_note_launch(wf_tiler *tiler, const wf_tiled_launch *launch);

/* Makes a stage of the launches that were noted. `blocks` is the cut of a reduction, or else NULL.
 * After an obstacle the tiler is as it was before those launches, and may be given others. */
wf_tile_obstacle wf_tiler_add_stage(wf_tiler *tiler, const weft_box *range, const wf_cut *blocks);

#endif
