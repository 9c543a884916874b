#include "device/cpu/schedule.h"

#include "device/cpu/state.h"
#include "device/host/host.h"
#include "device/host/launch.h"
#include "util/clock.h"

enum { UNITS_PER_THREAD = 64 };
#define MAX_PARTS (INT64_C(1) << 32)

static bool is_tiled(const wf_kernel_op *launch)
{
    for (int32_t d = 0; d < launch->range.rank && launch->policy && !launch->reduces; d++)
        if (launch->policy->tile[d])
            return true;
    return false;
}

bool wf_is_scheduled(const wf_kernel_op *launch)
{
    return wf_schedule_of(launch) != WEFT_SCHEDULE_AUTO || is_tiled(launch);
}

static void cut_tiles(wf_tiling *tiling, const weft_box *range, const int64_t *tile)
{
    wf_tiling_start(tiling, range);
    for (int32_t d = 0; d < range->rank; d++)
        if (tile[d] && tile[d] < wf_box_extent(range, d))
            wf_tiling_cut(tiling, d, tile[d], tile[d]);
}

/* Returns the coarsest cut into equal blocks that gives at least `wanted` of them. */
static wf_cut cut_evenly(const weft_box *range, int64_t wanted)
{
    wf_cut cut = {0, 1};
    while (cut.dim < range->rank - 1 && wf_cut_count(cut, range) < wanted)
        cut.dim++;
    return cut;
}

void wf_schedule_make(wf_schedule *schedule, const wf_kernel_op *launch, weft_schedule kind,
                      int32_t threads)
{
    const weft_box *const range = &launch->range;
    const int64_t wanted = (int64_t)UNITS_PER_THREAD * threads;
    const bool is_static = kind == WEFT_SCHEDULE_STATIC;
    schedule->launch = *launch;
    schedule->is_tiled = launch->policy && !launch->workspace && is_tiled(launch);
    if (launch->workspace) {
        schedule->units = wf_host_launch_parts(launch);
    } else if (schedule->is_tiled) {
        cut_tiles(&schedule->tiling, range, launch->policy->tile);
        schedule->launch.cut = (wf_cut){0, wf_box_extent(range, 0)}; /* a tile is one block */
        schedule->units = schedule->tiling.total;
    } else {
        if (!launch->reduces)
            schedule->launch.cut =
                is_static ? cut_evenly(range, wanted) : wf_cut_into(range, wanted);
        schedule->units = wf_cut_count(schedule->launch.cut, range);
    }
    schedule->parts = wf_min(schedule->units, is_static ? threads : MAX_PARTS);
}

static int64_t first_unit(const wf_schedule *schedule, int64_t part)
{
    return schedule->units / schedule->parts * part +
           wf_min(part, schedule->units % schedule->parts);
}

weft_status wf_schedule_run(wf_schedule *schedule, int64_t part)
{
    const int64_t first = first_unit(schedule, part);
    const int64_t end = first_unit(schedule, part + 1);
    if (!schedule->is_tiled && !schedule->launch.workspace)
        return wf_host_kernel(&schedule->launch, first, end);
    for (int64_t nth = first; nth < end; nth++) {
        if (schedule->is_tiled)
            schedule->launch.range = wf_tile(&schedule->tiling, nth);
        WF_TRY(schedule->is_tiled ? wf_host_kernel(&schedule->launch, 0, 1)
                                  : wf_host_launch_run(&schedule->launch, nth));
    }
    return WEFT_OK;
}

static void take_scheduled_part(void *self, wf_work *work, wf_job_cursor *cursor, int32_t worker)
{
    wf_cpu *const cpu = self;
    wf_op *const op = wf_op_of(work);
    int64_t part = 0;
    if (!wf_job_take_block(cursor, &part))
        return;
    wf_cpu_prepare_openmp(&cpu->workers[worker]);
    wf_schedule schedule;
    wf_schedule_make(&schedule, op->payload, wf_schedule_of(op->payload), cpu->threads);
    wf_cpu_begin_span(cpu, op, worker);
    const int64_t start = wf_now();
    do
        wf_cpu_report(cpu, op, wf_schedule_run(&schedule, part));
    while (wf_job_take_block(cursor, &part));
    wf_cpu_end_span(cpu, op, worker, start);
}

void wf_schedule_run_in_parallel(wf_cpu *cpu, wf_op *op, int32_t worker)
{
    const weft_schedule kind = wf_schedule_of(op->payload);
    wf_schedule schedule;
    wf_schedule_make(&schedule, op->payload, kind, cpu->threads);
    const wf_job job = {cpu,
                        &op->work,
                        0,
                        schedule.parts,
                        kind == WEFT_SCHEDULE_DYNAMIC,
                        take_scheduled_part,
                        wf_cpu_finish};
    wf_pool_run_job(cpu->pool, &job, worker);
}
