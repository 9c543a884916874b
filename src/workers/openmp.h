/* The program's own OpenMP runtime, which Weft finds at run time and never links. OpenMP's
 * settings, and the threads of a parallel region, belong to the thread that makes the call. */
#ifndef WF_WORKERS_OPENMP_H
#define WF_WORKERS_OPENMP_H

#include <stdatomic.h>

#include "util/cpus.h"

/* The runtime's entry points. They are called under no lock, on the thread whose settings are
 * meant. Only the last four may be NULL. */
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

    /* Test `set_blocktime` (only libomp has it) or `pause_resource` before using its pair. */
    int (*get_blocktime)(void);
    void (*set_blocktime)(int milliseconds);
    int (*get_initial_device)(void);
    int (*pause_resource)(int kind, int device);
} wf_openmp;

extern _Atomic(const wf_openmp *) wf_openmp_found;

/* Returns NULL until a search has succeeded. After that the result never changes. */
static inline const wf_openmp *wf_openmp_known(void)
{
    return atomic_load_explicit(&wf_openmp_found, memory_order_acquire);
}

/* If no runtime is known yet, searches the libraries loaded since the last search. It calls dlopen,
 * which takes the loader's lock, only if one of them is named like a runtime. */
const wf_openmp *wf_openmp_search(void);

/* If the runtime binds threads, adds the processors of its places to `cpus`. Returns whether it
 * added any. The runtime may bind the calling thread. */
bool wf_openmp_add_places(const wf_openmp *openmp, wf_cpus *cpus);

/* Call this on each of Weft's threads before it uses OpenMP. From then on the thread's parallel
 * regions have one thread, and do not change its binding. Only the first call has an effect. */
void wf_openmp_confine_self(const wf_openmp *openmp);

/* Stops the other threads of the caller's last parallel region from spinning. `threads` is the size
 * of that region. */
void wf_openmp_stop_spinning(const wf_openmp *openmp, int32_t threads);

#endif
