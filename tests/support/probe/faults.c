/* Decides which call fails. All atomics are relaxed, so that a thread sanitizer sees only the
 * library's own synchronisation. */
#include <stdatomic.h>

#include "probe.h"

static _Atomic call_kind failing = CALL_KINDS;
static _Atomic int64_t calls_left;
static atomic_bool is_lasting, has_failed;

void fail_nth(fault planned)
{
    calls_left = planned.nth;
    is_lasting = planned.lasts;
    has_failed = false;
    failing = planned.kind;
}

void stop_failing(void)
{
    atomic_store_explicit(&failing, CALL_KINDS, memory_order_relaxed);
}

bool has_failed_a_call(void)
{
    return atomic_load_explicit(&has_failed, memory_order_relaxed);
}

bool is_due_to_fail(call_kind kind)
{
    if (atomic_load_explicit(&failing, memory_order_relaxed) != kind)
        return false;
    const int64_t left = atomic_fetch_sub_explicit(&calls_left, 1, memory_order_relaxed);
    if (left > 1 || (left < 1 && !atomic_load_explicit(&is_lasting, memory_order_relaxed)))
        return false;
    atomic_store_explicit(&has_failed, true, memory_order_relaxed);
    return true;
}
