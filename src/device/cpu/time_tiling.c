/* Runs a time tiling on the workers. Each band is a block of one job, and each border is a block of
 * a second job.
 *
 * A time tiling may stand for dozens of long launches. So that it delays other work no longer than
 * one of those would, the workers pause it now and then: they leave its job between two tiles, and
 * the last of them queues it again. It may then be cancelled or deferred like any other work. */
#include "device/time_tiling.h"

#include <string.h>

#include "device/cpu/state.h"
#include "device/host/host.h"
#include "kernel/fusion.h"
#include "util/clock.h"

#define LONGEST_ROUND (50 * WF_MILLISECOND)

typedef struct {
    wf_cpu *cpu;
    wf_op *op;
    wf_time_tiling_op *tiling;
} tile_runner;

/* A relaxed load is enough. A tile that depends on the one that failed runs later on the same
 * thread, or in a later round. */
static void run_stage(void *self, uint32_t k, const weft_box *box)
{
    const tile_runner *const runner = self;
    wf_time_tiling_op *const tiling = runner->tiling;
    const wf_stage_op *const stage = &tiling->stages[k];
    if (atomic_load_explicit(&tiling->stopped, memory_order_relaxed) >> k & 1)
        return;
    if (stage->move) {
        wf_host_move_box(stage->move, box);
        return;
    }
    const weft_status status = wf_host_kernel_box(stage->kernel, box);
    if (status == WEFT_OK)
        return;
    const wf_observer *const observer = wf_cpu_observer_of(runner->cpu, runner->op);
    wf_lock_take(&runner->cpu->failure_lock);
    tiling->failed_stage = k;
    if (!(atomic_fetch_or(&tiling->stopped, stage->followers) >> k & 1))
        observer->fail(observer->self, runner->op, status);
    wf_lock_drop(&runner->cpu->failure_lock);
}

/* The first failure in a context may be a cancellation, or the exit of the process. */
static bool should_pause(const tile_runner *runner)
{
    return wf_pool_has_urgent_work(runner->cpu->pool) ||
           wf_cpu_has_failures(runner->cpu) != runner->tiling->had_failures ||
           wf_now() > runner->tiling->pause_time;
}

static void run_part(tile_runner *runner, int64_t number)
{
    wf_time_tiling_op *const tiling = runner->tiling;
    const wf_skew_part part = {tiling->is_at_borders, number};
    const int64_t count = wf_skew_tile_count(&tiling->skew, part);
    int64_t tile = tiling->next_tiles[number];
    while (tile < count && !atomic_load_explicit(&tiling->is_paused, memory_order_relaxed)) {
        wf_skew_visit_tile(&tiling->skew, part, tile++, run_stage, runner);
        if (should_pause(runner))
            atomic_store_explicit(&tiling->is_paused, true, memory_order_relaxed);
    }
    tiling->next_tiles[number] = tile;
}

static void take_part(void *self, wf_work *work, wf_job_cursor *cursor, int32_t worker)
{
    wf_op *const op = wf_op_of(work);
    tile_runner runner = {self, op, op->payload};
    int64_t number = 0;
    if (!wf_job_take_block(cursor, &number))
        return;
    wf_cpu_prepare_openmp(&runner.cpu->workers[worker]);
    wf_cpu_begin_span(runner.cpu, op, worker);
    const int64_t start = wf_now();
    do
        run_part(&runner, number);
    while (wf_job_take_block(cursor, &number));
    wf_cpu_end_span(runner.cpu, op, worker, start);
}

static void rewind_parts(wf_time_tiling_op *tiling)
{
    memset(tiling->next_tiles, 0, (size_t)tiling->skew.bands * sizeof *tiling->next_tiles);
}

static void end_round(void *self, wf_work *work)
{
    wf_time_tiling_op *const tiling = wf_op_of(work)->payload;
    if (!atomic_load(&tiling->is_paused)) {
        if (tiling->is_at_borders || !wf_skew_borders(&tiling->skew)) {
            wf_cpu_finish(self, work);
            return;
        }
        tiling->is_at_borders = true;
        rewind_parts(tiling);
    }
    wf_cpu_queue_next_round(self, wf_op_of(work));
}

static int64_t count_submissions(const wf_time_tiling_op *tiling)
{
    int64_t count = 0;
    for (uint32_t k = 0; k < tiling->skew.count; k++) {
        const wf_kernel_op *const launch = tiling->stages[k].kernel;
        const wf_fusion *const fusion = launch ? wf_fusion_of(launch->kernel) : NULL;
        count += fusion ? fusion->recipe.member_count : 1;
    }
    return count;
}

void wf_cpu_run_time_tiling(wf_cpu *cpu, wf_op *op, int32_t worker)
{
    wf_time_tiling_op *const tiling = op->payload;
    if (!tiling->has_started) {
        tiling->has_started = true;
        tiling->is_at_borders = false;
        rewind_parts(tiling);
        atomic_fetch_add(&cpu->tiled_count, count_submissions(tiling));
    }
    atomic_store(&tiling->is_paused, false);
    tiling->had_failures = wf_cpu_has_failures(cpu);
    tiling->pause_time = wf_now() + LONGEST_ROUND;
    const wf_job job = {cpu, &op->work, 0, tiling->skew.bands, false, take_part, end_round};
    wf_pool_run_job(cpu->pool, &job, worker);
}

int64_t wf_cpu_tiled_count(const wf_cpu *cpu)
{
    return atomic_load(&cpu->tiled_count);
}
