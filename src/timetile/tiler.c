/* Adds stages to a time tiling, counts their data, and keeps the first stages that gain most. */
#include <math.h>
#include <string.h>

#include "timetile/steps.h"

/* A compiler may round differently in a loop's vectors than in its remainder. If a row is cut only
 * at multiples of this many iterations, each iteration runs in the same part of its loop as it does
 * without tiles. */
enum { ROW_BLOCK = 16 };

/* A stage with this many times the data of the first stage in one row would keep the other workers
 * waiting. */
enum { UNEVEN_ROWS = 8 };

const char *wf_tile_obstacle_words(wf_tile_obstacle_kind kind)
{
    static const char *const reasons[] = {
        [WF_CANNOT_BE_CUT] = "it cannot be cut into tiles, or has another priority",
        [WF_TOO_MANY_STAGES] = "there would be too many kernels or arrays",
        [WF_OTHER_SHAPE] = "its range does not fit the tiles",
        [WF_READS_A_RESULT] = "it needs the whole reduction into ",
        [WF_REACHES_TOO_FAR] = "it would lag too far behind for ",
        [WF_NO_GAIN] = "that would save no time"};
    return reasons[kind];
}

void wf_tiler_start(wf_tiler *tiler, const wf_caches *caches)
{
    memset(tiler, 0, offsetof(wf_tiler, users));
    tiler->caches = caches;
    tiler->skew.stages = tiler->stages;
    tiler->best_time = 1;
}

void wf_tiler_note_launch(wf_tiler *tiler, const wf_tiled_launch *launch)
{
    const uint32_t used = tiler->known_count + tiler->new_count;
    tiler->is_full |= used + launch->count * WF_MAX_ACCESSES_OF_OPERAND > WF_MAX_TILER_ACCESSES;
    if (!tiler->is_full)
        tiler->new_count += wf_list_accesses(launch, &tiler->accesses[used]);
}

static void set_blocks(wf_stage *stage, int32_t axis_count, const wf_cut *blocks)
{
    for (wf_stage_axis *axis = stage->axes; axis < stage->axes + axis_count; axis++) {
        const int64_t extent = wf_all_steps(stage, axis).hi;
        if (blocks && axis->index >= blocks->dim)
            axis->block = axis->index == blocks->dim ? wf_min(blocks->step, extent) : extent;
        else
            axis->block = axis->index == stage->range.rank - 1 ? wf_min(ROW_BLOCK, extent) : 1;
    }
}

/* The positions on axis 0 that one iteration touches besides its own, or -1 if the access does not
 * move along that axis. */
static int64_t halo_of(const wf_tiled_access *access, const wf_stage *stage)
{
    for (const wf_access_dimension *one = access->dim; one < access->dim + access->rank; one++)
        if (wf_follows_axis(one, stage->axes))
            return wf_max(one->hi - one->lo - one->slope, 0) * stage->axes->scale / one->slope;
    return -1;
}

/* The bytes of the access that the accesses from `first` up to it do not have already. Of two boxes
 * that overlap, the smaller is taken to lie in the larger. */
static double bytes_beyond(const wf_tiled_access *first, const wf_tiled_access *access)
{
    int64_t bytes = access->bytes;
    for (const wf_tiled_access *other = first; other < access; other++)
        if (wf_accesses_overlap(other, access))
            bytes = wf_min(bytes, access->bytes - other->bytes);
    return (double)wf_max(bytes, 0);
}

/* Adds the new stage's data to `data`, and returns its own bytes. Data that does not move with the
 * tiles is not found in the cache again. */
static double count_data(const wf_tiler *tiler, const wf_stage *stage, wf_tiled_data *data)
{
    const wf_tiled_access *const first = wf_new_accesses(tiler);
    double bytes = 0;
    for (const wf_tiled_access *access = first; access < first + tiler->new_count; access++) {
        const int64_t halo = halo_of(access, stage);
        bytes += bytes_beyond(first, access);
        data->distinct_bytes += bytes_beyond(halo < 0 ? first : tiler->accesses, access);
        data->halo = wf_max(data->halo, halo);
    }
    data->total_bytes += bytes;
    return bytes;
}

static bool are_placed_alike(const wf_stage *a, const wf_stage *b, int32_t axis_count)
{
    bool same = a->range.rank == b->range.rank && wf_box_equal(&a->range, &b->range);
    for (int32_t axis = 0; axis < axis_count && same; axis++)
        same = a->axes[axis].index == b->axes[axis].index &&
               a->axes[axis].scale == b->axes[axis].scale &&
               a->axes[axis].offset == b->axes[axis].offset &&
               a->axes[axis].block == b->axes[axis].block;
    return same;
}

/* Moves the new accesses to the known ones. They belong to the last stage. */
static void keep_accesses(wf_tiler *tiler)
{
    const uint32_t last = tiler->skew.count - 1;
    const wf_stage *const stage = &tiler->stages[last];
    const int32_t axis_count = tiler->skew.hull.rank;
    const wf_tiled_access *const first = wf_new_accesses(tiler);
    for (const wf_tiled_access *access = first; access < first + tiler->new_count; access++) {
        uint32_t k = 0;
        while (k < tiler->known_count &&
               !(tiler->accesses[k].buffer == access->buffer &&
                 memcmp(&tiler->accesses[k], access, sizeof *access) == 0 &&
                 are_placed_alike(&tiler->stages[tiler->users[k].stage], stage, axis_count)))
            k++;
        wf_access_users *const users = &tiler->users[k];
        if (k == tiler->known_count) {
            memmove(&tiler->accesses[tiler->known_count++], access, sizeof *access);
            *users = (wf_access_users){.stage = last};
        }
        users->lead = wf_max(users->lead, stage->lead);
        for (int32_t axis = 0; axis < axis_count; axis++)
            users->lag[axis] = wf_max(users->lag[axis], stage->axes[axis].lag);
    }
}

/* A small last stage, such as a source, may make the estimate a little worse. It is still taken,
 * since it would otherwise cost a launch of its own. */
static void keep_if_best(wf_tiler *tiler)
{
    const double tolerance = 1.002;
    wf_skew sized = tiler->skew;
    const double time = wf_choose_tile_sizes(&sized, &tiler->data, tiler->caches);
    if (time >= 1 || time > tolerance * tiler->best_time)
        return;
    tiler->best = sized;
    tiler->best_time = fmin(time, tiler->best_time);
}

static wf_tile_obstacle add_stage(wf_tiler *tiler, const weft_box *range, const wf_cut *blocks)
{
    wf_skew skew = tiler->skew;
    if (tiler->is_full || skew.count == WF_MAX_STAGES)
        return (wf_tile_obstacle){WF_TOO_MANY_STAGES, 0};
    wf_stage *const stage = &tiler->stages[skew.count];
    *stage = (wf_stage){.range = *range};
    if (skew.count ? !wf_place_later_stage(tiler, stage, &skew)
                   : !wf_place_first_stage(tiler, stage, &skew))
        return (wf_tile_obstacle){WF_OTHER_SHAPE, 0};
    set_blocks(stage, skew.hull.rank, blocks);
    const wf_tile_obstacle obstacle = wf_find_lags(tiler, stage, &skew);
    if (obstacle.kind)
        return obstacle;

    wf_tiled_data data = tiler->data;
    const double rows = (double)wf_max(wf_all_steps(stage, stage->axes).hi * stage->axes->scale,
                                       wf_max(data.scale, 1));
    const double bytes_per_row = count_data(tiler, stage, &data) / rows;
    if (!skew.count)
        tiler->bytes_per_row = bytes_per_row;
    if (tiler->caches && bytes_per_row > UNEVEN_ROWS * tiler->bytes_per_row)
        return (wf_tile_obstacle){WF_OTHER_SHAPE, 0};

    skew.count++;
    tiler->skew = skew;
    tiler->data = data;
    keep_accesses(tiler);
    if (tiler->caches && skew.count > 1)
        keep_if_best(tiler);
    return obstacle;
}

wf_tile_obstacle wf_tiler_add_stage(wf_tiler *tiler, const weft_box *range, const wf_cut *blocks)
{
    const wf_tile_obstacle obstacle = add_stage(tiler, range, blocks);
    tiler->new_count = 0;
    tiler->is_full = false;
    return obstacle;
}
