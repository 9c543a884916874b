/* Tiles are tried in a size for each level of the cache. Data that a tile uses again comes from
 * that level, and all other data comes from the first level that can hold the whole problem. */
#include "timetile/sizes.h"

#include <math.h>
#include <unistd.h>

/* Bytes, if the system does not say. */
enum { USUAL_LEVEL_1 = 32 << 10, USUAL_LEVEL_2 = 512 << 10 };

/* A virtual machine may report the level 3 cache of a whole socket, which it shares with others. */
enum { LARGEST_LEVEL_3_SHARE = 4 << 20 };

/* The time for a byte from each level and then from memory, and for the arithmetic on that byte. */
static const double byte_times[WF_CACHE_LEVELS + 1] = {0.1, 0.2, 0.4, 1};
#define ARITHMETIC_TIME 0.5

/* The time to start one stage on one tile, in the same unit. */
#define VISIT_TIME 500.0

/* The model is rough, so a smaller gain than this may well be a loss. */
#define WORTHWHILE 0.95

/* With this many rows for each row of its borders, a band is efficient. */
enum { GOOD_HEIGHT = 32, BANDS_PER_WORKER = 4 };

/* In iterations. A processor needs a while to start prefetching each row, so short rows are slow to
 * load. The second number is that while. */
enum { SHORTEST_ROW = 1024, ROW_START = 512 };

static int64_t size_or(int name, int64_t usual)
{
    const long size = sysconf(name);
    return size > 0 ? size : usual;
}

wf_caches wf_caches_find(const wf_options *options)
{
    wf_caches caches = {.threads = options->threads, .is_given = options->cache_block != 0};
    if (caches.is_given) {
        caches.room[1] = wf_min(options->cache_block, INT32_MAX);
    } else {
        caches.room[0] = size_or(_SC_LEVEL1_DCACHE_SIZE, USUAL_LEVEL_1) / 2;
        caches.room[1] = size_or(_SC_LEVEL2_CACHE_SIZE, USUAL_LEVEL_2) / 2;
        const int64_t share =
            wf_min(size_or(_SC_LEVEL3_CACHE_SIZE, 0) / caches.threads / 2, LARGEST_LEVEL_3_SHARE);
        caches.room[2] = share > 2 * caches.room[1] ? share : 0;
    }
    caches.least_bytes = (caches.is_given ? 1 : 2) * caches.room[1] * caches.threads;
    return caches;
}

/* The numbers of this file count iterations of the first stage, and not positions. */
typedef struct {
    const wf_skew *skew;
    const wf_tiled_data *data;
    double extent[WF_MAX_AXES], lag[WF_MAX_AXES];
} problem;

typedef struct {
    double step[WF_MAX_AXES]; /* 0 on an axis that is not tiled */
    double loads;             /* how often each element has to be brought into the cache */
    double tiles;
} tile_shape;

/* A worker has the rows of one tile in use, and also the rows by which the stages lag. Returns
 * false if those do not fit. */
static bool fit_tiles(const problem *p, double cache, tile_shape *shape)
{
    const int32_t last = p->skew->hull.rank - 1;
    double volume = 1;
    for (int32_t axis = 0; axis <= last; axis++)
        volume *= p->extent[axis];
    const double room = volume * cache / p->data->distinct_bytes;
    const double kept = p->lag[0] + (double)p->data->halo / (double)p->data->scale;
    /* With one axis, a row may be a single iteration, which is far too little for a visit. */
    const double least_height = last ? 2 : fmax(fmin(SHORTEST_ROW, room / 4), 2);

    double across = room / (kept + least_height);
    double plane = 1;
    *shape = (tile_shape){.loads = 1, .tiles = 1};
    for (int32_t axis = last; axis > 0; axis--) {
        const double least = axis == p->data->contiguous_axis ? fmin(SHORTEST_ROW, room / 4) : 1;
        const double widest = fmax(fmax(across, least), p->lag[axis] + 1);
        const double count = round(p->extent[axis] / widest);
        const double width =
            count > 1 ? ceil((p->extent[axis] + p->lag[axis]) / count) : p->extent[axis];
        if (count > 1) {
            shape->step[axis] = width;
            shape->loads *=
                1 + (2 * p->lag[axis] + (axis == p->data->contiguous_axis ? ROW_START : 0)) / width;
            shape->tiles *= count;
        }
        across /= width;
        plane *= width;
    }
    shape->step[0] = floor(fmax(fmin(room / plane, p->extent[0]) - kept, least_height));
    shape->tiles *= p->extent[0] / shape->step[0];
    return plane * (kept + shape->step[0]) <= 2 * room;
}

static int64_t choose_bands(const wf_skew *skew, int64_t scale, int64_t threads)
{
    const int64_t good =
        wf_box_extent(&skew->hull, 0) / (GOOD_HEIGHT * wf_max(skew->lag[0] + skew->lead, scale));
    return threads * wf_clamp(good / threads, 1, threads > 1 ? BANDS_PER_WORKER : 1);
}

/* The first level that holds all the data, or else WF_CACHE_LEVELS. */
static int32_t home_level(const wf_caches *caches, double bytes)
{
    int32_t level = 0;
    while (level < WF_CACHE_LEVELS && bytes >= (double)(2 * caches->room[level] * caches->threads))
        level++;
    return level;
}

double wf_choose_tile_sizes(wf_skew *skew, const wf_tiled_data *data, const wf_caches *caches)
{
    problem p = {skew, data, {0}, {0}};
    for (int32_t axis = 0; axis < skew->hull.rank; axis++) {
        p.extent[axis] = ceil((double)wf_box_extent(&skew->hull, axis) / (double)data->scale);
        p.lag[axis] = ceil((double)skew->lag[axis] / (double)data->scale);
    }
    skew->bands = choose_bands(skew, data->scale, caches->threads);

    /* The borders load their data again. Unless there is one before the first band, one worker
     * has no border, and waits for the others. */
    const double border = (double)(skew->lag[0] + skew->lead) / (double)data->scale / p.extent[0];
    const double borders = (double)(skew->bands - !skew->is_periodic);
    const double idle = skew->is_periodic || skew->bands == 1 || caches->is_given ? 0 : border / 2;

    const int32_t home = home_level(caches, data->distinct_bytes);
    double best = WORTHWHILE;
    for (int32_t level = 0; level < home; level++) {
        tile_shape shape;
        if (!caches->room[level] ||
            !(fit_tiles(&p, (double)caches->room[level], &shape) || caches->is_given))
            continue;
        const double loads = caches->is_given ? 1 : shape.loads * (1 + border * borders);
        const double missed = fmin(loads * data->distinct_bytes / data->total_bytes, 1);
        const double visits = caches->is_given ? 0 : shape.tiles * skew->count;
        const double time = ARITHMETIC_TIME + missed * byte_times[home] +
                            (1 - missed) * byte_times[level] +
                            visits * VISIT_TIME / data->total_bytes;
        const double fraction = time * (1 + idle) / (ARITHMETIC_TIME + byte_times[home]);
        if (fraction >= best)
            continue;
        best = fraction;
        for (int32_t axis = 0; axis < skew->hull.rank; axis++)
            skew->step[axis] = (int64_t)shape.step[axis] * data->scale;
    }
    return best < WORTHWHILE ? best : 1;
}
