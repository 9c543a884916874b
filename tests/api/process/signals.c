/* Weft does not handle, block or consume the program's signals. */
#include <dirent.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <time.h>
#include <unistd.h>

#include "../../support/fixtures.h"

enum { LARGE = 3 << 20 };

static atomic_int interruptions;

static void count_interruption(int number)
{
    (void)number;
    interruptions++;
}

typedef struct {
    pthread_t victim, thread;
    atomic_bool is_over;
    struct sigaction before;
} storm;

static void *keep_interrupting(void *self)
{
    storm *const own = self;
    while (!own->is_over) {
        pthread_kill(own->victim, SIGUSR1);
        usleep(100);
    }
    return NULL;
}

/* The handler has no SA_RESTART, so every blocking system call of this thread fails with EINTR. */
static storm *start_storm(void)
{
    storm *const own = scratch(sizeof *own);
    own->victim = pthread_self();
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = count_interruption}, &own->before);
    CHECK_EQ(pthread_create(&own->thread, NULL, keep_interrupting, own), 0);
    return own;
}

static void end_storm(storm *own)
{
    own->is_over = true;
    pthread_join(own->thread, NULL);
    linger(); /* lets the last signal arrive */
    sigaction(SIGUSR1, &own->before, NULL);
}

static atomic_int bodies_done;

/* This task lasts until the waiting thread has been interrupted many times. */
static int outlast_signals(const weft_frame *frame)
{
    for (const int start = interruptions; interruptions < start + 20;)
        usleep(200);
    *(int32_t *)frame->view[0].ptr += 1;
    bodies_done++;
    return 0;
}

static weft_event slow_increment(weft_buffer x)
{
    static const weft_task task = {.name = "outlast", .cpu = outlast_signals};
    kernel_add(q, x, 0);
    return weft_submit(q, &task, NULL, 0, weft_update(x));
}

TEST_EVERYWHERE(no_wait_ends_early_or_fails_when_it_is_interrupted)
{
    storm *const raging = start_storm();
    reopen("trace=/dev/null");
    int32_t host[2] = {0, 0};
    const weft_buffer x = wrap(host, weft_shape(1)), y = wrap(host + 1, weft_shape(1));
    weft_view view;
    bodies_done = 0;
    CHECK(weft_event_wait(slow_increment(x)) == WEFT_OK && bodies_done == 1);
    CHECK(weft_event_wait_for(slow_increment(x), 50) == WEFT_OK && bodies_done == 2);
    slow_increment(x);
    CHECK(weft_wait(q) == WEFT_OK && bodies_done == 3);
    slow_increment(x);
    CHECK(weft_wait_for(q, 50) == WEFT_OK && bodies_done == 4);
    slow_increment(x);
    CHECK_INTS(x, 5);
    slow_increment(x);
    CHECK(weft_map(x, WEFT_READ, &view) == WEFT_OK && *(int32_t *)view.ptr == 6);
    weft_unmap(x);
    slow_increment(x);
    CHECK(weft_put(x, &(int32_t){70}) == WEFT_OK && bodies_done == 7);
    slow_increment(x);
    CHECK(weft_buffer_release(x) == WEFT_OK && host[0] == 71);

    const weft_buffer large = ramp(weft_shape(LARGE));
    kernel_add(q, large, 1);
    CHECK_EQ(contents(large)[LARGE - 1], LARGE);
    slow_increment(y);
    CHECK(close_context() == WEFT_OK && host[1] == 1);
    end_storm(raging);
}

/* A wait that restarted its timeout after each signal would never end. */
TEST(a_timed_wait_ends_under_a_storm)
{
    gate *const end = gate_create();
    const weft_event stuck = task_await(q, end, unrelated());
    storm *const raging = start_storm();
    CHECK_STATUS(weft_event_wait_for(stuck, 0.05), WEFT_ERR_TIMEOUT);
    end_storm(raging);
    gate_open(end);
}

/* Returns the blocked signals of one of Weft's threads. For any other thread all bits are set. */
static uint64_t blocked_by(const char *thread, int *count)
{
    FILE *const file = fopen(formatted("/proc/self/task/%s/status", thread), "r");
    uint64_t blocked = UINT64_MAX;
    bool is_wefts = false;
    for (char line[256]; file && fgets(line, sizeof line, file);) {
        is_wefts |= strncmp(line, "Name:\tweft-", strlen("Name:\tweft-")) == 0;
        if (is_wefts && strncmp(line, "SigBlk:", strlen("SigBlk:")) == 0) {
            blocked = strtoull(line + strlen("SigBlk:"), NULL, 16);
            ++*count;
        }
    }
    if (file)
        fclose(file);
    return blocked;
}

static void start_every_kind_of_thread(void)
{
    reopen("trace=/dev/null,stall=1000");
    const weft_buffer large = ramp(weft_shape(LARGE));
    kernel_add(q, large, 1);
    kernel_add(weft_queue_create(ctx, "serial", 0), large, 1);
    CHECK_EQ(contents(large)[0], 2);
}

TEST_EVERYWHERE(every_thread_of_wefts_blocks_the_programs_signals)
{
    const int numbers[] = {SIGINT,  SIGTERM, SIGHUP,  SIGQUIT,  SIGUSR1, SIGUSR2,
                           SIGALRM, SIGCHLD, SIGPIPE, SIGWINCH, SIGIO,   SIGRTMIN};
    start_every_kind_of_thread();
    DIR *const threads = opendir("/proc/self/task");
    int count = 0;
    for (const struct dirent *entry; threads && (entry = readdir(threads));) {
        const uint64_t blocked = blocked_by(entry->d_name, &count);
        for (size_t k = 0; k < COUNT_OF(numbers); k++)
            CHECK(blocked >> (numbers[k] - 1) & 1);
    }
    if (threads)
        closedir(threads);
    if (!count)
        skip_case("/proc does not show the masks of threads");
}

/* This runs in a child process, which has no threads of a GPU's driver. If any other thread
 * received the signal, the process would be killed. */
static int take_a_signal_by_waiting(void)
{
    ctx = NULL;
    start_every_kind_of_thread();
    sigset_t term;
    int number = 0;
    sigemptyset(&term);
    sigaddset(&term, SIGTERM);
    pthread_sigmask(SIG_BLOCK, &term, NULL);
    kill(getpid(), SIGTERM);
    linger();
    CHECK(sigwait(&term, &number) == 0 && number == SIGTERM);
    return close_context();
}

TEST_ON(ON_CPU | ON_SIM, a_program_may_block_a_signal_after_the_open_and_wait_for_it)
{
    CHECK_OK(close_context());
    CHECK_EQ(run_in_child(take_a_signal_by_waiting), 0);
}

TEST(a_trace_into_a_closed_pipe_is_an_error_and_no_signal)
{
    int ends[2];
    CHECK_EQ(pipe(ends), 0);
    reopen(formatted("trace=/dev/fd/%d", ends[1]));
    close(ends[0]);
    close(ends[1]);
    task_nothing(q, unrelated());
    CHECK_STATUS(close_context(), WEFT_ERR_SYSTEM);
}

typedef struct {
    struct sigaction actions[NSIG];
    sigset_t mask;
} settings;

static const settings *read_settings(void)
{
    settings *const now = scratch(sizeof *now);
    for (int number = 1; number < NSIG; number++)
        sigaction(number, NULL, &now->actions[number]);
    pthread_sigmask(SIG_BLOCK, NULL, &now->mask);
    return now;
}

static void check_unchanged(const settings *before)
{
    const settings *const now = read_settings();
    for (int number = 1; number < NSIG; number++)
        if (!CHECK(now->actions[number].sa_handler == before->actions[number].sa_handler) ||
            !CHECK_EQ(sigismember(&now->mask, number), sigismember(&before->mask, number)))
            note("that is signal %d", number);
}

static struct sigaction at_start[NSIG];

__attribute__((constructor)) static void read_actions_at_start(void)
{
    for (int number = 1; number < NSIG; number++)
        sigaction(number, NULL, &at_start[number]);
}

/* Before any case runs, the harness has opened contexts and looked for GPUs. It has also installed
 * its own handlers for a few signals. */
TEST_EVERYWHERE(no_handler_or_mask_changes_even_by_a_compile)
{
    const settings *const before = read_settings();
    const int numbers[] = {SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGPIPE, SIGUSR2, SIGCHLD, SIGILL};
    for (size_t k = 0; k < COUNT_OF(numbers); k++)
        CHECK(before->actions[numbers[k]].sa_handler == at_start[numbers[k]].sa_handler);
    reopen("cache=off");
    kernel_add(q, zeros(weft_shape(4)), 1);
    const char *const targets[] = {"sm_80", "gfx90a"};
    for (size_t k = 0; k < COUNT_OF(targets) && strcmp(device, "cpu") == 0; k++) {
        const weft_status status = weft_compile(ctx, "__global__ void k() {}", targets[k]);
        CHECK(status == WEFT_OK || status == WEFT_ERR_NO_DEVICE);
        check_unchanged(before);
    }
    CHECK_OK(close_context());
    check_unchanged(before);
}
