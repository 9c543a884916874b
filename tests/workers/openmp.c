/* A program that uses OpenMP: in tasks, around submissions, and as a device. */
#include "../support/fixtures.h"

#if !defined(_OPENMP) || defined(__SANITIZE_THREAD__)

TEST(openmp)
{
    skip_case("it was built without OpenMP, or with a sanitizer that cannot see into the runtime");
}

#else

#include <omp.h>

enum { WORKERS = 4 }; /* in each context of the harness */

/* Writes how many threads OpenMP offers, and how many a parallel region then has. */
static int count_threads(const weft_frame *frame)
{
    int32_t count = 0;
#pragma omp parallel reduction(+ : count)
    count++;
    int32_t *const out = frame->view[0].ptr;
    out[0] = omp_get_max_threads();
    out[1] = count;
    return 0;
}

static weft_buffer threads_seen(weft_queue *queue, int32_t cores)
{
    static const weft_task task = {.name = "count", .cpu = count_threads};
    const weft_buffer x = zeros(weft_shape(2));
    weft_submit(weft_with(queue, (weft_policy){.cores = cores}), &task, NULL, 0, weft_write(x));
    return x;
}

WEFT_HOST_KERNEL(ask_max, (i), (WEFT_OUT(int32_t, x, i)), { x[i] = omp_get_max_threads(); })

WEFT_HOST_KERNEL(ask_place, (i), (WEFT_OUT(int32_t, x, i)),
                 { x[i] = 10 * omp_get_num_threads() + omp_get_thread_num(); })

WEFT_KERNEL(harmonic, (i), (WEFT_SUM(float, s)), { *s += 1.0F / (float)(1 + i); })

static int32_t harmonic_bits(weft_queue *queue, int64_t n)
{
    const weft_buffer s = weft_buffer_create(ctx, "s", WEFT_TYPE(float), weft_shape(1));
    harmonic(queue, weft_shape(n), s);
    int32_t bits = 0;
    CHECK_OK(weft_get(s, &bits));
    return bits;
}

TEST_EVERYWHERE(a_plain_task_sees_one_thread_and_the_caller_keeps_its_own)
{
    const int before = omp_get_max_threads();
    CHECK_INTS(threads_seen(q, 0), 1, 1);
    CHECK_INTS(threads_seen(weft_queue_create(ctx, "serial", 0), 2), 1, 1);
    CHECK_INTS(threads_seen(weft_queue_create(ctx, "openmp", 0), 0), 1, 1);
    CHECK_EQ(omp_get_max_threads(), before);
}

TEST(each_task_of_a_mixture_sees_its_own_cores)
{
    enum { TASKS = 60 };
    weft_buffer seen[TASKS];
    for (int k = 0; k < TASKS; k++)
        seen[k] = threads_seen(q, 1 + k * k / 5 % WORKERS);
    for (int k = 0; k < TASKS; k++)
        CHECK_ALL(seen[k], 1 + k * k / 5 % WORKERS);
    CHECK_ALL(threads_seen(q, WEFT_ALL_CORES), WORKERS);
}

TEST(kernels_see_one_thread_even_right_after_a_team)
{
    const char *const devices[] = {"cpu", "sim", "serial", "openmp"};
    for (size_t k = 0; k < COUNT_OF(devices); k++) {
        weft_queue *const queue = weft_queue_create(ctx, devices[k], WEFT_IN_ORDER);
        const weft_buffer x = zeros(weft_shape(100000));
        fill(queue, x, 0);
        threads_seen(queue, WEFT_ALL_CORES);
        ask_max(queue, weft_shape(100000), x);
        CHECK_ALL(x, 1);
    }
}

TEST_EVERYWHERE(a_parallel_region_submits_and_waits)
{
    const weft_buffer x = zeros(weft_shape(WORKERS));
#pragma omp parallel for num_threads(WORKERS)
    for (int k = 0; k < 25 * WORKERS; k++) {
        kernel_add(q, x, 1);
        const weft_policy policy = {.cores = k % 3};
        CHECK_OK(weft_event_wait(task_add(weft_with(q, policy), part(x, k / 25, k / 25 + 1), 2)));
    }
    CHECK_ALL(x, 25 * WORKERS + 50);
}

static int submit_from_region(const weft_frame *frame)
{
#pragma omp parallel
    task_add(q, *(const weft_buffer *)frame->args, 1);
    return 0;
}

TEST(the_region_of_a_task_submits)
{
    static const weft_task task = {.name = "submit", .cpu = submit_from_region};
    const weft_buffer x = zeros(weft_shape(1));
    weft_submit(weft_with(q, (weft_policy){.cores = WEFT_ALL_CORES}), &task, &x, sizeof x);
    CHECK_OK(weft_wait(q));
    CHECK_INTS(x, WORKERS);
}

TEST(a_kernel_on_openmp_is_a_parallel_region)
{
    reopen("device=openmp");
    const weft_buffer x = zeros(weft_shape(8));
    ask_place(q, weft_shape(8), x);
    CHECK_INTS(x, 40, 40, 41, 41, 42, 42, 43, 43);
    CHECK_OK(weft_record_begin(q));
    ask_place(weft_with(q, (weft_policy){.tile = {3}}), weft_shape(8), x);
    weft_replay(q, weft_record_end(q));
    CHECK_INTS(x, 40, 40, 40, 41, 41, 41, 42, 42);
    reopen("device=openmp,threads=1");
    const weft_buffer y = zeros(weft_shape(8));
    ask_place(q, weft_shape(8), y);
    CHECK_ALL(y, 10);
}

TEST(openmp_gives_a_reduction_the_bits_of_cpu)
{
    weft_queue *const openmp = weft_queue_create(ctx, "openmp", 0);
    const int64_t sizes[] = {0, 1, 3, 1000, 1000003};
    for (size_t k = 0; k < COUNT_OF(sizes); k++) {
        const int32_t wanted = harmonic_bits(q, sizes[k]);
        CHECK_EQ(harmonic_bits(openmp, sizes[k]), wanted);
        const weft_policy dynamic = {.schedule = WEFT_SCHEDULE_DYNAMIC};
        CHECK_EQ(harmonic_bits(weft_with(openmp, dynamic), sizes[k]), wanted);
    }
}

TEST_EVERYWHERE(openmp_shares_data_and_failures_with_other_queues)
{
    reopen("chunk=30000");
    weft_queue *const openmp = weft_queue_create(ctx, "openmp", 0);
    weft_queue *const both = weft_queue_create(ctx, "openmp+sim", 0);
    const weft_buffer x = zeros(weft_shape(100000));
    for (int k = 0; k < 10; k++) {
        kernel_add(weft_with(openmp, (weft_policy){.schedule = (weft_schedule)(k % 3)}), x, 1);
        kernel_add(q, x, 2);
        kernel_add(both, x, 3);
    }
    CHECK_ALL(x, 60);
    task_fail(q, "broken", weft_write(x));
    kernel_add(openmp, x, 1);
    CHECK_STATUS(weft_wait(openmp), WEFT_ERR_TASK);
    CHECK_STATUS(weft_wait(q), WEFT_ERR_TASK);
}

TEST(openmp_has_a_name_and_is_no_part_of_any)
{
    CHECK_STRING(weft_queue_device(weft_queue_create(ctx, "openmp", 0)), "openmp");
    CHECK_STRING(weft_queue_device(weft_queue_create(ctx, "sim+openmp", 0)), "sim:0+openmp");
    CHECK(strstr(weft_device_description(ctx, "openmp"), "omp.so") != NULL);
    CHECK(!strstr(weft_queue_device(weft_queue_create(ctx, "any", 0)), "openmp"));
    CHECK(weft_queue_create(ctx, "openmp+cpu", 0) == NULL);
    CHECK_ERROR_SAYS("cannot be joined");
}

#endif
