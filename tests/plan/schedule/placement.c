/* Queues with several devices: their names, and which device a submission goes to. */
#include <stdatomic.h>
#include <time.h>

#include "../../support/fixtures.h"

enum { MEGABYTE = (1 << 20) / sizeof(int32_t) };

static weft_queue *on(const char *devices)
{
    return weft_queue_create(ctx, devices, 0);
}

static int64_t bytes_moved(void)
{
    return weft_counter(ctx, "bytes_up") + weft_counter(ctx, "bytes_down") +
           weft_counter(ctx, "bytes_peer");
}

TEST(a_list_is_named_in_full_and_without_repeats)
{
    reopen("sim=2");
    CHECK_STRING(weft_queue_device(on("sim:1+cpu+sim")), "sim:1+cpu+sim:0");
    CHECK_STRING(weft_queue_device(on("sim+sim:0")), "sim:0");
    CHECK_STRING(weft_queue_device(on("auto")), first_gpu ? first_gpu : "cpu");
    const char *const all = weft_queue_device(on("any"));
    CHECK(strncmp(all, "cpu+", 4) == 0 && strstr(all, "+sim:0+sim:1"));
    CHECK(first_gpu ? strstr(all, first_gpu) != NULL : strcmp(all, "cpu+sim:0+sim:1") == 0);
    CHECK_STRING(weft_queue_device(on("cpu+any+sim:1")), all);
}

TEST(the_option_device_takes_a_list)
{
    weft_context *const own = weft_open("device=sim + cpu");
    CHECK_STRING(weft_queue_device(weft_queue_create(own, NULL, 0)), "sim:0+cpu");
    CHECK_OK(weft_close(own));
}

TEST(a_bad_list_is_refused_by_name)
{
    const char *const bad[] = {"+", "cpu+", "+cpu", "cpu++sim", "any:0", "cpu+tpu"};
    for (size_t k = 0; k < COUNT_OF(bad); k++) {
        CHECK(!on(bad[k]));
        CHECK_ERROR_SAYS(formatted("'%s' is no device", bad[k]));
    }
    CHECK(!on("cpu+sim:1"));
    CHECK_ERROR_SAYS("no device sim:1");
    const char *list = "cpu";
    for (int k = 1; k < 32; k++)
        list = formatted("%s+cpu", list);
    CHECK_STRING(weft_queue_device(on(list)), "cpu");
    CHECK(!on(formatted("%s+cpu", list)));
    CHECK_ERROR_SAYS("more than 32");
    (void)close_context();
}

TEST(tiny_kernels_move_no_bytes)
{
    reopen("sim=1");
    weft_queue *const any = on("any");
    const weft_buffer x = wrap(scratch(4 * sizeof(int32_t)), weft_shape(4));
    for (int k = 0; k < 1000; k++)
        kernel_add(any, x, 1);
    CHECK_ALL(x, 1000);
    CHECK_EQ(bytes_moved(), 0);
}

TEST(a_run_of_tiny_kernels_does_not_draw_other_data_to_the_host)
{
    reopen("sim=1,sim_bandwidth=4K");
    weft_queue *const both = on("cpu+sim");
    const weft_buffer here = zeros(weft_shape(256)), there = zeros(weft_shape(256));
    CHECK_OK(weft_event_wait(kernel_add(on("sim"), there, 1)));
    for (int k = 0; k < 10; k++)
        kernel_add(both, here, 1);
    CHECK_OK(weft_event_wait(kernel_add(both, there, 1)));
    CHECK_EQ(bytes_moved(), 0);
    CHECK_ALL(here, 10);
    CHECK_ALL(there, 2);
}

TEST(work_stays_with_its_data_over_a_slow_link)
{
    reopen("sim=2,sim_bandwidth=4K");
    const char *const homes[] = {"cpu", "sim:0", "sim:1"};
    weft_queue *const all = on("cpu+sim:0+sim:1");
    for (size_t home = 0; home < COUNT_OF(homes); home++) {
        const weft_buffer x = zeros(weft_shape(MEGABYTE));
        fill(on(homes[home]), x, 1);
        for (int k = 0; k < 10; k++) {
            kernel_add(all, x, 1);
            task_nothing(all, weft_update(x));
        }
        CHECK_OK(weft_wait(all));
        CHECK_ALL(part(x, 5, 6), 11);
    }
    CHECK_EQ(bytes_moved(), 2 * sizeof(int32_t));
}

typedef struct {
    const void *host;
    long host_milliseconds, other_milliseconds;
    atomic_int *host_runs;
} nap_args;

static int nap_body(const weft_frame *frame)
{
    const nap_args *const args = frame->args;
    const bool is_on_host = frame->view[0].ptr == args->host;
    const long time = is_on_host ? args->host_milliseconds : args->other_milliseconds;
    *args->host_runs += is_on_host;
    return nanosleep(&(struct timespec){.tv_nsec = time * 1000000}, NULL);
}

static weft_event nap(weft_queue *queue, weft_buffer x, nap_args args)
{
    static const weft_task task = {.name = "nap", .cpu = nap_body};
    return weft_submit(queue, &task, &args, sizeof args, weft_update(x));
}

TEST(independent_long_tasks_spread_over_the_devices)
{
    enum { TASKS = 32 };
    reopen("threads=1,sim=1");
    weft_queue *const both = on("cpu+sim");
    atomic_int host_runs = 0;
    for (int k = 0; k < TASKS; k++) {
        int32_t *const host = ramp_memory(1);
        nap(both, wrap(host, weft_shape(1)), (nap_args){host, 20, 20, &host_runs});
    }
    CHECK_OK(weft_wait(both));
    CHECK(host_runs >= 2 && host_runs <= TASKS - 2);
}

/* Moving the data costs as much as 8 steps. The buffers are so large that the device must allocate
 * more memory for the move. */
TEST(data_moves_to_a_faster_device_once_staying_has_cost_as_much)
{
    enum { COUNT = 64 * MEGABYTE };
    reopen("sim=1,sim_bandwidth=320M");
    weft_queue *const both = on("cpu+sim");
    atomic_int host_runs = 0;
    int32_t *const host = scratch(COUNT * sizeof *host);
    const nap_args args = {host, 50, 0, &host_runs};
    const weft_buffer there = zeros(weft_shape(COUNT)),
                      x = kept_on_device(wrap(host, weft_shape(COUNT)));
    fill(on("sim"), there, 1);
    for (int k = 0; k < 20; k++)
        CHECK_OK(weft_event_wait(nap(both, there, args)));
    for (int k = 0; k < 30; k++)
        CHECK_OK(weft_event_wait(nap(both, x, args)));
    note("%d steps on the host", host_runs);
    CHECK(host_runs < 20);
}

TEST(a_faulted_device_is_left_out)
{
    reopen("sim=2,sim_fault=device:5");
    weft_queue *const first = on("sim:0"), *const both = on("sim:0+sim:1");
    const weft_buffer lost = zeros(weft_shape(4)), x = ramp(weft_shape(3));
    for (int k = 0; k < 5; k++)
        kernel_add(first, lost, 1);
    CHECK_STATUS(weft_wait(first), WEFT_ERR_DEVICE);
    CHECK_OK(weft_buffer_release(lost));
    kernel_add(both, x, 1);
    task_add(both, x, 1);
    kernel_add(on("sim:0+cpu"), x, 1);
    CHECK_INTS(x, 3, 4, 5);
}

TEST_OFF_CPU(a_device_that_is_too_small_is_left_out)
{
    reopen("device_memory=1M,split=0");
    weft_queue *const both = on(formatted("%s+cpu", device));
    const weft_buffer x = zeros(weft_shape(2 * MEGABYTE));
    fill(q, part(x, 0, MEGABYTE / 2), 0);
    for (int k = 0; k < 10; k++) {
        CHECK_OK(kernel_add(both, x, 1).status);
        CHECK_OK(task_add(both, x, 1).status);
    }
    CHECK_ALL(x, 20);
}

TEST(what_fits_none_of_the_devices_is_refused)
{
    reopen("sim=2,device_memory=1M");
    q = on("sim:0+sim:1");
    const weft_buffer x = zeros(weft_shape(2 * MEGABYTE));
    CHECK_REFUSED_WITH(task_add(q, x, 1), WEFT_ERR_NO_MEMORY);
    CHECK_ALL(x, 0);
}

TEST(a_first_task_may_wait_for_its_submitter)
{
    reopen("threads=1,sim=1");
    weft_queue *const both = on("cpu+sim");
    gate *const submitted = gate_create();
    for (int k = 0; k < 40; k++)
        task_await(both, submitted, unrelated());
    gate_open(submitted);
    CHECK_OK(weft_wait(both));
}

TEST(a_first_kernel_may_wait_for_its_submitters_map)
{
    reopen("sim=1");
    weft_queue *const any = on("any");
    const weft_buffer x = zeros(weft_shape(MEGABYTE));
    weft_view view;
    CHECK_OK(weft_map(x, WEFT_UPDATE, &view));
    for (int k = 0; k < 10; k++)
        kernel_add(any, x, 1);
    CHECK_OK(weft_unmap(x));
    CHECK_ALL(x, 10);
}

static int submit_many(const weft_frame *frame)
{
    for (int k = 0; k < 20; k++)
        task_add(q, *(const weft_buffer *)frame->args, 1);
    return 0;
}

TEST(tasks_may_submit_to_several_devices)
{
    const weft_task task = {.name = "submit_many", .cpu = submit_many};
    reopen("sim=2");
    q = on("any");
    const weft_buffer x = zeros(weft_shape(1000));
    for (int k = 0; k < 8; k++)
        weft_submit(q, &task, &x, sizeof x);
    CHECK_OK(weft_wait(q));
    CHECK_ALL(x, 160);
}
