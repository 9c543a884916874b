/* Starting threads, and the ways in which they wait. */
#ifndef WF_UTIL_THREAD_H
#define WF_UTIL_THREAD_H

#include <pthread.h>
#include <stdatomic.h>

#include "util/cpus.h"

/* The processors that the process was given, as found when a context last opened. */
void wf_set_process_cpus(const wf_cpus *cpus);
wf_cpus wf_process_cpus(void);

/* The thread runs on those, whatever its creator is bound to, and takes none of the program's
 * asynchronous signals. */
weft_status wf_thread_start(pthread_t *thread, const char *name, void *(*run)(void *), void *arg);

/* Calls `run` on the caller's thread and on up to `count` - 1 new ones, and waits for them. */
enum { WF_MOST_TOGETHER = 16 };
void wf_run_together(int64_t count, void *(*run)(void *), void *arg);

/* Not zero, and never the same for two threads of a process, living or not. */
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

/* For short sections that call no driver and no user code. Zero is unlocked. */
typedef struct {
    atomic_bool held;
} wf_lock;

void wf_lock_contended(wf_lock *lock);

static inline void wf_lock_take(wf_lock *lock)
{
    if (WF_RARELY(atomic_exchange_explicit(&lock->held, true, memory_order_acquire)))
        wf_lock_contended(lock);
}

static inline bool wf_lock_try(wf_lock *lock)
{
    return !atomic_load_explicit(&lock->held, memory_order_relaxed) &&
           !atomic_exchange_explicit(&lock->held, true, memory_order_acquire);
}

static inline void wf_lock_drop(wf_lock *lock)
{
    atomic_store_explicit(&lock->held, false, memory_order_release);
}

#endif
