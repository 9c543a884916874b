/* Runs operations on the workers. Measured costs decide whether an operation runs on the
 * dispatcher, on one worker, or in parallel. */
#include "device/cpu/cpu.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "device/batch.h"
#include "device/cpu/schedule.h"
#include "device/cpu/state.h"
#include "device/host/host.h"
#include "device/host/launch.h"
#include "device/patterns/patterns.h"
#include "trace/profiler.h"
#include "util/clock.h"
#include "util/error.h"

/* Times in nanoseconds. Below TINY, handing work to another core costs more than running it. TINY
 * and SHORT are the limits of WF_TINY and WF_SHORT. A kernel runs in parallel if it takes more than
 * WORTH_PARALLEL, plus COST_PER_WORKER for each worker. */
#define TINY 400.0
#define SHORT 4000.0F
#define WORTH_PARALLEL 4000.0
#define COST_PER_WORKER 250.0
#define NANOSECONDS_PER_BYTE 0.05

#define SEARCH_INTERVAL (10 * WF_MILLISECOND)

enum { TIMED_ONE_IN = 16, BLOCKS_PER_WORKER = 8, BLOCKS_WHEN_SMALL = 8 };
enum { SMALLEST_MOVE_BLOCK = 64 * 1024, FEW_ITERATIONS = 2048 };

static uintptr_t code_of(const wf_op *op)
{
    return op->kind == WF_OP_TASK ? (uintptr_t)((const wf_task_op *)op->payload)->body
                                  : (uintptr_t)((const wf_kernel_op *)op->payload)->kernel;
}

static wf_cpu_history *history_of(const wf_cpu *cpu, const wf_op *op, int32_t worker)
{
    const uint32_t hash = (uint32_t)code_of(op) * UINT32_C(0x9e3779b1);
    return &cpu->workers[worker].history[hash / (UINT32_MAX / WF_HISTORY_SIZE + 1)];
}

static double units_of(const wf_op *op)
{
    const wf_kernel_op *const launch = op->payload;
    return op->kind == WF_OP_TASK ? 1 : (double)wf_box_volume(&launch->range);
}

static double expected_time(const wf_cpu *cpu, const wf_op *op, int32_t worker)
{
    if (op->kind == WF_OP_MERGE || op->kind == WF_OP_BATCH)
        return 0;
    if (op->kind == WF_OP_PIN || op->kind == WF_OP_PATTERN || op->kind == WF_OP_TIME_TILING ||
        op->executor == WF_ON_TEAM)
        return (double)WF_SECOND;
    if (op->kind == WF_OP_MOVE)
        return (double)wf_move_bytes(op->payload) * NANOSECONDS_PER_BYTE;
    const wf_cpu_history *const seen = history_of(cpu, op, worker);
    return seen->code == code_of(op) ? (double)seen->cost * units_of(op) : (double)WF_SECOND;
}

/* Updates the worker's estimate. A task's time is capped, so that one interruption of a tiny task
 * is soon forgotten. */
static void update_estimate(const wf_cpu *cpu, const wf_op *op, int32_t worker, double cost)
{
    wf_cpu_history *const seen = history_of(cpu, op, worker);
    const double cap =
        seen->code == code_of(op) ? fmin(3 * fmax(seen->cost, TINY), 2 * SHORT) : 3 * TINY;
    const float sample = (float)(op->kind == WF_OP_TASK ? fmin(cost, cap) : cost);
    seen->cost = seen->code == code_of(op) ? seen->cost + (sample - seen->cost) / 4 : sample;
    seen->code = code_of(op);
    seen->untimed_runs = TIMED_ONE_IN - 1;
}

/* Reading the clock costs as much as a tiny task, so only some runs of a short task are timed. */
static inline bool goes_untimed(const wf_cpu *cpu, const wf_op *op, int32_t worker, float limit)
{
    wf_cpu_history *const seen = history_of(cpu, op, worker);
    if (seen->code != code_of(op) || seen->cost >= limit || !seen->untimed_runs)
        return false;
    seen->untimed_runs--;
    return true;
}

bool wf_cpu_report(wf_cpu *cpu, wf_op *op, weft_status status)
{
    if (status == WEFT_OK)
        return true;
    const wf_observer *const observer = wf_cpu_observer_of(cpu, op);
    wf_lock_take(&cpu->failure_lock);
    /* A run names its own items. */
    if (!op->is_step && op->kind != WF_OP_TASK)
        wf_op_prefix_message(op);
    observer->fail(observer->self, op, status);
    wf_lock_drop(&cpu->failure_lock);
    return false;
}

static void take_part(void *self, wf_work *work, wf_job_cursor *cursor, int32_t worker)
{
    wf_cpu *const cpu = self;
    wf_op *const op = wf_op_of(work);
    const wf_kernel_op *const launch = op->payload;
    wf_cpu_prepare_openmp(&cpu->workers[worker]);
    const int64_t start = wf_now();
    int64_t count = 0;
    for (int64_t block = 0; wf_job_take_block(cursor, &block); count++) {
        if (!count)
            wf_cpu_begin_span(cpu, op, worker);
        if (op->kind == WF_OP_KERNEL)
            wf_cpu_report(cpu, op, wf_host_kernel(launch, block, block + 1));
        else if (op->kind == WF_OP_PATTERN)
            wf_pattern_run_block(op->payload, block);
        else
            wf_host_move_block(op->payload, block);
    }
    if (!count)
        return;
    if (op->kind == WF_OP_KERNEL) {
        const double fraction = (double)count / (double)wf_cut_count(launch->cut, &launch->range);
        update_estimate(cpu, op, worker, (double)(wf_now() - start) / (fraction * units_of(op)));
    }
    wf_cpu_end_span(cpu, op, worker, start);
}

/* Where the start time is kept, for operations that may run in parallel and so may finish on a
 * different worker. */
static int64_t *start_of(const wf_op *op)
{
    if (op->kind == WF_OP_PATTERN)
        return &((wf_pattern_op *)op->payload)->started;
    return op->kind == WF_OP_KERNEL ? &((wf_kernel_op *)op->payload)->started
                                    : &((wf_move_op *)op->payload)->started;
}

/* An operation whose end is deferred has `has_run` set until it is resumed. */
__attribute__((noinline)) static bool defers_end(const wf_cpu *cpu, wf_op *op)
{
    op->has_run = true;
    if (cpu->observer.defers(cpu->observer.self, op))
        return true;
    op->has_run = false;
    return false;
}

WF_INLINE void finish(const wf_cpu *cpu, const wf_observer *observer, wf_op *op)
{
    if (!wf_cpu_has_failures(cpu) || !defers_end(cpu, op))
        observer->finished(observer->self, op);
}

void wf_cpu_resume(wf_cpu *cpu, wf_op *op)
{
    if (!op->has_run) {
        wf_pool_push(cpu->pool, &op->work, false);
        return;
    }
    op->has_run = false;
    finish(cpu, wf_cpu_observer_of(cpu, op), op);
}

void wf_cpu_finish(void *self, wf_work *work)
{
    const wf_cpu *const cpu = self;
    wf_op *const op = wf_op_of(work);
    if (op->kind == WF_OP_KERNEL && WF_UNLIKELY(((wf_kernel_op *)op->payload)->workspace))
        wf_host_launch_end(op->payload);
    if (WF_UNLIKELY(op->is_timed) && op->kind != WF_OP_TASK)
        cpu->observer.timed(cpu->observer.self, op, wf_now() - *start_of(op));
    finish(cpu, wf_cpu_observer_of(cpu, op), op);
}

static void run_in_parallel(wf_cpu *cpu, wf_op *op, int64_t first, int64_t end, int32_t worker)
{
    const wf_job job = {cpu, &op->work, first, end, false, take_part, wf_cpu_finish};
    wf_pool_run_job(cpu->pool, &job, worker);
}

static bool has_few_iterations(const wf_op *op)
{
    return ((const wf_kernel_op *)op->payload)->is_simple && units_of(op) <= FEW_ITERATIONS;
}

static void run_in_parts(wf_cpu *cpu, wf_op *op, int32_t worker)
{
    if (cpu->threads == 1 || has_few_iterations(op))
        wf_cpu_run_whole(cpu, op, worker);
    else if (wf_cpu_report(cpu, op, wf_host_launch_begin(op->payload, cpu->threads)))
        wf_schedule_run_in_parallel(cpu, op, worker);
    else
        wf_cpu_finish(cpu, &op->work);
}

/* The same kernel can be slow with other arguments. So even a launch that is expected to be small
 * has its first block timed, and the rest runs in parallel if that block was slow. */
static void run_kernel(wf_cpu *cpu, wf_op *op, int32_t worker)
{
    wf_kernel_op *const launch = op->payload;
    if (WF_UNLIKELY(wf_needs_host_launch(launch->kernel))) {
        run_in_parts(cpu, op, worker);
        return;
    }
    if (WF_UNLIKELY(launch->policy) && wf_is_scheduled(launch)) {
        wf_schedule_run_in_parallel(cpu, op, worker);
        return;
    }
    if (has_few_iterations(op) && goes_untimed(cpu, op, worker, SHORT)) {
        wf_cpu_run_whole(cpu, op, worker);
        return;
    }
    /* A parallel launch fetches its data from other cores, so its measured cost always seems high
     * enough to stay parallel. That is why a launch with few iterations counts as small
     * regardless. */
    const double expected = expected_time(cpu, op, worker);
    const bool small = cpu->threads == 1 ||
                       expected < WORTH_PARALLEL + COST_PER_WORKER * cpu->threads ||
                       has_few_iterations(op);
    const double blocks =
        small ? BLOCKS_WHEN_SMALL
              : fmin(BLOCKS_PER_WORKER * cpu->threads, 2 * expected / WORTH_PARALLEL);
    if (!launch->reduces)
        launch->cut = wf_cut_into(&launch->range, (int64_t)blocks);
    const int64_t count = wf_cut_count(launch->cut, &launch->range);
    if (!small && count > 1) {
        run_in_parallel(cpu, op, 0, count, worker);
        return;
    }
    wf_cpu_begin_span(cpu, op, worker);
    const int64_t start = wf_now();
    const bool is_well = wf_cpu_report(cpu, op, wf_host_kernel(launch, 0, 1));
    if (is_well && count > 2 && cpu->threads > 1 && (double)(wf_now() - start) > WORTH_PARALLEL) {
        wf_cpu_end_span(cpu, op, worker, start);
        run_in_parallel(cpu, op, 1, count, worker);
        return;
    }
    if (is_well)
        wf_cpu_report(cpu, op, wf_host_kernel(launch, 1, count));
    update_estimate(cpu, op, worker, (double)(wf_now() - start) / units_of(op));
    wf_cpu_end_span(cpu, op, worker, start);
    wf_cpu_finish(cpu, &op->work);
}

static bool move_in_parallel(wf_cpu *cpu, wf_op *op, int32_t worker)
{
    wf_move_op *const move = op->payload;
    const int64_t blocks = wf_min(wf_move_bytes(move) / SMALLEST_MOVE_BLOCK,
                                  (int64_t)BLOCKS_PER_WORKER * cpu->threads);
    if (blocks < 2)
        return false;
    move->cut = wf_cut_into(&move->shape, blocks);
    run_in_parallel(cpu, op, 0, wf_cut_count(move->cut, &move->shape), worker);
    return true;
}

/* The program may load a library with an OpenMP runtime at any time. A search takes a lock of the
 * whole process, so a body that this worker has run before triggers one only now and then. */
static void look_for_openmp(const wf_cpu *cpu, const wf_op *op, int32_t worker, int64_t now)
{
    wf_cpu_worker *const self = &cpu->workers[worker];
    if (self->openmp ||
        (now < self->next_search && history_of(cpu, op, worker)->code == code_of(op)))
        return;
    self->next_search = now + SEARCH_INTERVAL;
    (void)wf_openmp_search();
    wf_cpu_prepare_openmp(self);
}

/* A task on a team, or on the device `serial`, cannot pass its thread's role on. */
WF_INLINE weft_status call_task(wf_cpu *cpu, wf_op *op, int32_t worker)
{
    wf_running_body body = {
        op->payload, op->executor == WF_ON_WORKERS ? cpu : NULL, op, worker, NULL, NULL};
    return wf_task_run(&body, NULL, &cpu->workers[worker].states);
}

void wf_cpu_run_child(wf_cpu *cpu, wf_op *op, int32_t worker)
{
    if (wf_cpu_must_not_start(cpu, op))
        return;
    const weft_status status = call_task(cpu, op, worker);
    if (WF_UNLIKELY(status != WEFT_OK))
        cpu->observer.fail(cpu->observer.self, op, status);
    cpu->observer.finished(cpu->observer.self, op);
}

void wf_cpu_run_whole(wf_cpu *cpu, wf_op *op, int32_t worker)
{
    const bool timed =
        op->kind == WF_OP_TASK && (op->is_timed || !goes_untimed(cpu, op, worker, SHORT));
    wf_cpu_begin_span(cpu, op, worker);
    const int64_t start = timed || cpu->workers[worker].row ? wf_now() : 0;
    if (timed)
        look_for_openmp(cpu, op, worker, start);
    const weft_status status =
        op->kind == WF_OP_TASK ? call_task(cpu, op, worker) : wf_host_run(op);
    if (timed)
        update_estimate(cpu, op, worker, (double)(wf_now() - start));
    if (wf_cpu_report(cpu, op, status) && timed && op->is_timed)
        cpu->observer.timed(cpu->observer.self, op, wf_now() - start);
    wf_cpu_end_span(cpu, op, worker, start);
    wf_cpu_finish(cpu, &op->work);
}

/* Passes the operation to a team or to the thread of `serial` if it belongs there, and returns
 * whether it did. For other work a leader first disbands its team, except for a merge, which is too
 * short to be worth forming the team again. */
static bool pass_on(const wf_cpu *cpu, wf_op *op, int32_t worker)
{
    const wf_executor executor =
        /* Read this first: once it is passed on, the operation may finish and its node be
         * reused. */
        op->executor;
    if (executor == WF_ON_TEAM)
        wf_pool_run_on_team(cpu->pool, &op->work, worker);
    else if (executor == WF_ON_SERIAL)
        wf_serial_push(cpu->serial, op);
    else if (op->kind != WF_OP_MERGE)
        wf_pool_disband(cpu->pool, worker);
    return executor != WF_ON_WORKERS;
}

void wf_cpu_push_serial(const wf_cpu *cpu, wf_op *op)
{
    wf_serial_push(cpu->serial, op);
}

void wf_cpu_queue_next_round(const wf_cpu *cpu, wf_op *op)
{
    if (op->priority)
        wf_pool_push_with_priority(cpu->pool, &op->work, op->priority);
    else
        wf_pool_push(cpu->pool, &op->work, true);
}

static void finish_round(void *self, wf_work *work)
{
    wf_op *const op = wf_op_of(work);
    if (wf_pattern_end_round(op->payload))
        wf_cpu_queue_next_round(self, op);
    else
        wf_cpu_finish(self, work);
}

static void run_pattern(wf_cpu *cpu, wf_op *op, int32_t worker)
{
    wf_pattern_op *const pattern = op->payload;
    if (op->is_timed && !pattern->started)
        pattern->started = wf_now();
    const wf_job job = {cpu,   &op->work, 0,           wf_pattern_blocks(pattern),
                        false, take_part, finish_round};
    if (job.end > 1 && cpu->threads > 1)
        wf_pool_run_job(cpu->pool, &job, worker);
    else
        wf_cpu_run_whole(cpu, op, worker);
}

bool wf_cpu_defer_or_cancel(const wf_cpu *cpu, wf_op *op)
{
    if (cpu->observer.defers(cpu->observer.self, op))
        return true;
    const wf_observer *const observer = wf_cpu_observer_of(cpu, op);
    const bool is_later_round =
        op->kind == WF_OP_PATTERN && ((const wf_pattern_op *)op->payload)->round;
    if (is_later_round || !observer->cancels(observer->self, op))
        return false;
    observer->finished(observer->self, op);
    return true;
}

/* Returns whether the operation has still to run. One that has run in a time tiling gets an empty
 * span, so that a trace has every node. */
static bool start_from_backlog(wf_cpu *cpu, wf_op *op, int32_t worker)
{
    const wf_start start = cpu->observer.starts(cpu->observer.self, op);
    if (start == WF_FINISH_IT) {
        wf_cpu_trace_as_tiled(cpu, op, worker);
        wf_cpu_finish(cpu, &op->work);
    }
    return start == WF_RUN_IT;
}

__attribute__((noinline)) static void run_any(wf_cpu *cpu, wf_op *op, int32_t worker)
{
    if ((op->is_in_backlog && !start_from_backlog(cpu, op, worker)) ||
        wf_cpu_must_not_start(cpu, op))
        return;
    if (WF_UNLIKELY(op->executor | cpu->workers[worker].leads) && pass_on(cpu, op, worker))
        return;
    wf_cpu_prepare_openmp(&cpu->workers[worker]);
    if (WF_UNLIKELY(op->is_timed) && op->kind != WF_OP_TASK && op->kind != WF_OP_PATTERN)
        *start_of(op) = wf_now();
    if (op->kind == WF_OP_KERNEL)
        run_kernel(cpu, op, worker);
    else if (op->kind == WF_OP_PATTERN)
        run_pattern(cpu, op, worker);
    else if (op->kind == WF_OP_TIME_TILING)
        wf_cpu_run_time_tiling(cpu, op, worker);
    else if (op->kind == WF_OP_BATCH)
        ((const wf_batch_op *)op->payload)->calls->start(op);
    else if (op->kind != WF_OP_MOVE || !move_in_parallel(cpu, op, worker))
        wf_cpu_run_whole(cpu, op, worker);
}

/* The fast path, for a known short task that needs no timing, instrumentation or special executor.
 * Returns false for any other operation, and for a task that is not expected to take less than
 * `limit` nanoseconds. */
WF_INLINE bool run_fast_path(wf_cpu *cpu, wf_op *op, const wf_observer *observer, int32_t worker,
                             float limit)
{
    wf_cpu_worker *const own = &cpu->workers[worker];
    if (op->kind != WF_OP_TASK ||
        WF_UNLIKELY(op->executor | own->leads | op->is_timed | cpu->is_instrumented) ||
        !goes_untimed(cpu, op, worker, limit))
        return false;
    if (wf_cpu_must_not_start(cpu, op))
        return true;
    wf_cpu_prepare_openmp(own);
    const weft_status status = call_task(cpu, op, worker);
    if (WF_UNLIKELY(status != WEFT_OK))
        observer->fail(observer->self, op, status);
    finish(cpu, observer, op);
    return true;
}

static void run(void *self, wf_work *work, int32_t worker)
{
    wf_op *const op = wf_op_of(work);
    if (!run_fast_path(self, op, wf_cpu_observer_of(self, op), worker, SHORT))
        run_any(self, op, worker);
}

static wf_length length(void *self, const wf_work *work, int32_t worker)
{
    const wf_op *const op = (const wf_op *)(const void *)work;
    const double time = expected_time(self, op, worker);
    return time < TINY ? WF_TINY : time < SHORT && op->kind == WF_OP_TASK ? WF_SHORT : WF_LONG;
}

static void admit(void *self, wf_work *work, int32_t worker, bool may_run)
{
    wf_cpu *const cpu = self;
    wf_op *const op = wf_op_of(work);
    const wf_observer *const observer = wf_cpu_observer_of(cpu, op);
    if (!observer->admit(observer->self, op) ||
        (may_run && run_fast_path(cpu, op, observer, worker, (float)TINY)))
        return;
    if (may_run && expected_time(cpu, op, worker) < TINY)
        run_any(cpu, op, worker);
    else
        wf_pool_push(cpu->pool, work, true);
}

weft_status wf_cpu_open(const wf_topology *topology, int32_t threads, const wf_observer *observer,
                        wf_trace *trace, wf_cpu **opened)
{
    wf_cpu *const cpu = malloc(sizeof *cpu);
    wf_cpu_worker *const workers =
        aligned_alloc(WF_CACHE_LINE, ((size_t)threads + 1) * sizeof *workers);
    if (!cpu || !workers) {
        free(cpu);
        free(workers);
        return wf_no_memory();
    }
    *cpu = (wf_cpu){.observer = *observer, .threads = threads, .workers = workers};
    cpu->is_instrumented = wf_profiler_is_attached() || trace || wf_tsan_is_on();
    for (int32_t k = 0; k < threads; k++)
        workers[k] = (wf_cpu_worker){.row = wf_trace_add_row(trace, "worker %d", k)};
    workers[threads] = (wf_cpu_worker){0};
    const wf_pool_client client = {cpu,         admit,         length, run, wf_cpu_team_size,
                                   wf_cpu_lead, wf_cpu_disband};
    const weft_status status = wf_pool_start(topology, threads, client, &cpu->pool);
    if (status != WEFT_OK) {
        wf_cpu_free(cpu);
        return status;
    }
    *opened = cpu;
    return WEFT_OK;
}

void wf_cpu_stop(wf_cpu *cpu)
{
    if (!cpu)
        return;
    wf_pool_stop(cpu->pool);
    wf_serial_stop(cpu->serial);
}

void wf_cpu_free(wf_cpu *cpu)
{
    if (!cpu)
        return;
    for (int32_t k = 0; k <= cpu->threads; k++)
        wf_states_destroy(&cpu->workers[k].states);
    wf_pool_free(cpu->pool);
    wf_serial_free(cpu->serial);
    free(cpu->workers);
    free(cpu);
}

wf_pool *wf_cpu_pool(const wf_cpu *cpu)
{
    return cpu->pool;
}
