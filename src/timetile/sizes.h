/* The cost model of time tiling. It chooses the size of the tiles, and says whether they pay. */
#ifndef WF_TIMETILE_SIZES_H
#define WF_TIMETILE_SIZES_H

#include "timetile/skew.h"
#include "util/options.h"

enum { WF_CACHE_LEVELS = 3 };

/* The caches of the CPU's workers. */
typedef struct {
    int64_t threads;
    /* The bytes of each level that one worker should keep in use, or 0 to leave the level out. */
    int64_t room[WF_CACHE_LEVELS];
    bool is_given;       /* the option cache_block has set the only level */
    int64_t least_bytes; /* a launch with less data than this starts no time tiling */
} wf_caches;

wf_caches wf_caches_find(const wf_options *options);

/* What the cost model needs to know of the stages, besides their skew. */
typedef struct {
    double total_bytes;    /* the sum of what each stage accesses */
    double distinct_bytes; /* the same, with each element counted once */
    int64_t scale;         /* positions for each iteration of the first stage */
    int64_t halo;          /* the most positions on axis 0 that an iteration reads around its own */
    int32_t contiguous_axis; /* the axis of the first stage's last index, or WF_NO_INDEX */
} wf_tiled_data;

/* Sets the skew's `step` and `bands`. Returns the time that the stages are then expected to take,
 * as a fraction of their time one by one. It is 1 if no size is worthwhile. */
double wf_choose_tile_sizes(wf_skew *skew, const wf_tiled_data *data, const wf_caches *caches);

#endif
