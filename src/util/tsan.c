#include "util/tsan.h"

__attribute__((weak)) void wf_tsan_runtime_hide(void) __asm__("__tsan_ignore_thread_begin");
__attribute__((weak)) void wf_tsan_runtime_show(void) __asm__("__tsan_ignore_thread_end");

static _Thread_local bool is_own_thread;
static _Thread_local int32_t checking_depth;

void *wf_tsan_run_hidden(void *(*run)(void *), void *arg)
{
    if (!wf_tsan_runtime_hide || !wf_tsan_runtime_show)
        return run(arg);
    is_own_thread = true;
    wf_tsan_runtime_hide();
    void *const result = run(arg);
    wf_tsan_runtime_show(); /* The sanitizer aborts if a thread ends while it is hidden. */
    return result;
}

void wf_tsan_begin_checking(void)
{
    if (is_own_thread && checking_depth++ == 0)
        wf_tsan_runtime_show();
}

void wf_tsan_end_checking(void)
{
    if (is_own_thread && --checking_depth == 0)
        wf_tsan_runtime_hide();
}
