#include "workers/openmp.h"

#include <dlfcn.h>
#include <limits.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "util/thread.h"

enum { PAUSE_SOFT = 1 }; /* omp_pause_soft */

_Atomic(const wf_openmp *) wf_openmp_found;

/* This lock is held across a fork, so that no child finds the loader's list of libraries locked by
 * a search. Never call dlopen or dlsym under it: a library's constructor may be waiting for it. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static uint64_t loads_searched;

static void take_lock(void)
{
    (void)pthread_mutex_lock(&lock);
}

static void drop_lock(void)
{
    (void)pthread_mutex_unlock(&lock);
}

static void watch_forks(void)
{
    (void)pthread_atfork(take_lock, drop_lock, drop_lock);
}

typedef struct {
    uint64_t loads;
    char path[PATH_MAX]; /* empty if no runtime was found */
} candidate;

/* Python's wheels carry copies with names such as libgomp-a34b3233.so.1. */
static bool is_named_like_a_runtime(const char *path)
{
    static const char *const stems[] = {"libgomp", "libomp", "libiomp5"};
    const char *const slash = strrchr(path, '/');
    const char *const name = slash ? slash + 1 : path;
    for (size_t k = 0; k < WF_COUNT(stems); k++) {
        const size_t length = strlen(stems[k]);
        if (strncmp(name, stems[k], length) == 0 && (name[length] == '.' || name[length] == '-'))
            return true;
    }
    return false;
}

static int look_at_library(struct dl_phdr_info *library, size_t size, void *self)
{
    (void)size;
    candidate *const found = self;
    found->loads = library->dlpi_adds;
    if (found->loads == loads_searched)
        return 1;
    if (!is_named_like_a_runtime(library->dlpi_name))
        return 0;
    (void)snprintf(found->path, sizeof found->path, "%s", library->dlpi_name);
    return 1;
}

static bool find(void *library, const char *name, void *function)
{
    void *const address = dlsym(library, name);
    memcpy(function, &address, sizeof address);
    return address != NULL;
}

static bool find_functions(void *library, wf_openmp *openmp)
{
#define FIND(prefix, field) find(library, #prefix #field, (void *)&openmp->field)
    if (!FIND(kmp_, get_blocktime) || !FIND(kmp_, set_blocktime))
        openmp->set_blocktime = NULL;
    if (!FIND(omp_, get_initial_device) || !FIND(omp_, pause_resource))
        openmp->pause_resource = NULL;
    return FIND(GOMP_, parallel) && FIND(omp_, set_num_threads) && FIND(omp_, get_thread_num) &&
           FIND(omp_, get_num_threads) && FIND(omp_, get_num_procs) && FIND(omp_, get_proc_bind) &&
           FIND(omp_, get_num_places) && FIND(omp_, get_place_num_procs) &&
           FIND(omp_, get_place_proc_ids);
#undef FIND
}

/* A runtime in the program's global scope is preferred to the one at `path`. The library is never
 * closed, because threads that have used it call into it when they exit. */
static bool open_runtime(const char *path, wf_openmp *openmp)
{
    Dl_info about;
    void *const global = dlsym(RTLD_DEFAULT, "GOMP_parallel");
    void *const library =
        dlopen(global && dladdr(global, &about) ? about.dli_fname : path, RTLD_LAZY | RTLD_NOLOAD);
    if (!library)
        return false;
    if (!find_functions(library, openmp) || !dladdr(dlsym(library, "GOMP_parallel"), &about)) {
        (void)dlclose(library);
        return false;
    }
    openmp->file = about.dli_fname;
    return true;
}

const wf_openmp *wf_openmp_search(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    static wf_openmp kept;
    if (wf_openmp_known())
        return wf_openmp_known();
    (void)pthread_once(&once, watch_forks);

    candidate found;
    found.loads = 0;
    found.path[0] = '\0';
    take_lock();
    (void)dl_iterate_phdr(look_at_library, &found);
    drop_lock();
    wf_openmp opened = {0};
    const bool is_usable = found.path[0] && open_runtime(found.path, &opened);

    take_lock();
    loads_searched = found.loads;
    if (is_usable && !wf_openmp_known()) {
        kept = opened;
        atomic_store(&wf_openmp_found, &kept);
    }
    drop_lock();
    return wf_openmp_known();
}

bool wf_openmp_add_places(const wf_openmp *openmp, wf_cpus *cpus)
{
    const int places = openmp->get_proc_bind() ? openmp->get_num_places() : 0;
    bool has_any = false;
    for (int place = 0; place < places; place++) {
        const int count = openmp->get_place_num_procs(place);
        int *const ids = count > 0 ? calloc((size_t)count, sizeof *ids) : NULL;
        if (!ids)
            continue;
        openmp->get_place_proc_ids(place, ids);
        for (int k = 0; k < count; k++)
            wf_cpus_add(cpus, ids[k]);
        free(ids);
        has_any = true;
    }
    return has_any;
}

static void do_nothing(void *unused)
{
    (void)unused;
}

static void unbind(void *unused)
{
    (void)unused;
    const wf_cpus all = wf_process_cpus();
    wf_cpus_bind_self(&all);
}

/* A runtime binds a thread at the thread's first parallel region, and libomp takes the mask of the
 * first such thread as the mask of the whole process. So an empty first region runs here, while the
 * thread is unbound. */
void wf_openmp_confine_self(const wf_openmp *openmp)
{
    static _Thread_local bool is_confined;
    if (is_confined)
        return;
    is_confined = true;
    wf_cpus own = {0};
    wf_cpus_add_thread(&own, 0);
    unbind(NULL);
    openmp->set_num_threads(1);
    openmp->parallel(do_nothing, NULL, 1, 0);
    wf_cpus_bind_self(&own);
}

/* In libomp, a pause would stop every thread of the process, and idle threads are reused for other
 * callers. So there the threads are unbound and put to sleep instead. In libgomp, a pause ends only
 * the caller's threads. */
void wf_openmp_stop_spinning(const wf_openmp *openmp, int32_t threads)
{
    if (openmp->set_blocktime) {
        const int before = openmp->get_blocktime();
        openmp->set_blocktime(0);
        openmp->parallel(unbind, NULL, (unsigned)threads, 0);
        openmp->set_blocktime(before);
    } else if (openmp->pause_resource) {
        (void)openmp->pause_resource(PAUSE_SOFT, openmp->get_initial_device());
    }
    openmp->set_num_threads(1);
}
