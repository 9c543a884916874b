/* Starts threads, and provides the locks and waits that they use. */
#ifndef WF_UTIL_THREAD_H
#define WF_UTIL_THREAD_H

#include <pthread.h>
#include <stdatomic.h>

#include "util/cpus.h"
#include "util/tsan.h"

/* The processors that the process was given, as found when a context last opened. */
void wf_set_process_cpus(const wf_cpus *cpus);
wf_cpus wf_process_cpus(void);

/* Starts a thread that runs on those processors, whatever its creator is bound to. The thread
 * blocks all asynchronous signals, which belong to the program. */
weft_status wf_thread_start(pthread_t *thread, const char *name, void *(*run)(void *), void *arg);

/* Calls `run` on a new thread with a stack of 64 MiB, and waits for it. That is for deep recursion,
 * since the caller's stack may be small. The caller gets the status and the message. */
weft_status wf_run_on_large_stack(weft_status (*run)(void *), void *arg);

/* Calls `run` on the caller's thread and on up to `count` - 1 new ones, and waits for them. */
enum { WF_MAX_RUN_THREADS = 16 };
void wf_run_on_threads(int64_t count, void *(*run)(void *), void *arg);

/* The id is never zero, and is never reused within a process. */
uint64_t wf_thread_id(void);

static inline void wf_pause(void)
{
#if defined(__x86_64__)
    __builtin_ia32_pause();
#elif defined(__aarch64__)
    __asm__ volatile("yield");
#endif
}

enum { WF_BUSY_WAIT = 10000 };

/* One pause of a polling loop that has lasted `waited` nanoseconds: it spins up to WF_BUSY_WAIT,
 * then yields, then sleeps. */
void wf_back_off(int64_t waited);

/* Sleeps while *word is `expected`, up to `timeout` nanoseconds. May return early. */
void wf_futex_wait(_Atomic uint32_t *word, uint32_t expected, int64_t timeout);
void wf_futex_wake(_Atomic uint32_t *word);

/* A lock for short sections that call no driver and no user code. Dropping it costs one plain
 * store, which is less than a pthread mutex costs. A zeroed lock is free. */
typedef struct {
    atomic_bool held;
    _Atomic uint32_t waiters; /* a futex on which all threads that wait long sleep, except one */
} wf_lock;

void wf_lock_contended(wf_lock *lock);

/* ThreadSanitizer is not told about these three. They are for the scheduler's locks, which would
 * otherwise make unrelated tasks seem ordered, and so hide the program's races. */
static inline void wf_raw_lock_take(wf_lock *lock)
{
    if (WF_UNLIKELY(atomic_exchange_explicit(&lock->held, true, memory_order_acquire)))
        wf_lock_contended(lock);
}

static inline bool wf_raw_lock_try(wf_lock *lock)
{
    return !atomic_load_explicit(&lock->held, memory_order_relaxed) &&
           !atomic_exchange_explicit(&lock->held, true, memory_order_acquire);
}

static inline void wf_raw_lock_drop(wf_lock *lock)
{
    atomic_store_explicit(&lock->held, false, memory_order_release);
}

static inline void wf_lock_take(wf_lock *lock)
{
    wf_raw_lock_take(lock);
    wf_tsan_acquire(lock);
}

static inline void wf_lock_drop(wf_lock *lock)
{
    wf_tsan_release(lock);
    wf_raw_lock_drop(lock);
}

#endif
