/* Support for programs that are built with ThreadSanitizer, while Weft itself is not.
 *
 * The sanitizer cannot see the atomic operations of code that it did not instrument, so Weft tells
 * it which work is ordered after which. It does see Weft's calls of functions such as memcpy and
 * free, so Weft's own threads hide their accesses except while they run an operation.
 *
 * When Weft itself is instrumented, all of this is off. It would hide Weft's own races. */
#ifndef WF_UTIL_TSAN_H
#define WF_UTIL_TSAN_H

#include "util/basics.h"

#if defined(__SANITIZE_THREAD__)
#define WF_IS_INSTRUMENTED 1
#elif defined(__has_feature)
#if __has_feature(thread_sanitizer)
#define WF_IS_INSTRUMENTED 1
#endif
#endif

/* The sanitizer's runtime defines these. Without it their addresses are NULL. */
__attribute__((weak)) void wf_tsan_runtime_acquire(const void *key) __asm__("__tsan_acquire");
__attribute__((weak)) void wf_tsan_runtime_release(const void *key) __asm__("__tsan_release");

static inline bool wf_tsan_is_on(void)
{
#ifdef WF_IS_INSTRUMENTED
    return false;
#else
    return WF_UNLIKELY(wf_tsan_runtime_acquire != NULL);
#endif
}

/* All that a thread did before it released a key is ordered before what another thread does after
 * it acquires that key. A key is any address, and is never read. */
static inline void wf_tsan_acquire(const void *key)
{
    if (wf_tsan_is_on())
        wf_tsan_runtime_acquire(key);
}

static inline void wf_tsan_release(const void *key)
{
    if (wf_tsan_is_on())
        wf_tsan_runtime_release(key);
}

/* ---- The rest may be called only if wf_tsan_is_on(). */

/* Calls the main function of one of Weft's threads, with the thread's accesses hidden. */
void *wf_tsan_run_hidden(void *(*run)(void *), void *arg);

/* Between these calls the sanitizer sees the thread's accesses. They nest, and they do nothing on
 * a thread that is not Weft's. */
void wf_tsan_begin_checking(void);
void wf_tsan_end_checking(void);

#endif
