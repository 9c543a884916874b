#include "util/thread.h"

#include <limits.h>
#include <linux/futex.h>
#include <sched.h>
#include <signal.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "util/clock.h"
#include "util/error.h"

/* Word by word, which needs no lock to get right in a fork. A mixture of two is harmless. */
static _Atomic uint64_t process_cpus[sizeof(wf_cpus) / sizeof(uint64_t)];

void wf_set_process_cpus(const wf_cpus *cpus)
{
    uint64_t words[WF_COUNT(process_cpus)];
    memcpy(words, cpus, sizeof words);
    for (size_t k = 0; k < WF_COUNT(words); k++)
        atomic_store(&process_cpus[k], words[k]);
}

wf_cpus wf_process_cpus(void)
{
    uint64_t words[WF_COUNT(process_cpus)];
    for (size_t k = 0; k < WF_COUNT(words); k++)
        words[k] = atomic_load(&process_cpus[k]);
    wf_cpus cpus;
    memcpy(&cpus, words, sizeof cpus);
    return cpus;
}

/* The process may have lost those processors since, and then any will do. */
static int create_on_process_cpus(pthread_t *thread, void *(*run)(void *), void *arg)
{
    const wf_cpus cpus = wf_process_cpus();
    pthread_attr_t attributes;
    int error = pthread_attr_init(&attributes);
    if (error)
        return error;
    error = pthread_attr_setaffinity_np(&attributes, sizeof cpus.sets, cpus.sets);
    error = error ? error : pthread_create(thread, &attributes, run, arg);
    (void)pthread_attr_destroy(&attributes);
    return error ? pthread_create(thread, NULL, run, arg) : 0;
}

weft_status wf_thread_start(pthread_t *thread, const char *name, void *(*run)(void *), void *arg)
{
    static const int synchronous[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGSYS, SIGPROF};
    sigset_t blocked;
    sigset_t before;
    (void)sigfillset(&blocked);
    for (size_t k = 0; k < WF_COUNT(synchronous); k++)
        (void)sigdelset(&blocked, synchronous[k]);

    (void)pthread_sigmask(SIG_SETMASK, &blocked, &before);
    const int error = create_on_process_cpus(thread, run, arg);
    (void)pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (error)
        return wf_fail(WEFT_ERR_SYSTEM, "cannot start the thread %s: %s", name, strerror(error));
    (void)pthread_setname_np(*thread, name);
    return WEFT_OK;
}

void wf_run_together(int64_t count, void *(*run)(void *), void *arg)
{
    pthread_t threads[WF_MOST_TOGETHER];
    int64_t started = 0;
    while (started < wf_min(count, WF_MOST_TOGETHER) - 1 &&
           wf_thread_start(&threads[started], "weft-copier", run, arg) == WEFT_OK)
        started++;
    run(arg);
    while (started)
        (void)pthread_join(threads[--started], NULL);
}

uint64_t wf_thread_id(void)
{
    static _Atomic uint64_t last;
    static _Thread_local uint64_t id;
    if (!id)
        id = atomic_fetch_add(&last, 1) + 1;
    return id;
}

void wf_back_off(int64_t waited)
{
    if (waited < WF_BUSY_WAIT) {
        wf_pause();
    } else if (waited < 2 * WF_MILLISECOND) {
        (void)sched_yield();
    } else {
        const struct timespec nap = wf_timespec(wf_min(waited / 200, WF_MILLISECOND / 2));
        (void)nanosleep(&nap, NULL);
    }
}

void wf_futex_wait(_Atomic uint32_t *word, uint32_t expected, int64_t timeout)
{
    const struct timespec limit = wf_timespec(timeout);
    (void)syscall(SYS_futex, word, FUTEX_WAIT_PRIVATE, expected,
                  timeout == WF_FOREVER ? NULL : &limit, NULL, 0);
}

void wf_futex_wake(_Atomic uint32_t *word)
{
    (void)syscall(SYS_futex, word, FUTEX_WAKE_PRIVATE, INT_MAX, NULL, NULL, 0);
}

void wf_lock_contended(wf_lock *lock)
{
    const int64_t start = wf_now();
    while (atomic_load_explicit(&lock->held, memory_order_relaxed) ||
           atomic_exchange_explicit(&lock->held, true, memory_order_acquire))
        wf_back_off(wf_now() - start);
}
