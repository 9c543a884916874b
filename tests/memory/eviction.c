/* Eviction from a device, both under a cap on memory and when the device is full. */
#include "../support/fixtures.h"

enum { QUARTER = 1 << 16, QUARTER_BYTES = 4 * QUARTER, MEGABYTE = 4 * QUARTER, MOST = 24 };

WEFT_KERNEL(largest, (i), (WEFT_IN(int32_t, values, i), WEFT_MAX(int32_t, most)), {
    if (values[i] > *most)
        *most = values[i];
})

static weft_buffer x[MOST];
static int32_t *host[MOST];

/* Creates ramps of a quarter of a megabyte each. Only evictions copy them to the host, and waits do
 * not. */
static void start(const char *options, int count)
{
    reopen(options);
    for (int k = 0; k < count; k++) {
        host[k] = ramp_memory(QUARTER);
        x[k] = kept_on_device(wrap(host[k], weft_shape(QUARTER)));
    }
}

static int64_t counted(const char *name)
{
    CHECK_OK(weft_wait(q));
    return weft_counter(ctx, name);
}

static void check_raised(weft_buffer ramp_buffer, int32_t amount)
{
    const int64_t count = volume(weft_buffer_shape(ramp_buffer));
    CHECK_ARRAY(ramp_buffer, ramp_memory(count + amount) + amount, count);
}

TEST_OFF_CPU(clean_data_goes_first_and_then_the_least_recently_used)
{
    start("device_memory=1M", 7);
    kernel_add(q, x[0], 1);
    kernel_add(q, x[1], 1);
    kernel_add(q, x[2], 1);
    weft_prefetch(q, x[3]);
    kernel_add(q, x[4], 1);
    CHECK_EQ(counted("bytes_down"), 0);

    kernel_add(q, x[0], 1);
    kernel_add(q, x[5], 1);
    CHECK_EQ(counted("bytes_down"), QUARTER_BYTES);
    CHECK_EQ(host[1][0], 1);

    weft_flush(q, x[4]);
    kernel_add(q, x[6], 1);
    CHECK_EQ(counted("bytes_down"), 2 * QUARTER_BYTES);
    CHECK_EQ(host[0][0] + host[2][0], 0);
    CHECK_EQ(counted("bytes_up"), 7 * QUARTER_BYTES);
    CHECK_EQ(counted("device_bytes_peak"), 4 * QUARTER_BYTES);
    for (int k = 0; k < 7; k++)
        check_raised(x[k], k == 0 ? 2 : k != 3);
}

TEST_OFF_CPU(a_copy_that_has_gone_stale_is_evicted_before_one_that_must_be_written_back)
{
    start("device_memory=1M", 6);
    for (int k = 0; k < 5; k++)
        kernel_add(q, x[k], 1);
    CHECK_OK(weft_put(x[3], ramp_memory(QUARTER)));
    kernel_add(q, x[5], 1);
    CHECK_EQ(counted("bytes_down"), QUARTER_BYTES);
    for (int k = 0; k < 6; k++)
        check_raised(x[k], k != 3);
}

TEST_OFF_CPU(only_what_was_written_is_written_back)
{
    start("device_memory=256K", 2);
    weft_prefetch(q, x[0]);
    kernel_add(q, part(x[0], 10, 20), 1);
    kernel_add(q, x[1], 1);
    CHECK_EQ(counted("bytes_down"), 40);
    CHECK_INTS(part(x[0], 18, 22), 19, 20, 20, 21);
}

TEST_OFF_CPU(an_eviction_does_not_block_the_submitter)
{
    start("device_memory=512K", 0);
    gate *const submitted = gate_create();
    for (int k = 0; k < 6; k++)
        x[k] = zeros(weft_shape(QUARTER));
    task_await(weft_queue_create(ctx, "cpu", 0), submitted, weft_update(x[0]));
    for (int k = 0; k < 18; k++)
        kernel_add(q, x[k % 6], k % 6);
    gate_open(submitted);
    CHECK(counted("device_bytes_peak") <= 2 * (int64_t)QUARTER_BYTES);
    for (int k = 0; k < 6; k++)
        CHECK_ALL(x[k], 3 * k);
}

TEST_OFF_CPU(under_an_ample_cap_a_reduction_that_is_held_up_holds_up_nothing_else)
{
    start("device_memory=64M", 2);
    const weft_buffer most = zeros(weft_shape(1));
    weft_view view;
    CHECK_OK(weft_map(x[0], WEFT_UPDATE, &view));
    largest(q, weft_shape(QUARTER), x[0], most);
    kernel_add(q, x[1], 1);
    check_raised(x[1], 1);
    CHECK_OK(weft_unmap(x[0]));
    CHECK_INTS(most, QUARTER - 1);
}

TEST_SIM(a_full_gpu_evicts_without_a_cap)
{
    start("sim_memory=5M", MOST);
    for (int k = 0; k < 2 * MOST; k++)
        task_add(q, x[k % MOST], 1);
    CHECK(counted("bytes_down") > 0);
    CHECK(counted("device_bytes_peak") > 4 << 20 && counted("device_bytes_peak") <= 5 << 20);
    for (int k = 0; k < MOST; k++)
        check_raised(x[k], 2);
}

TEST_SIM(slabs_are_joined_for_a_task_that_fits_in_none_of_them)
{
    start("sim_memory=7M", MOST);
    for (int k = 0; k < MOST; k++)
        task_add(q, x[k], 1);
    const weft_buffer large = ramp(weft_shape(6 * (int64_t)MEGABYTE));
    CHECK_OK(weft_event_wait(task_add(q, large, 5)));
    for (int k = 0; k < MOST; k++)
        task_add(q, x[k], 1);
    check_raised(large, 5);
    for (int k = 0; k < MOST; k++)
        check_raised(x[k], 2);
}

TEST_SIM(a_task_that_cannot_fit_is_refused_at_once_and_loses_nothing)
{
    static const char *const limits[] = {"device_memory=1M", "sim_memory=1M"};
    for (size_t k = 0; k < COUNT_OF(limits); k++) {
        start(limits[k], 1);
        gate *const refused = gate_create();
        const weft_buffer large = ramp(weft_shape(MEGABYTE + 1));
        task_await(q, refused, weft_update(x[0]));
        kernel_add(q, x[0], 1);
        CHECK_STATUS(task_add(q, large, 1).status, WEFT_ERR_NO_MEMORY);
        CHECK_ERROR_SAYS("needs 1048832 bytes");
        CHECK_ERROR_SAYS(" 1048576");
        gate_open(refused);
        CHECK_STATUS(weft_wait(q), WEFT_ERR_NO_MEMORY);
        CHECK_EQ(counted("bytes_down"), 0);
        check_raised(x[0], 1);
        check_raised(large, 0);
    }
}

TEST_SIM(a_device_that_gives_no_more_slabs_works_with_those_it_gave)
{
    start("sim_fault=alloc:2", MOST);
    const weft_buffer large = ramp(weft_shape(3 * (int64_t)MEGABYTE));
    for (int k = 0; k < MOST; k++)
        kernel_add(q, x[k], 1);
    kernel_add(q, large, 1);
    CHECK(counted("device_bytes_peak") <= 2 << 20);
    for (int k = 0; k < MOST; k++)
        check_raised(x[k], 1);
    check_raised(large, 1);
}

TEST_SIM(a_prefetch_that_the_device_has_no_room_for_does_nothing)
{
    static const char *const limits[] = {"device_memory=2M", "sim_fault=alloc:2"};
    for (size_t k = 0; k < COUNT_OF(limits); k++) {
        start(limits[k], 1);
        const weft_buffer large = ramp(weft_shape(3 * (int64_t)MEGABYTE));
        kernel_add(q, x[0], 1);
        CHECK_OK(weft_event_wait(weft_prefetch(q, large)));
        CHECK_EQ(counted("bytes_up"), QUARTER_BYTES);
        kernel_add(q, large, 1);
        check_raised(large, 1);
    }
}

TEST_SIM(a_write_back_that_fails_spoils_only_what_was_evicted)
{
    start("device_memory=256K,split=0,sim_fault=copy:2", 2);
    kernel_add(q, x[0], 1);
    kernel_add(q, x[1], 1);
    CHECK_OK(weft_wait(q));
    check_raised(x[1], 1);
    CHECK_STATUS(read_status(x[0]), WEFT_ERR_DEVICE);
    CHECK_STATUS(weft_event_wait(kernel_add(q, x[0], 1)), WEFT_ERR_DEVICE);
    CHECK_STATUS(weft_wait(q), WEFT_ERR_DEVICE);
    fill(q, x[0], 7);
    CHECK_ALL(x[0], 7);
}

TEST_SIM(the_close_reports_a_write_back_that_failed)
{
    start("device_memory=256K,split=0,sim_fault=copy:2", 2);
    kernel_add(q, x[0], 1);
    kernel_add(q, x[1], 1);
    CHECK_STATUS(close_context(), WEFT_ERR_DEVICE);
    CHECK_EQ(host[1][0], 1);
}

TEST_SIM(the_close_reports_it_after_a_release_too)
{
    start("device_memory=256K,split=0,sim_fault=copy:2", 2);
    kernel_add(q, x[0], 1);
    kernel_add(q, x[1], 1);
    CHECK_STATUS(weft_buffer_release(x[0]), WEFT_ERR_DEVICE);
    CHECK_STATUS(close_context(), WEFT_ERR_DEVICE);
}

TEST_SIM(a_flush_that_failed_does_not_make_its_source_look_clean)
{
    start("device_memory=256K,split=0,sim_fault=copy:2", 2);
    kernel_add(q, x[0], 1);
    weft_flush(q, x[0]);
    CHECK_STATUS(weft_wait(q), WEFT_ERR_DEVICE);
    kernel_add(q, x[1], 1);
    check_raised(x[0], 1);
    check_raised(x[1], 1);
}

TEST_SIM(a_device_fault_spares_what_was_evicted)
{
    start("device_memory=256K,split=0,sim_fault=device:2", 2);
    kernel_add(q, x[0], 1);
    weft_prefetch(q, x[1]);
    CHECK_OK(weft_wait(q));
    kernel_add(q, x[1], 1);
    CHECK_STATUS(weft_wait(q), WEFT_ERR_DEVICE);
    check_raised(x[0], 1);
    CHECK_STATUS(close_context(), WEFT_ERR_DEVICE);
}
