/* What the option `check` finds, and how it says so. */
#include <math.h>
#include <sys/mman.h>

#include "support/fixtures.h"

/* clang-format off */
WEFT_COMMON(typedef struct { char tag; double weight; } padded;)

WEFT_KERNEL(read_at, (i), (WEFT_VALUE(int64_t, when), WEFT_VALUE(int64_t, where),
                           WEFT_IN(int32_t, x, i), WEFT_OUT(int32_t, y, i)),
{ y[i] = x[i == when ? where : i]; })

WEFT_KERNEL(write_at, (i), (WEFT_VALUE(int64_t, when), WEFT_VALUE(int64_t, where),
                            WEFT_OUT(int32_t, y, i)),
{ y[i] = 1; if (i == when) y[where] = 1; })

WEFT_KERNEL(unguarded, (i, j), (WEFT_IN(double, u, i, WEFT_NEAR(j, 1)), WEFT_OUT(double, v, i, j)),
{ v[i][j] = u[i][j - 1]; })

WEFT_KERNEL(transposed, (i, j), (WEFT_IN(double, u, i, j), WEFT_OUT(double, v, i, j)),
{ v[i][j] = u[j][i]; })

WEFT_KERNEL(least, (i), (WEFT_IN(double, x, WEFT_NEAR(i, 1)), WEFT_OUT(double, y, i)),
{ y[i] = fmin(x[i], x[i + 1]); })

WEFT_KERNEL(most, (i), (WEFT_IN(double, x, i), WEFT_MAX(double, top)),
{ if (x[i + 1] > *top) *top = x[i + 1]; })

WEFT_KERNEL(too_far_round, (i), (WEFT_IN(int32_t, x, WEFT_PERIODIC(i, 1)), WEFT_OUT(int32_t, y, i)),
{ y[i] = x[(i + (i == 9 ? 2 : 1)) % WEFT_EXTENT(x, 0)]; })

WEFT_KERNEL(divide, (i), (WEFT_IN(int32_t, x, i), WEFT_OUT(int32_t, y, i)),
{ y[i] = 5000 / x[i + 1]; })

WEFT_KERNEL(gather, (i), (WEFT_IN(int32_t, from, i), WEFT_IN(int32_t, x, WEFT_ALL),
                          WEFT_OUT(int32_t, y, i)),
{ y[i] = x[from[i]]; })

WEFT_KERNEL(append, (i), (WEFT_INOUT(int32_t, count, 0), WEFT_OUT(int32_t, list, WEFT_ALL)),
{ list[WEFT_ATOMIC_ADD(count[0], 1)] = (int32_t)i; })

WEFT_KERNEL(add_next, (i), (WEFT_INOUT(double, y, i)), { y[i + 1] += y[i] + 1; })

WEFT_KERNEL(masked, (i, j), (WEFT_OUT(double, v, i, j)), { if (i != 2 || j != 3) v[i][j] = 1; })

WEFT_KERNEL(masked_evens, (i), (WEFT_OUT(int32_t, y, 2 * i)), { if (i != 3) y[2 * i] = 1; })

WEFT_KERNEL(masked_structs, (i), (WEFT_OUT(padded, p, i)), { if (i != 4) p[i].weight = 1; })

WEFT_KERNEL(next_struct, (i), (WEFT_IN(padded, from, i), WEFT_OUT(padded, to, i)),
{ to[i].tag = 1; to[i].weight = from[i + 1].weight; })

WEFT_KERNEL(scale_old, (i), (WEFT_VALUE(double, beta), WEFT_OUT(double, y, i)),
{ y[i] = beta * y[i] + 1; })

WEFT_KERNEL(locate_next, (i), (WEFT_IN(double, x, i), WEFT_MIN_AT(double, least)),
{ if (x[i + 1] < least->value) { least->value = x[i + 1]; least->index = i; } })

WEFT_TEAM_KERNEL(sum_rows, (i), (WEFT_IN(double, u, i, WEFT_SPAN(0, 4)), WEFT_SUM(double, total)),
{
    WEFT_TEAM_SUM(double, row, j, 0, 5, u[i][j]);
    WEFT_TEAM_SINGLE
        *total += row;
})

static int32_t only_on_the_host(int32_t value) { return value + 1; }

WEFT_KERNEL(unportable, (i), (WEFT_INOUT(int32_t, y, i)), { y[i] = only_on_the_host(y[i]); })
/* clang-format on */

static weft_buffer doubles(weft_box shape)
{
    return weft_buffer_create(ctx, "reals", WEFT_TYPE(double), shape);
}

static void check_alarm(check_site site, weft_event event, const char *words)
{
    check_status(site, event.status, WEFT_OK);
    check_status(site, weft_wait(q), WEFT_ERR_ACCESS);
    check_error_says(site, words);
}

#define CHECK_ALARM(event, words) check_alarm(SITE(#event), event, words)

TEST_EVERYWHERE(a_read_inside_the_launchs_footprint_but_outside_the_iterations_is_found)
{
    reopen("check=1");
    const weft_box all = weft_shape(1000);
    CHECK_ALARM(read_at(q, all, 617, 618, ramp(all), zeros(all)),
                "kernel 'read_at' broke its declaration: iteration i = 617 reads x[618], but may "
                "read only [617, 618) of 'x', whose shape is [0, 1000)");
    CHECK_ALARM(read_at(q, all, 999, 0, zeros(all), zeros(all)), "i = 999 reads x[0]");
    CHECK_ALARM(read_at(q, all, 0, -1, zeros(all), zeros(all)), "i = 0 reads x[-1]");
    CHECK_OK(weft_event_wait(read_at(q, all, 5, 5, ramp(all), zeros(all))));
}

TEST_EVERYWHERE(a_stray_write_is_found_and_never_happens)
{
    reopen("check=1");
    const weft_buffer y = ramp(weft_shape(12));
    CHECK_ALARM(write_at(q, weft_shape(8), 7, 8, part(y, 2, 10)), "i = 7 writes y[8]");
    CHECK_ALARM(write_at(q, weft_shape(8), 3, 2, part(y, 2, 10)), "i = 3 writes y[2]");
    CHECK_ALARM(write_at(q, weft_shape(8), 3, 4, part(y, 2, 10)), "i = 3 writes y[4]");
    CHECK_INTS(part(y, 10, 12), 10, 11);
    fill(q, y, 0);
    CHECK_ALARM(add_next(q, weft_shape(4), doubles(weft_shape(5))), "i = 0 writes y[1]");
}

static bool untouched_pages_can_be_told(void)
{
    unsigned char resident = 1;
    void *const page = mmap(NULL, 1, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(page != MAP_FAILED);
    const bool can = mincore(page, 1, &resident) == 0 && !(resident & 1);
    munmap(page, 1);
    return can;
}

TEST_EVERYWHERE(an_access_far_outside_the_slice_does_not_crash)
{
    if (!untouched_pages_can_be_told()) {
        skip_case("mincore calls every page resident");
        return;
    }
    reopen("check=1");
    const weft_box all = weft_shape(10);
    CHECK_ALARM(write_at(q, all, 2, 9000000, zeros(all)), "i = 2 writes y[9000000]");
    CHECK_ALARM(read_at(q, all, 2, -9000000, zeros(all), zeros(all)),
                "i = 2 touches an element near x[-900");
}

TEST_EVERYWHERE(each_dimension_has_its_own_edges)
{
    reopen("check=1");
    const weft_box all = weft_shape(6, 6);
    CHECK_ALARM(unguarded(q, weft_span(3, 6, 0, 6), doubles(all), doubles(all)),
                "iteration i = 3, j = 0 reads u[3][-1]");
    CHECK_ALARM(transposed(q, all, doubles(all), doubles(all)), "i = 0, j = 1 reads u[1][0]");
}

TEST_EVERYWHERE(a_minimum_or_maximum_does_not_hide_a_stray_read)
{
    reopen("check=1");
    const weft_box all = weft_shape(9);
    CHECK_ALARM(least(q, all, doubles(all), doubles(all)), "i = 8 reads x[9]");
    CHECK_ALARM(most(q, weft_shape(8), doubles(all), doubles(weft_shape(1))), "i = 0 reads x[1]");
}

TEST_EVERYWHERE(stray_reads_of_periodic_arrays_divisors_and_structs_are_found)
{
    reopen("check=1");
    const weft_box all = weft_shape(10);
    const weft_buffer from = weft_buffer_create(ctx, "from", WEFT_TYPE(padded), all);
    const weft_buffer to = weft_buffer_create(ctx, "to", WEFT_TYPE(padded), all);
    CHECK_ALARM(too_far_round(q, all, ramp(all), zeros(all)), "i = 9 reads x[1]");
    CHECK_ALARM(divide(q, weft_shape(9), ramp(all), zeros(all)), "i = 0 reads x[1]");
    CHECK_ALARM(next_struct(q, weft_shape(9), from, to), "i = 0 reads from[1]");
}

TEST_EVERYWHERE(indices_that_come_from_data_are_checked)
{
    reopen("check=1");
    const weft_buffer from = zeros(weft_shape(20));
    fill(q, part(from, 13, 14), 5);
    CHECK_ALARM(gather(q, weft_shape(20), from, ramp(weft_shape(5)), zeros(weft_shape(20))),
                "i = 13 reads x[5]");
    CHECK_ALARM(append(q, weft_shape(40), zeros(weft_shape(1)), zeros(weft_shape(30))),
                "i = 30 writes list[30]");
}

TEST_EVERYWHERE(teams_and_reductions_of_structs_are_checked)
{
    reopen("check=1");
    const weft_buffer least =
        weft_buffer_create(ctx, "least", WEFT_TYPE(WEFT_AT(double)), weft_shape(1));
    CHECK_ALARM(locate_next(q, weft_shape(3), doubles(weft_shape(4)), least), "i = 0 reads x[1]");
    CHECK_ALARM(sum_rows(q, weft_shape(3), doubles(weft_shape(3, 6)), doubles(weft_shape(1))),
                "i = 0 reads u[0][4]");
}

TEST_EVERYWHERE(an_output_must_be_written)
{
    reopen("check=1");
    const weft_box all = weft_shape(5, 5);
    const weft_buffer structs = weft_buffer_create(ctx, "p", WEFT_TYPE(padded), weft_shape(6));
    CHECK_ALARM(masked(q, all, doubles(all)), "i = 2, j = 3 does not write v[2][3]");
    CHECK_ALARM(masked_evens(q, weft_shape(5), zeros(weft_shape(10))), "does not write y[6]");
    CHECK_ALARM(masked_structs(q, weft_shape(6), structs), "does not write p[4]");
    CHECK_ALARM(scale_old(q, weft_shape(3), 0, doubles(weft_shape(3))),
                "reads old contents, but 'y' is WEFT_OUT");
}

TEST_EVERYWHERE(an_alarm_spoils_the_outputs_like_a_failed_task)
{
    static const char *const options[] = {"check=1", "check=1,chunk=7"};
    for (size_t k = 0; k < COUNT_OF(options); k++) {
        reopen(options[k]);
        const weft_box all = weft_shape(50);
        const weft_buffer x = ramp(all), y = zeros(all), z = zeros(all);
        const weft_event broken = read_at(q, all, 49, 3, x, y);
        kernel_double(q, z, y);
        CHECK_STATUS(weft_event_wait(broken), WEFT_ERR_ACCESS);
        CHECK_STATUS(read_status(part(y, 0, 1)), WEFT_ERR_ACCESS);
        CHECK_STATUS(read_status(part(z, 0, 1)), WEFT_ERR_ACCESS);
        CHECK_ERROR_SAYS("read_at");
        CHECK_ARRAY(x, ramp_memory(50), 50);
        fill(q, y, 4);
        CHECK_ALL(y, 4);
        CHECK_STATUS(close_context(), WEFT_ERR_ACCESS);
    }
}

TEST_EVERYWHERE(a_replay_is_checked_with_the_data_of_its_time)
{
    reopen("check=1");
    const weft_box all = weft_shape(4);
    const weft_buffer from = zeros(all);
    CHECK_OK(weft_record_begin(q));
    gather(q, all, from, ramp(all), zeros(all));
    weft_graph *const graph = weft_record_end(q);
    CHECK_OK(weft_event_wait(weft_replay(q, graph)));
    fill(q, from, -2);
    CHECK_ALARM(weft_replay(q, graph), "reads x[-2]");
}

TEST_EVERYWHERE(workers_that_share_a_long_range_leave_no_iteration_out)
{
    enum { COUNT = 70001 };
    static const int64_t culprits[] = {0, COUNT / 4, COUNT / 2, COUNT - 1};
    reopen("check=1,threads=4");
    const weft_box all = weft_shape(COUNT);
    for (size_t k = 0; k < COUNT_OF(culprits); k++)
        CHECK_ALARM(write_at(q, all, culprits[k], culprits[k] + 1, zeros(all)),
                    formatted("i = %lld writes", (long long)culprits[k]));
    CHECK_ALARM(append(q, all, zeros(weft_shape(1)), zeros(weft_shape(COUNT - 1))),
                "i = 70000 writes list[70000]");
}

TEST(a_few_elements_of_a_huge_buffer_are_checked)
{
    reopen("check=1");
    const weft_buffer x = zeros(weft_shape(INT64_C(1) << 32));
    const weft_box range = weft_span(4000000000, 4000000100);
    CHECK_ALARM(read_at(q, range, 4000000050, 4000000051, x, zeros(weft_shape(INT64_C(1) << 32))),
                "reads x[4000000051]");
}

TEST_ON(ON_CPU | ON_SIM, text_that_a_gpu_would_refuse_is_refused_without_one)
{
    reopen("check=0");
    CHECK_OK(weft_event_wait(unportable(q, weft_shape(2), zeros(weft_shape(2)))));
#if defined(HAVE_NVRTC) || defined(HAVE_HIPRTC)
    reopen("check=1");
    for (int k = 0; k < 2; k++) {
        CHECK_REFUSED_WITH(unportable(q, weft_shape(2), zeros(weft_shape(2))), WEFT_ERR_COMPILE);
        CHECK_ERROR_SAYS("only_on_the_host");
    }
#else
    skip_case("built with neither NVRTC nor hiprtc");
#endif
}
