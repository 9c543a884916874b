/* The first launch of a kernel reads its text, proves it and loads its code. A process does that
 * only once, so each fault is injected in a child of its own. */
#include "trial.h"

enum { COUNT = 12, BINS = 4, FAULT_NOT_REACHED = 2 };

/* clang-format off */
WEFT_KERNEL(count_next, (i), (WEFT_IN(int32_t, x, WEFT_ALL), WEFT_INOUT(int32_t, bins, WEFT_ALL)),
{
    bins[x[(i + 1) % WEFT_EXTENT(x, 0)] / 3]++;
})
/* clang-format on */

static fault planned;

/* Whatever the fault did, the later launches must still have their sums and their guards. */
static int launch_with_fault(void)
{
    reopen("threads=2");
    const weft_buffer x = ramp(weft_shape(COUNT)), bins = zeros(weft_shape(BINS));
    fail_nth(planned);
    count_next(q, weft_shape(COUNT), x, bins);
    const weft_status status = weft_wait(q);
    stop_failing();
    if (status == WEFT_OK)
        CHECK_ALL(bins, COUNT / BINS);
    else if (!CHECK(has_failed_a_call() &&
                    (status == WEFT_ERR_NO_MEMORY || status == WEFT_ERR_SYSTEM)))
        note("%s", weft_error());

    fill(q, bins, 0);
    count_next(q, weft_shape(COUNT), x, bins);
    CHECK_ALL(bins, COUNT / BINS);
    kernel_add(q, x, 1);
    count_next(q, weft_shape(COUNT), x, bins);
    CHECK_STATUS(weft_wait(q), WEFT_ERR_ACCESS);
    CHECK_OK(close_context());
    return has_failed_a_call() ? 0 : FAULT_NOT_REACHED;
}

TEST(a_first_launch_survives_each_fault)
{
    CHECK_OK(close_context());
    for (call_kind kind = HOST_MEMORY; kind <= THREAD_START; kind++) {
        int status = 0;
        for (planned = (fault){kind, 1, false}; status == 0; planned.nth++)
            status = run_in_child(launch_with_fault);
        if (!CHECK_EQ(status, FAULT_NOT_REACHED))
            note("after failing call %lld of kind %d", (long long)planned.nth - 1, (int)kind);
        else
            note("failed %lld calls of kind %d in turn", (long long)planned.nth - 2, (int)kind);
    }
}
