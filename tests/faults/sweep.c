#include <inttypes.h>

#include "trial.h"

enum { RUNS_OF_A_LEAK = 3 };

static const struct {
    const char *name;
    int64_t quick_step;
} kinds[] = {[HOST_MEMORY] = {"host allocation", 13},
             [THREAD_START] = {"thread start", 3},
             [DEVICE_MEMORY] = {"device allocation", 1},
             [DEVICE_COPY] = {"copy", 5},
             [DEVICE_LAUNCH] = {"launch", 5},
             [DRIVER_OBJECT] = {"driver object", 13}};

static int64_t leaks_in_a_run(const scenario *what, fault planned, bool tells)
{
    start_tracking();
    run_trial(what, planned);
    return stop_tracking(tells);
}

/* Returns whether the run reached the call that should fail. Resources that the process keeps are
 * allocated only once, so a later run may make fewer calls. */
static bool fail_one(const scenario *what, fault planned)
{
    char title[48];
    snprintf(title, sizeof title, "%.17s%s, WEFT_TEST_FAULT", kinds[planned.kind].name,
             planned.lasts ? " for good" : "");
    name_progress(title, (uint64_t)planned.nth);
    LOG("failing %s=%" PRId64, title, planned.nth);
    int64_t leaks = leaks_in_a_run(what, planned, false);
    const bool was_reached = has_failed_a_call();
    for (int run = 1; run < RUNS_OF_A_LEAK && leaks && !case_has_failed(); run++)
        leaks = leaks_in_a_run(what, planned, run == RUNS_OF_A_LEAK - 1);
    if (!case_has_failed())
        CHECK_EQ(leaks, 0);
    if (case_has_failed())
        note("after failing %s=%" PRId64, title, planned.nth);
    return was_reached;
}

/* Returns how many calls it made fail. */
static int64_t fail_in_turn(const scenario *what, call_kind kind, int64_t first, int64_t step)
{
    int64_t count = 0;
    for (int64_t nth = first; !case_has_failed(); nth += step, count++) {
        if (!fail_one(what, (fault){kind, nth, false}) || case_has_failed())
            break;
        fail_one(what, (fault){kind, nth, true});
    }
    return count;
}

void sweep(scenario what)
{
    static int64_t sweeps; /* varied, so that scenarios that start alike skip different calls */
    const int64_t only = (int64_t)setting("WEFT_TEST_FAULT", 0);
    const bool is_thorough = setting("WEFT_TEST_THOROUGH", 0) || what.flags & IS_SHORT;
    is_verbose = getenv("WEFT_TEST_VERBOSE");
    weft_context *const idle = ctx; /* keeps the driver from restarting for each run */
    char counts[512] = "";
    sweeps++;
    for (call_kind kind = 0; kind < CALL_KINDS && !case_has_failed(); kind++) {
        const int64_t quick_step = kinds[kind].quick_step * (is_a_short_run() ? 3 : 1);
        const int64_t step = only ? INT32_MAX : is_thorough ? 1 : quick_step;
        const int64_t count = fail_in_turn(&what, kind, only ? only : 1 + sweeps % step, step);
        snprintf(counts + strlen(counts), sizeof counts - strlen(counts), "%s%s %" PRId64,
                 kind ? ", " : "", kinds[kind].name, count);
    }
    ctx = idle;
    note("failed in turn: %s", counts);
}
