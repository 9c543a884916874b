/* The program's own OpenMP runtime, which Weft finds and never links. Its settings, and the threads
 * of a parallel region, belong to the thread that calls. */
#ifndef WF_WORKERS_OPENMP_H
#define WF_WORKERS_OPENMP_H

#include <stdatomic.h>

#include "util/cpus.h"

typedef struct {
    const char *file;
    void (*parallel)(void (*run)(void *), void *arg, unsigned threads, unsigned flags);
    void (*set_num_threads)(int threads);
    int (*get_thread_num)(void);
    int (*get_num_threads)(void);
    int (*get_num_procs)(void);
    int (*get_proc_bind)(void);
    int (*get_num_places)(void);
    int (*get_place_num_procs)(int place);
    void (*get_place_proc_ids)(int place, int *ids);

    /* Each pair may be NULL. */
    int (*get_blocktime)(void);
    void (*set_blocktime)(int milliseconds);
    int (*get_initial_device)(void);
    int (*pause_resource)(int kind, int device);
} wf_openmp;

extern _Atomic(const wf_openmp *) wf_openmp_found;

/* NULL until a search has succeeded. From then on it never changes. */
static inline const wf_openmp *wf_openmp_known(void)
{
    return atomic_load_explicit(&wf_openmp_found, memory_order_acquire);
}

/* Searches the libraries loaded since the last search, if none is known yet. Takes the loader's
 * lock only when one of them is named like a runtime. */
const wf_openmp *wf_openmp_search(void);

/* Adds the processors of its places, if the runtime binds threads, and returns whether there were
 * any. May bind the calling thread. */
bool wf_openmp_add_places(const wf_openmp *openmp, wf_cpus *cpus);

/* On one of Weft's threads, before anything else: from now on its regions have one thread, and
 * leave its binding alone. Only the first call does anything. */
void wf_openmp_confine_self(const wf_openmp *openmp);

/* Ends the spinning of the other threads of the caller's last region, which had that many. */
void wf_openmp_rest(const wf_openmp *openmp, int32_t threads);

#endif
