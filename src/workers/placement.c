#include "workers/placement.h"

#include "util/thread.h"

typedef struct {
    const wf_topology *topology;
    void (*run)(void *self, int64_t block);
    void *self;
    int64_t count, first, end;
    pthread_t thread;
    bool has_thread;
} block_range;

static void *run_bound(void *self)
{
    const block_range *const own = self;
    const int64_t workers = wf_topology_numa_threads(own->topology);
    for (int64_t block = own->first, bound = -1; block < own->end; block++) {
        const int64_t worker = (2 * block + 1) * workers / (2 * own->count);
        if (worker != bound)
            wf_topology_bind_self(own->topology, (int32_t)worker);
        bound = worker;
        own->run(own->self, block);
    }
    return NULL;
}

/* The caller's binding belongs to the program and must not change. So the caller runs only the
 * blocks for which no thread could be started. */
bool wf_run_near_workers(const wf_topology *topology, int64_t count,
                         void (*run)(void *self, int64_t block), void *self)
{
    const int64_t threads =
        wf_min(wf_min(wf_topology_numa_threads(topology), count), WF_MAX_RUN_THREADS);
    if (threads < 2)
        return false;
    block_range all[WF_MAX_RUN_THREADS];
    for (int64_t k = 0; k < threads; k++) {
        all[k] = (block_range){.topology = topology,
                               .run = run,
                               .self = self,
                               .count = count,
                               .first = count * k / threads,
                               .end = count * (k + 1) / threads};
        all[k].has_thread =
            wf_thread_start(&all[k].thread, "weft-copier", run_bound, &all[k]) == WEFT_OK;
    }
    for (const block_range *one = all; one < all + threads; one++) {
        if (one->has_thread)
            (void)pthread_join(one->thread, NULL);
        for (int64_t block = one->first; !one->has_thread && block < one->end; block++)
            run(self, block);
    }
    return true;
}
