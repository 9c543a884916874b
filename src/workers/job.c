/* Jobs: work in blocks, shared among workers. Each worker starts on a fixed part of the blocks, so
 * that repeated launches find their data in its cache. Then it takes blocks from the parts of other
 * workers, nearest first. */
#include <stdlib.h>

#include "util/error.h"
#include "workers/state.h"

enum { MAX_PARTS = 64, WAKES_PER_MEMBER = 2 };
enum { SLOT_FREE = 0, SLOT_RESERVED = -1 };

typedef struct {
    alignas(WF_CACHE_LINE) _Atomic int64_t next;
    int64_t end;
} part;

/* At least one worker is inside a job for as long as the job lasts, so one slot for each worker is
 * enough. */
struct wf_job_slot {
    alignas(WF_CACHE_LINE) _Atomic int32_t members; /* workers inside, or a SLOT_ value */
    atomic_bool open;                               /* some blocks may not have started */
    wf_job job;
    int32_t part_count; /* of this job */
    part *parts;
};

struct wf_job_cursor {
    wf_job_slot *slot;
    const wf_worker *worker;
    /* `visited` counts the workers whose parts were found empty. */
    int32_t part, visited;
};

static int32_t part_of(const wf_job_slot *slot, const wf_pool *pool, int32_t worker)
{
    return worker * slot->part_count / pool->count;
}

weft_status wf_jobs_create(wf_pool *pool)
{
    const size_t slots = (size_t)pool->count;
    const size_t each = (size_t)wf_min(pool->count, MAX_PARTS);
    pool->jobs = aligned_alloc(WF_CACHE_LINE, slots * (sizeof(wf_job_slot) + each * sizeof(part)));
    if (!pool->jobs)
        return wf_no_memory();
    part *const parts = (part *)(void *)(pool->jobs + slots);
    for (size_t k = 0; k < slots; k++)
        pool->jobs[k] = (wf_job_slot){.parts = parts + k * each};
    return WEFT_OK;
}

bool wf_job_take_block(wf_job_cursor *cursor, int64_t *block)
{
    for (;;) {
        part *const from = &cursor->slot->parts[cursor->part];
        /* Relaxed, because the updates of `members` order the effects of the blocks. */
        if (atomic_load_explicit(&from->next, memory_order_relaxed) < from->end) {
            *block = atomic_fetch_add_explicit(&from->next, 1, memory_order_relaxed);
            if (*block < from->end)
                return true;
        }
        const wf_pool *const pool = cursor->worker->pool;
        if (cursor->slot->part_count == 1 || ++cursor->visited >= pool->count)
            return false;
        cursor->part = part_of(cursor->slot, pool,
                               wf_topology_nearest(pool->topology, pool->count,
                                                   cursor->worker->index, cursor->visited));
    }
}

static void take_part(wf_worker *worker, wf_job_slot *slot)
{
    wf_pool *const pool = worker->pool;
    const wf_job job = slot->job;
    wf_worker_stop_searching(worker);
    /* Waking takes microseconds, so each member wakes only a few more. */
    for (int32_t k = 0; k < WAKES_PER_MEMBER && atomic_load(&slot->open); k++)
        if (atomic_load(&slot->members) + atomic_load(&pool->submit_ring.searching) <
            job.end - job.first)
            wf_pool_wake_one(pool);

    wf_job_cursor cursor = {slot, worker, part_of(slot, pool, worker->index), 0};
    job.take_part(job.self, job.work, &cursor, worker->index);
    if (atomic_load(&slot->open) && atomic_exchange(&slot->open, false))
        atomic_fetch_sub(&pool->open_jobs, 1);
    if (atomic_fetch_sub(&slot->members, 1) == 1)
        job.finish(job.self, job.work);
}

void wf_pool_run_job(wf_pool *pool, const wf_job *job, int32_t worker)
{
    wf_job_slot *slot = NULL;
    for (int32_t k = 0; !slot; k = (k + 1) % pool->count) {
        int32_t members = SLOT_FREE;
        if (atomic_compare_exchange_strong(&pool->jobs[k].members, &members, SLOT_RESERVED))
            slot = &pool->jobs[k];
    }
    slot->job = *job;
    slot->part_count = job->in_order ? 1 : (int32_t)wf_min(pool->count, MAX_PARTS);
    const int64_t count = job->end - job->first;
    for (int32_t k = 0; k < slot->part_count; k++) {
        atomic_store_explicit(&slot->parts[k].next, job->first + count * k / slot->part_count,
                              memory_order_relaxed);
        slot->parts[k].end = job->first + count * (k + 1) / slot->part_count;
    }
    atomic_store(&slot->open, true);
    atomic_store(&slot->members, 1);
    atomic_fetch_add(&pool->open_jobs, 1);
    take_part(&pool->workers[worker], slot);
}

bool wf_jobs_help(wf_worker *worker)
{
    wf_pool *const pool = worker->pool;
    for (int32_t k = 0; k < pool->count && atomic_load(&pool->open_jobs) > 0; k++) {
        wf_job_slot *const slot = &pool->jobs[k];
        int32_t members = atomic_load(&slot->members);
        while (members > 0 && atomic_load(&slot->open)) {
            if (atomic_compare_exchange_weak(&slot->members, &members, members + 1)) {
                wf_pool_disband(pool, worker->index);
                take_part(worker, slot);
                return true;
            }
        }
    }
    return false;
}
