#include "util/thread.h"

#include <errno.h>
#include <limits.h>
#include <linux/futex.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "util/clock.h"
#include "util/error.h"

/* The set is copied word by word without a lock, so a fork cannot leave it locked. A reader that
 * sees a mixture of two sets comes to no harm. */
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

/* The process may have lost those processors meanwhile. The thread then runs on any processor. */
static int create_on_process_cpus(pthread_t *thread, size_t stack, void *(*run)(void *), void *arg)
{
    const wf_cpus cpus = wf_process_cpus();
    pthread_attr_t attributes;
    int error = pthread_attr_init(&attributes);
    if (error)
        return error;
    if (stack)
        (void)pthread_attr_setstacksize(&attributes, stack);
    error = pthread_attr_setaffinity_np(&attributes, sizeof cpus.sets, cpus.sets);
    error = error ? error : pthread_create(thread, &attributes, run, arg);
    if (error && pthread_attr_setaffinity_np(&attributes, 0, cpus.sets) == 0)
        error = pthread_create(thread, &attributes, run, arg);
    (void)pthread_attr_destroy(&attributes);
    return error;
}

typedef struct {
    void *(*run)(void *);
    void *arg;
} thread_main;

static void *run_hidden(void *allocated)
{
    const thread_main own = *(const thread_main *)allocated;
    free(allocated);
    return wf_tsan_run_hidden(own.run, own.arg);
}

static int create_under_tsan(pthread_t *thread, size_t stack, void *(*run)(void *), void *arg)
{
    thread_main *const own = malloc(sizeof *own);
    if (!own)
        return ENOMEM;
    *own = (thread_main){run, arg};
    const int error = create_on_process_cpus(thread, stack, run_hidden, own);
    if (error)
        free(own);
    return error;
}

/* A `stack` of 0 gives the default size. */
static weft_status start(pthread_t *thread, const char *name, size_t stack, void *(*run)(void *),
                         void *arg)
{
    static const int synchronous[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGSYS, SIGPROF};
    sigset_t blocked;
    sigset_t before;
    (void)sigfillset(&blocked);
    for (size_t k = 0; k < WF_COUNT(synchronous); k++)
        (void)sigdelset(&blocked, synchronous[k]);

    (void)pthread_sigmask(SIG_SETMASK, &blocked, &before);
    const int error = wf_tsan_is_on() ? create_under_tsan(thread, stack, run, arg)
                                      : create_on_process_cpus(thread, stack, run, arg);
    (void)pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (error)
        return wf_fail(WEFT_ERR_SYSTEM, "cannot start the thread %s: %s", name, strerror(error));
    (void)pthread_setname_np(*thread, name);
    return WEFT_OK;
}

weft_status wf_thread_start(pthread_t *thread, const char *name, void *(*run)(void *), void *arg)
{
    return start(thread, name, 0, run, arg);
}

typedef struct {
    weft_status (*run)(void *);
    void *arg;
    weft_status status;
    char message[WF_MESSAGE_SIZE];
} deep_call;

static void *run_deep_call(void *self)
{
    deep_call *const call = self;
    call->status = call->run(call->arg);
    (void)snprintf(call->message, sizeof call->message, "%s", wf_message());
    return NULL;
}

weft_status wf_run_on_large_stack(weft_status (*run)(void *), void *arg)
{
    deep_call call = {.run = run, .arg = arg};
    pthread_t thread;
    WF_TRY(start(&thread, "weft-compiler", (size_t)64 << 20, run_deep_call, &call));
    (void)pthread_join(thread, NULL);
    return call.status == WEFT_OK ? WEFT_OK : wf_fail(call.status, "%s", call.message);
}

void wf_run_on_threads(int64_t count, void *(*run)(void *), void *arg)
{
    pthread_t threads[WF_MAX_RUN_THREADS];
    int64_t started = 0;
    while (started < wf_min(count, WF_MAX_RUN_THREADS) - 1 &&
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

/* The values of a lock's `waiters`. */
enum { NO_WAITER, ONE_WAITER, MANY_WAITERS };
#define LONGEST_SLEEP (100 * WF_MILLISECOND)

static void wake_one(_Atomic uint32_t *word)
{
    (void)syscall(SYS_futex, word, FUTEX_WAKE_PRIVATE, 1, NULL, NULL, 0);
}

/* Dropping a lock wakes nobody, so that it costs only a store. Waiters must therefore poll. But
 * many polling threads would keep the holder from running. So after a short spin only one waiter
 * polls, and the others sleep until it is their turn. */
void wf_lock_contended(wf_lock *lock)
{
    const int64_t start = wf_now();
    while (wf_now() - start < WF_BUSY_WAIT) {
        if (wf_raw_lock_try(lock))
            return;
        wf_pause();
    }
    uint32_t state = NO_WAITER;
    if (!atomic_compare_exchange_strong(&lock->waiters, &state, ONE_WAITER)) {
        while (atomic_exchange(&lock->waiters, MANY_WAITERS) != NO_WAITER) {
            /* The sleep has a time limit, because a forked child may inherit a lock whose polling
             * waiter does not exist in the child. */
            const int64_t asleep_at = wf_now();
            wf_futex_wait(&lock->waiters, MANY_WAITERS, LONGEST_SLEEP);
            if (wf_now() - asleep_at >= LONGEST_SLEEP && wf_raw_lock_try(lock)) {
                /* This thread may have been woken to take its turn at polling, so it wakes
                 * another. */
                wake_one(&lock->waiters);
                return;
            }
        }
    }
    for (const int64_t since = wf_now(); !wf_raw_lock_try(lock);)
        wf_back_off(wf_now() - since + WF_BUSY_WAIT);
    if (atomic_exchange(&lock->waiters, NO_WAITER) == MANY_WAITERS)
        wake_one(&lock->waiters);
}
