/* What stall=auto reports. This file intercepts the call from libweft-mpi to libweft, and shortens
 * the default of one minute. That works only if the two are shared libraries. */
#include <dlfcn.h>
#include <pthread.h>
#include <weft/detail/extension.h>

#include "../../support/stderr.h"
#include "ranks.h"

enum { MILLISECOND = 1000000 };

static const weft_services_ *real;
static weft_services_ wrapped;
static int64_t usual_patience, short_patience;

static weft_context *open_impatiently(const weft_extension_ *extension, const char *options,
                                      int *argc, char **argv)
{
    weft_extension_ changed = *extension;
    usual_patience = extension->patience;
    if (short_patience && changed.patience)
        changed.patience = short_patience;
    return real->open(&changed, options, argc, argv);
}

static void wrap_services(void)
{
    const weft_services_ *(*find)(uint32_t) = NULL;
    *(void **)&find = dlsym(RTLD_NEXT, "weft_extension_services");
    real = find(WEFT_EXTENSION_VERSION_);
    wrapped = *real;
    wrapped.open = open_impatiently;
}

const weft_services_ *weft_extension_services(uint32_t version)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, wrap_services);
    return version == WEFT_EXTENSION_VERSION_ ? &wrapped : NULL;
}

static void reopen_impatiently(const char *options)
{
    short_patience = 40 * (int64_t)MILLISECOND;
    reopen(options);
    short_patience = 0;
}

TEST_RANKS(ON_CPU, on_every_count, by_default_a_context_of_several_ranks_waits_a_minute)
{
    CHECK_STRING(weft_option(ctx, "stall"), "auto");
    CHECK_EQ(usual_patience / MILLISECOND, ranks > 1 ? 60000 : 0);
}

/* Meanwhile the first rank waits in one of the program's own barriers. */
TEST_RANKS(ON_CPU | ON_SIM, on_pairs, a_wait_for_a_message_is_reported_with_its_call)
{
    reopen_impatiently("threads=1");
    const weft_buffer x = distributed_ramp(weft_shape(4), NULL), all = zeros(weft_shape(4));
    stderr_catch *const caught = catch_stderr();
    if (rank == 1) {
        weft_copy(q, all, x);
        CHECK(stderr_comes_to_say(caught, ": no progress for 0.04 s\n"));
        CHECK(stderr_comes_to_say(caught,
                                  "the MPI message from rank 0 has not completed; it is part of "
                                  "weft_copy, writing [0, 4) of an ordinary buffer of int32_t, "
                                  "reading [0, 4) of 'shared' (1)\n"));
    }
    barrier();
    if (rank == 0) {
        CHECK_STRING(stderr_so_far(caught), "");
        weft_copy(q, all, x);
    }
    CHECK_INTS(all, 0, 1, 2, 3);
    CHECK_OK(close_context());
    caught_stderr(caught);
}

typedef struct {
    stderr_catch *caught;
    const char *words;
} awaited_report;

static void *release_other_rank(void *argument)
{
    const awaited_report *const report = argument;
    CHECK(stderr_comes_to_say(report->caught, report->words));
    barrier();
    return NULL;
}

/* The first rank makes the call only after the second rank has reported that it is waiting in the
 * call. */
static void check_blocked_call_is_reported(void (*call)(void), const char *words)
{
    awaited_report report = {catch_stderr(),
                             formatted("waits for the others to make the same call: %s", words)};
    pthread_t releaser;
    const bool has_thread =
        rank == 1 && CHECK_EQ(pthread_create(&releaser, NULL, release_other_rank, &report), 0);
    if (!has_thread)
        barrier();
    call();
    if (has_thread)
        pthread_join(releaser, NULL);
    caught_stderr(report.caught);
}

static void close_it(void)
{
    CHECK_OK(close_context());
}

static void create_buffer(void)
{
    CHECK_OK(distributed(weft_shape(4), NULL).status);
}

TEST_RANKS(ON_CPU, on_pairs, a_wait_in_the_close_or_in_an_agreement_is_reported)
{
    reopen_impatiently("threads=1");
    check_blocked_call_is_reported(close_it, "weft_close\n");
    reopen_impatiently("threads=1,check=1");
    check_blocked_call_is_reported(create_buffer, "weft_mpi_buffer_create of 'shared', [0, 4)");
    reopen("threads=1,stall=0.04");
    check_blocked_call_is_reported(close_it, "weft_close\n");
}

/* Each part lasts ten times as long as the stall limit. */
TEST_RANKS(ON_CPU, on_pairs, a_long_task_is_not_reported_and_with_stall_0_nothing_is)
{
    for (int32_t is_off = 0; is_off < 2; is_off++) {
        reopen_impatiently(is_off ? "threads=1,stall=0" : "threads=1");
        stderr_catch *const caught = catch_stderr();
        gate *const end = gate_create();
        if (!is_off)
            task_await(q, end, unrelated());
        const weft_event received = weft_mpi_receive(q, zeros(weft_shape(1)), 1 - rank, 0);
        CHECK_STATUS(weft_event_wait_for(received, 0.4), WEFT_ERR_TIMEOUT);
        CHECK_STRING(stderr_so_far(caught), "");
        barrier();
        weft_mpi_send(q, zeros(weft_shape(1)), 1 - rank, 0);
        gate_open(end);
        CHECK_OK(close_context());
        caught_stderr(caught);
    }
}
