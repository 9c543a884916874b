/* Runs operations on a team of workers: tasks with several cores, and kernels of the device
 * `openmp`. The threads of the leader's parallel regions use the cores of the sleeping members. */
#include "device/cpu/schedule.h"
#include "device/cpu/state.h"
#include "device/host/launch.h"
#include "util/clock.h"

typedef struct {
    wf_cpu *cpu;
    const wf_openmp *openmp;
    int32_t leader;
    wf_op *op;
    _Atomic int64_t next_part;
} region;

int32_t wf_cpu_team_size(void *self, const wf_work *work)
{
    const wf_cpu *const cpu = self;
    const wf_op *const op = (const wf_op *)(const void *)work;
    return op->kind == WF_OP_TASK ? ((const wf_task_op *)op->payload)->cores : cpu->threads;
}

static void take_place(void *self)
{
    const region *const shared = self;
    wf_pool_bind_in_team(shared->cpu->pool, shared->leader, shared->openmp->get_thread_num());
}

/* OpenMP runtimes reuse the threads of a region for the next region of the same size, so the
 * binding lasts from one kernel to the next. A task may open regions of other sizes, so the threads
 * are bound again around each task. */
static void bind_threads(region *shared, int32_t size, int32_t max_threads)
{
    wf_cpu_worker *const leader = &shared->cpu->workers[shared->leader];
    if (leader->region_threads && leader->max_threads == 1 && max_threads == 1)
        return;
    shared->openmp->set_num_threads(max_threads);
    shared->openmp->parallel(take_place, shared, (unsigned)size, 0);
    leader->region_threads = size;
    leader->max_threads = max_threads;
}

/* The runtime may give fewer threads than were asked for. */
static void run_parts(void *self)
{
    region *const shared = self;
    const int32_t place = shared->openmp->get_thread_num();
    const wf_kernel_op *const launch = shared->op->payload;
    const bool is_dynamic = wf_schedule_of(launch) == WEFT_SCHEDULE_DYNAMIC;
    wf_schedule schedule;
    wf_schedule_make(&schedule, launch, is_dynamic ? WEFT_SCHEDULE_DYNAMIC : WEFT_SCHEDULE_STATIC,
                     shared->openmp->get_num_threads());
    int64_t part = is_dynamic ? atomic_fetch_add(&shared->next_part, 1) : place;
    if (part >= schedule.parts)
        return;
    /* The member sleeps, so its row of the trace is free. */
    const int32_t member = wf_pool_team_member(shared->cpu->pool, shared->leader, place);
    wf_cpu_begin_span(shared->cpu, shared->op, member);
    const int64_t start = wf_now();
    do
        wf_cpu_report(shared->cpu, shared->op, wf_schedule_run(&schedule, part));
    while (is_dynamic && (part = atomic_fetch_add(&shared->next_part, 1)) < schedule.parts);
    wf_cpu_end_span(shared->cpu, shared->op, member, start);
}

void wf_cpu_lead(void *self, wf_work *work, int32_t worker)
{
    wf_cpu *const cpu = self;
    wf_op *const op = wf_op_of(work);
    const int32_t size = wf_cpu_team_size(cpu, work);
    region shared = {cpu, wf_openmp_search(), worker, op, 0};
    wf_cpu_prepare_openmp(&cpu->workers[worker]);
    cpu->workers[worker].leads = true;
    if (wf_cpu_must_not_start(cpu, op))
        return;
    if (op->kind == WF_OP_TASK) {
        if (shared.openmp)
            bind_threads(&shared, size, size);
        wf_cpu_run_whole(cpu, op, worker);
        return;
    }
    bind_threads(&shared, size, 1);
    wf_kernel_op *const launch = op->payload;
    launch->started = wf_now();
    if (!wf_needs_host_launch(launch->kernel) ||
        wf_cpu_report(cpu, op, wf_host_launch_begin(launch, size)))
        shared.openmp->parallel(run_parts, &shared, (unsigned)size, 0);
    wf_cpu_finish(cpu, work);
}

void wf_cpu_disband(void *self, int32_t worker)
{
    const wf_cpu *const cpu = self;
    wf_cpu_worker *const leader = &cpu->workers[worker];
    if (leader->region_threads)
        wf_openmp_stop_spinning(leader->openmp, leader->region_threads);
    leader->region_threads = 0;
    leader->leads = false;
}
