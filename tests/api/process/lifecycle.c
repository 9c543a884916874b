/* How Weft behaves in its process: closing, fork, exit, printing nothing, and CPU masks. */
#include <dirent.h>
#include <pthread.h>
#include <sched.h>
#include <sys/stat.h>
#include <unistd.h>

#include "../../support/fixtures.h"

static weft_buffer old_buffer;
static weft_event old_event;

TEST_EVERYWHERE(buffers_and_events_die_at_close)
{
    old_buffer = zeros(weft_shape(4));
    old_event = kernel_add(q, old_buffer, 1);
    reopen("");
    kernel_add(q, zeros(weft_shape(4)), 1);
    CHECK_INVALID(read_status(old_buffer));
    CHECK_INVALID(weft_buffer_release(old_buffer));
    CHECK_INVALID(weft_event_wait(old_event));
    CHECK_REFUSED(kernel_add(q, old_buffer, 1));
}

static int use_inherited_handles(void)
{
    bool done = false;
    CHECK_INVALID(read_status(old_buffer));
    CHECK_INVALID(fill(q, old_buffer, 9).status);
    CHECK_INVALID(weft_event_wait(old_event));
    CHECK_INVALID(weft_event_query(old_event, &done));
    CHECK_INVALID(weft_wait(q));
    CHECK_INVALID(weft_record_begin(q));
    CHECK_INVALID(weft_queue_destroy(q));
    CHECK_INVALID(zeros(weft_shape(1)).status);
    CHECK(weft_queue_create(ctx, "cpu", 0) == NULL);
    CHECK_EQ(weft_counter(ctx, "tasks"), -1);
    CHECK_INVALID(close_context());
    return 0;
}

/* A GPU's driver does not survive a fork. So if the parent used a GPU, the child uses sim. */
static void open_in_child(void)
{
    ctx = NULL;
    if (strcmp(device, "cpu") != 0)
        device = "sim";
    reopen("");
}

static int open_own_context(void)
{
    open_in_child();
    const weft_buffer x = ramp(weft_shape(3));
    kernel_add(q, x, 5);
    CHECK_INTS(x, 5, 6, 7);
    CHECK_INVALID(read_status(old_buffer));
    return close_context();
}

TEST_EVERYWHERE(handles_die_in_a_forked_child_which_may_open_its_own_context)
{
    gate *const busy = gate_create();
    old_buffer = zeros(weft_shape(4));
    task_await(q, busy, weft_update(old_buffer));
    old_event = kernel_add(q, old_buffer, 1);
    CHECK_EQ(run_in_child(use_inherited_handles), 0);
    CHECK_EQ(run_in_child(open_own_context), 0);
    gate_open(busy);
    CHECK_ALL(old_buffer, 1);
}

static bool skips_busy_forks(void)
{
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
    skip_case("a sanitizer's allocator stays locked in a child if another thread was inside it");
    return true;
#else
    return false;
#endif
}

static int keep_calling(const weft_frame *frame)
{
    const gate *const stop = *(gate *const *)frame->args;
    weft_context *const other = weft_open("threads=1,device=cpu");
    while (!gate_is_open(stop)) {
        weft_buffer_release(weft_token_create(other, "token"));
        weft_buffer_release(zeros(weft_shape(4)));
    }
    ((weft_context **)frame->view[0].ptr)[0] = other;
    return 0;
}

TEST(a_fork_is_safe_while_another_thread_is_inside_the_library)
{
    if (skips_busy_forks())
        return;
    const weft_task task = {.name = "keep_calling", .cpu = keep_calling};
    const weft_buffer result = weft_buffer_create(ctx, "result", WEFT_TYPE(void *), weft_shape(1));
    gate *const stop = gate_create();
    weft_context *other = NULL;
    old_buffer = zeros(weft_shape(4));
    weft_submit(q, &task, &stop, sizeof(gate *), weft_write(result));
    for (int k = 0; k < 10 && !case_has_failed(); k++)
        CHECK_EQ(run_in_child(open_own_context), 0);
    gate_open(stop);
    CHECK_OK(weft_get(result, &other));
    CHECK_OK(weft_close(other));
}

static int exit_with_work_in_flight(void)
{
    open_in_child();
    const weft_buffer x = zeros(weft_shape(100000));
    task_await(q, gate_create(), unrelated());
    task_fail(q, "unreported", unrelated());
    for (int k = 0; k < 1000; k++)
        kernel_add(q, x, 1);
    exit(42);
}

TEST_ON(ON_CPU | ON_SIM, exiting_without_a_close_keeps_the_exit_status)
{
    CHECK_EQ(run_in_child(exit_with_work_in_flight), 42);
}

static int fail_in_silence(void)
{
    FILE *const output = tmpfile();
    struct stat written;
    if (!output || dup2(fileno(output), STDOUT_FILENO) < 0 ||
        dup2(fileno(output), STDERR_FILENO) < 0)
        return 2;
    weft_open("colour=red");
    open_in_child();
    weft_queue_create(ctx, "cuda:999", 0);
    weft_queue_create(ctx, "hip", 0);
    fill(q, zeros(weft_shape(-1)), 1);
    task_fail(q, "unreported", weft_write(ramp(weft_shape(4))));
    close_context();
    fflush(NULL);
    return fstat(fileno(output), &written) != 0 || written.st_size != 0;
}

TEST_ON(ON_CPU | ON_SIM, the_library_prints_nothing)
{
    CHECK_EQ(run_in_child(fail_in_silence), 0);
}

static int count_entries(const char *path)
{
    DIR *const folder = opendir(path);
    int count = 0;
    while (folder && readdir(folder))
        count++;
    if (folder)
        closedir(folder);
    return count;
}

TEST_EVERYWHERE(close_leaves_no_thread_or_file_behind)
{
    int threads = 0, files = 0;
    for (int round = 0; round < 10; round++) {
        reopen("trace=/dev/null");
        kernel_add(q, ramp(weft_shape(100)), 1);
        CHECK_OK(close_context());
        if (round == 0) {
            threads = count_entries("/proc/self/task");
            files = count_entries("/proc/self/fd");
        }
    }
    /* A joined thread may stay listed for a moment. */
    for (int k = 0; k < 200 && count_entries("/proc/self/task") > threads; k++)
        linger();
    CHECK(count_entries("/proc/self/task") <= threads);
    CHECK(count_entries("/proc/self/fd") <= files);
    if (!threads)
        skip_case("there is no /proc");
}

static int check_mask(const weft_frame *frame)
{
    cpu_set_t mask;
    return sched_getaffinity(0, sizeof mask, &mask) != 0 ||
           !CPU_EQUAL(&mask, (const cpu_set_t *)frame->args);
}

static int run_on_one_cpu(void)
{
    const weft_task task = {.name = "check_mask", .cpu = check_mask};
    cpu_set_t mask;
    CPU_ZERO(&mask);
    CPU_SET(sched_getcpu(), &mask);
    CHECK_EQ(sched_setaffinity(0, sizeof mask, &mask), 0);
    weft_context *const narrow = weft_open("device=cpu");
    CHECK_STRING(weft_option(narrow, "threads"), "1");
    CHECK_OK(weft_close(narrow));

    open_in_child();
    for (int k = 0; k < 100; k++)
        CHECK(finishes(weft_submit(q, &task, &mask, sizeof mask)));
    return close_context();
}

TEST(workers_are_counted_and_bound_inside_the_cpu_mask)
{
    CHECK_EQ(run_in_child(run_on_one_cpu), 0);
}

TEST(the_calling_thread_keeps_its_cpu_mask)
{
    cpu_set_t before, after;
    CHECK_EQ(sched_getaffinity(getppid(), sizeof before, &before), 0);
    kernel_add(q, zeros(weft_shape(100000)), 1);
    CHECK_OK(weft_wait(q));
    CHECK_EQ(sched_getaffinity(0, sizeof after, &after), 0);
    CHECK(CPU_EQUAL(&before, &after));
}

typedef struct {
    gate *stop;
    weft_queue *queue;
    weft_buffer x;
    int32_t steps;
} submitter;

static void *keep_submitting(void *self)
{
    submitter *const own = self;
    for (; !gate_is_open(own->stop); own->steps++) {
        (own->steps % 2 ? kernel_add : task_add)(own->queue, own->x, 1);
        if (own->steps % 64)
            continue;
        CHECK_INVALID(zeros(weft_shape(-1)).status);
        CHECK_OK(weft_host_free(weft_host_alloc(ctx, 1)));
        CHECK_OK(weft_wait(own->queue));
    }
    return NULL;
}

static int use_the_process_wide_state(void)
{
    open_in_child();
    CHECK_INVALID(zeros(weft_shape(-1)).status);
    CHECK_OK(weft_host_free(weft_host_alloc(ctx, 1)));
    const weft_buffer x = ramp(weft_shape(2));
    kernel_add(q, x, 1);
    CHECK_INTS(x, 1, 2);
    return close_context();
}

TEST_EVERYWHERE(a_fork_disturbs_no_thread_that_submits)
{
    if (skips_busy_forks())
        return;
    submitter all[2];
    pthread_t threads[COUNT_OF(all)];
    gate *const stop = gate_create();
    reopen("trace=/dev/null");
    for (size_t k = 0; k < COUNT_OF(all); k++) {
        all[k] = (submitter){stop, weft_queue_create(ctx, NULL, 0), zeros(weft_shape(100)), 0};
        CHECK_EQ(pthread_create(&threads[k], NULL, keep_submitting, &all[k]), 0);
    }
    for (int k = 0; k < 8 && !case_has_failed(); k++)
        CHECK_EQ(run_in_child(use_the_process_wide_state), 0);
    gate_open(stop);
    for (size_t k = 0; k < COUNT_OF(all); k++) {
        pthread_join(threads[k], NULL);
        CHECK_ALL(all[k].x, all[k].steps);
    }
}

static const char *target;

static weft_status compile_anew(void)
{
    return weft_compile(ctx, "__global__ void k() {}", target);
}

static void *keep_compiling(void *stop)
{
    while (!gate_is_open(stop))
        CHECK_OK(compile_anew());
    return NULL;
}

static int compile_in_child(void)
{
    ctx = NULL;
    reopen("cache=off");
    const weft_status status = compile_anew();
    if (status != WEFT_OK && CHECK_STATUS(status, WEFT_ERR_NO_DEVICE))
        CHECK_ERROR_SAYS("forked during a compile");
    return close_context();
}

TEST(a_child_that_is_forked_during_a_compile_does_not_hang_in_its_own)
{
    if (skips_busy_forks())
        return;
    reopen("cache=off");
    target = "gfx90a";
    if (compile_anew() != WEFT_OK && (target = "sm_80", compile_anew() != WEFT_OK)) {
        skip_case("there is no compiler for a GPU");
        return;
    }
    gate *const stop = gate_create();
    pthread_t thread;
    CHECK_EQ(pthread_create(&thread, NULL, keep_compiling, stop), 0);
    linger();
    CHECK_EQ(run_in_child(compile_in_child), 0);
    gate_open(stop);
    pthread_join(thread, NULL);
}
