/* Each kind of access that data may lead astray, and the message with which its launch fails. */
#include "guards.h"

/* clang-format off */
WEFT_COMMON(
    typedef struct { int32_t before, bins[3], after; } cell;
    typedef struct { const int32_t *at; } cursor;

    static inline int32_t element_of(WEFT_ARRAY(const int32_t, a, 2), int64_t i, int64_t j)
    { return a[i][j]; }
)

WEFT_KERNEL(gather, (i), (WEFT_IN(int32_t, at, i), WEFT_IN(int32_t, x, WEFT_ALL),
                          WEFT_OUT(int32_t, y, i)),
{ y[i] = x[at[i]]; })

WEFT_KERNEL(scatter, (i), (WEFT_IN(int32_t, at, i), WEFT_INOUT(int32_t, y, WEFT_ALL)),
{ y[at[i]] = (int32_t)i + 100; })

WEFT_KERNEL(tally, (i), (WEFT_IN(int32_t, at, i), WEFT_INOUT(int32_t, bins, WEFT_ALL)),
{ bins[at[i] / 1000]++; })

WEFT_KERNEL(append, (i), (WEFT_INOUT(int32_t, count, 0), WEFT_OUT(int32_t, list, WEFT_ALL)),
{ list[WEFT_ATOMIC_ADD(count[0], 1)] = 9; })

/* It reads the array that `which` names. */
WEFT_KERNEL(each_form, (i), (WEFT_IN(int32_t, which, 0), WEFT_IN(int32_t, at, i),
                             WEFT_IN(int32_t, exact, i), WEFT_IN(int32_t, near, WEFT_NEAR(i, 2)),
                             WEFT_IN(int32_t, span, WEFT_SPAN(i, i + 3)),
                             WEFT_IN(int32_t, ring, WEFT_PERIODIC(i, 1)), WEFT_OUT(int32_t, y, i)),
{
    const int32_t k = at[i];
    y[i] = which[0] == 0 ? exact[k] : which[0] == 1 ? near[k] : which[0] == 2 ? span[k] : ring[k];
})

WEFT_KERNEL(in_row, (i), (WEFT_IN(int32_t, at, i), WEFT_IN(int32_t, a, WEFT_NEAR(i, 1), WEFT_ALL),
                          WEFT_OUT(int32_t, y, i)),
{ y[i] = element_of(WEFT_PASS(a), at[i] / 100, at[i] % 100); })

WEFT_KERNEL(copy_bytes, (i), (WEFT_IN(int32_t, bytes, i), WEFT_IN(int32_t, x, WEFT_PERIODIC(i, 1)),
                              WEFT_INOUT(int32_t, a, i, WEFT_ALL)),
{ memcpy(&a[i][0], &x[i], (size_t)bytes[i]); })

WEFT_KERNEL(clear_bytes, (i), (WEFT_IN(int32_t, bytes, i), WEFT_INOUT(char, text, WEFT_ALL)),
{ memset(&text[4], 0, (size_t)bytes[i]); })

WEFT_KERNEL(by_cursor, (i), (WEFT_IN(int32_t, at, i), WEFT_IN(int32_t, a, i, WEFT_ALL),
                             WEFT_OUT(int32_t, y, i)),
{ const cursor row = {&a[i][0]}; y[i] = row.at[at[i]]; })

WEFT_KERNEL(by_fixed_cursor, (i), (WEFT_IN(int32_t, at, i), WEFT_IN(int32_t, a, i, WEFT_ALL),
                                   WEFT_OUT(int32_t, y, i)),
{ const cursor one = {&a[i][at[i]]}; y[i] = *one.at; })

WEFT_KERNEL(by_cursor_on_ring, (i), (WEFT_IN(int32_t, at, i), WEFT_IN(int32_t, x, WEFT_PERIODIC(i, 1)),
                                     WEFT_OUT(int32_t, y, i)),
{ const cursor one = {&x[at[i]]}; y[i] = *one.at; })

WEFT_KERNEL(by_walking, (i), (WEFT_IN(int32_t, steps, i), WEFT_IN(int32_t, a, i, WEFT_ALL),
                              WEFT_OUT(int32_t, y, i)),
{
    cursor walk = {&a[i][0]};
    y[i] = 0;
    for (int32_t k = 0; k < steps[i]; k++)
        y[i] += *walk.at++;
})

WEFT_KERNEL(by_bytes, (i), (WEFT_IN(int32_t, at, i), WEFT_INOUT(int32_t, y, i)),
{
    unsigned char *const bytes = (unsigned char *)&y[i];
    if (at[i] < 100)
        bytes[at[i]] = 0xff;
    else
        memset(bytes, 0xff, (size_t)at[i] - 100);
})

WEFT_KERNEL(in_member, (i), (WEFT_IN(int32_t, at, i), WEFT_INOUT(cell, cells, i)),
{
    const int32_t *const end = &cells[i].bins[at[i] < 0 ? 0 : 3];
    cells[i].bins[at[i]] = (int32_t)(end - cells[i].bins);
})

WEFT_KERNEL(in_local, (i), (WEFT_IN(int32_t, at, i), WEFT_OUT(int32_t, y, i)),
{ const int32_t squares[4] = {0, 1, 4, (int32_t)i}; y[i] = squares[at[i]]; })

WEFT_KERNEL(measure, (i), (WEFT_IN(int32_t, at, i), WEFT_OUT(int32_t, y, i)),
{ y[i] = (int32_t)WEFT_EXTENT(y, at[i]); })

WEFT_TEAM_KERNEL(permute, (t), (WEFT_IN(int32_t, at, WEFT_SPAN(8 * t, 8 * t + 8)),
                                WEFT_SUM(int32_t, total), WEFT_SCRATCH(int32_t, tile, 8)),
{
    WEFT_TEAM_FOR(k, 0, 8)
        tile[at[8 * t + k] - 8 * t] = (int32_t)k;
    WEFT_TEAM_SUM(int32_t, sum, k, 0, 8, tile[k]);
    WEFT_TEAM_SINGLE
        *total += sum;
})
/* clang-format on */

static weft_buffer all_of(int64_t count, int32_t value)
{
    const weft_buffer made = zeros(weft_shape(count));
    fill(q, made, value);
    return made;
}

TEST_EVERYWHERE(a_stray_read_names_the_iteration_and_the_element)
{
    const weft_box all = weft_shape(20);
    const weft_buffer x = ramp(all), y = zeros(all);
    CHECK_FAULT(gather(q, all, indices_with(20, 13, 20), x, y),
                "kernel 'gather' failed: iteration i = 13 reads x[20], but may read only [0, 20)");
    CHECK_FAULT(gather(q, all, indices_with(20, 0, -1), x, y), "i = 0 reads x[-1]");
    CHECK_FAULT(gather(q, all, indices_with(20, 19, INT32_MIN), x, y), "reads x[-2147483648]");
    gather(q, all, indices_with(20, 19, 0), x, y);
    CHECK_INTS(part(y, 17, 20), 17, 18, 0);
}

TEST_EVERYWHERE(a_stray_write_never_happens)
{
    const weft_buffer y = ramp(weft_shape(12)), inner = part(y, 2, 10);
    kernel_add(q, y, 1);
    CHECK_FAULT(scatter(q, weft_shape(8), indices_with(8, 7, 8), inner), "i = 7 writes y[8]");
    CHECK_STATUS(read_status(inner), WEFT_ERR_ACCESS);
    fill(q, inner, 0);
    CHECK_FAULT(scatter(q, weft_shape(8), indices_with(8, 0, -1), inner), "i = 0 writes y[-1]");
    CHECK_INTS(part(y, 0, 2), 1, 2);
    CHECK_INTS(part(y, 10, 12), 11, 12);
    fill(q, inner, 0);
    CHECK_FAULT(append(q, weft_shape(31), zeros(weft_shape(1)), zeros(weft_shape(30))),
                "writes list[30]");
}

TEST_EVERYWHERE(a_sum_in_private_copies_is_guarded_too)
{
    enum { COUNT = 40000 };
    const weft_buffer bins = zeros(weft_shape(COUNT / 1000));
    CHECK_FAULT(tally(q, weft_shape(COUNT), indices_with(COUNT, 39000, COUNT), bins),
                "i = 39000 writes bins[40]");
    fill(q, bins, 0);
    tally(q, weft_shape(COUNT), ramp(weft_shape(COUNT)), bins);
    CHECK_ALL(bins, 1000);
}

/* With the option `chunk`, a GPU joins the ends of the ring for the first and the last chunk. */
TEST_EVERYWHERE(each_form_of_subscript_allows_exactly_what_it_declares)
{
    enum { COUNT = 8 };
    static const char *const names[] = {"exact", "near", "span", "ring"};
    static const int32_t lowest[] = {0, -2, 0, -1}, highest[] = {0, 2, 2, 1};
    const weft_box all = weft_shape(COUNT);
    for (int round = 0; round < 2; round++) {
        reopen(round ? "chunk=3" : "");
        for (int32_t form = 0; form < 4; form++) {
            const weft_buffer x = ramp(all), y = zeros(all), which = all_of(1, form);
            for (int32_t i = 0; i < COUNT; i += i ? 3 : 1) {
                for (int32_t k = -1; k <= COUNT; k++) {
                    const int32_t ahead = form == 3 ? (k - i + COUNT + 1) % COUNT - 1 : k - i;
                    const weft_event event =
                        each_form(q, all, which, indices_with(COUNT, i, k), x, x, x, x, y);
                    if (k < 0 || k == COUNT || ahead < lowest[form] || ahead > highest[form])
                        CHECK_FAULT(event, formatted("i = %d reads %s[%d]", i, names[form], k));
                    else
                        CHECK_INTS(part(y, i, i + 1), k);
                }
            }
        }
    }
}

TEST_EVERYWHERE(each_dimension_has_its_own_edges_in_any_layout)
{
    for (int round = 0; round < 2; round++) {
        const weft_buffer a = ramp(weft_shape(4, 5)), y = zeros(weft_shape(4));
        CHECK_OK(weft_buffer_set_layout(a, NULL, round ? (const int32_t[]){1, 0} : NULL));
        const weft_box last = weft_span(2, 3);
        CHECK_FAULT(in_row(q, last, all_of(4, 205), a, y),
                    "i = 2 reads a[2][5], but may read only [1, 4) x [0, 5)");
        CHECK_FAULT(in_row(q, last, all_of(4, 4), a, y), "i = 2 reads a[0][4]");
        in_row(q, last, all_of(4, 304), a, y);
        CHECK_INTS(part(y, 2, 3), 19);
    }
}

TEST_EVERYWHERE(memcpy_and_its_kin_are_guarded_to_their_last_byte)
{
    const weft_box first = weft_shape(1);
    const weft_buffer x = ramp(weft_shape(6)), a = ramp(weft_shape(1, 6));
    kernel_add(q, x, 10);
    copy_bytes(q, first, all_of(1, 0), x, a);
    copy_bytes(q, first, all_of(1, 8), x, a);
    CHECK_INTS(a, 10, 11, 2, 3, 4, 5);
    CHECK_FAULT(copy_bytes(q, first, all_of(1, 9), x, zeros(weft_shape(1, 6))), "reads x[2]");
    CHECK_FAULT(copy_bytes(q, first, all_of(1, 24), x, zeros(weft_shape(1, 6))), "reads x[2]");
    CHECK_FAULT(copy_bytes(q, first, all_of(1, 5), x, zeros(weft_shape(1, 1))), "writes a[0][1]");
    const weft_buffer text = weft_buffer_create(ctx, "text", WEFT_TYPE(char), weft_shape(8));
    CHECK_OK(weft_event_wait(clear_bytes(q, first, all_of(1, 4), text)));
    CHECK_FAULT(clear_bytes(q, first, all_of(1, -1), text), "writes text[");
}

TEST_EVERYWHERE(a_pointer_that_escapes_is_guarded_where_it_is_used)
{
    const weft_box all = weft_shape(3);
    const weft_buffer a = ramp(weft_shape(3, 4)), y = zeros(all);
    CHECK_FAULT(by_cursor(q, all, indices_with(3, 1, 4), a, y),
                "i = 1 reads through a pointer into 'a'");
    CHECK_FAULT(by_cursor(q, all, indices_with(3, 2, -1), a, y), "i = 2 reads through");
    by_cursor(q, all, indices_with(3, 0, 3), a, y);
    CHECK_INTS(y, 3, 5, 10);
    CHECK_FAULT(by_walking(q, all, indices_with(3, 1, 5), a, y), "i = 1 reads through");
    by_walking(q, all, indices_with(3, 0, 4), a, y);
    CHECK_INTS(y, 6, 4, 17);

    CHECK_OK(weft_buffer_set_layout(a, NULL, (const int32_t[]){1, 0}));
    CHECK_FAULT(by_fixed_cursor(q, all, indices_with(3, 1, 4000), a, y), "i = 1 reads through");
    by_fixed_cursor(q, all, indices_with(3, 0, 3), a, y);
    CHECK_INTS(y, 3, 5, 10);
}

TEST_EVERYWHERE(a_pointer_may_lie_across_a_periodic_boundary)
{
    reopen("chunk=2");
    const weft_box all = weft_shape(8);
    const weft_buffer x = ramp(all), y = zeros(all);
    CHECK_FAULT(by_cursor_on_ring(q, all, indices_with(8, 0, 4000), x, y), "i = 0 reads through");
    by_cursor_on_ring(q, all, indices_with(8, 0, 7), x, y);
    CHECK_INTS(y, 7, 1, 2, 3, 4, 5, 6, 7);
    by_cursor_on_ring(q, all, indices_with(8, 7, 0), x, y);
    CHECK_INTS(y, 0, 1, 2, 3, 4, 5, 6, 0);
}

TEST_EVERYWHERE(a_pointer_to_the_bytes_of_an_element_is_guarded)
{
    const weft_box all = weft_shape(3);
    CHECK_FAULT(by_bytes(q, all, indices_with(3, 1, 4), zeros(all)), "i = 1 writes through");
    CHECK_FAULT(by_bytes(q, all, indices_with(3, 2, 105), zeros(all)), "i = 2 writes through");
    const weft_buffer y = zeros(all);
    by_bytes(q, all, indices_with(3, 2, 104), y);
    CHECK_INTS(y, 0xff, 0xff00, -1);
}

TEST_EVERYWHERE(an_index_into_a_member_is_guarded)
{
    const weft_box all = weft_shape(3);
    cell *const host = scratch(3 * sizeof *host);
    const weft_buffer cells = weft_buffer_wrap(ctx, "cells", WEFT_TYPE(cell), all, host);
    in_member(q, all, ramp(all), cells);
    CHECK_OK(weft_wait(q));
    CHECK_EQ(host[0].bins[0] + host[1].bins[1] + host[2].bins[2], 9);
    CHECK_FAULT(in_member(q, all, indices_with(3, 1, 3), cells),
                "i = 1 writes the member 'bins' at the index 3, outside [0, 3)");
    CHECK_STATUS(close_context(), WEFT_ERR_ACCESS);
    CHECK_EQ(host[1].after, 0);
}

TEST_EVERYWHERE(the_option_check_guards_local_arrays_too)
{
    reopen("check=1");
    const weft_box all = weft_shape(4);
    const weft_buffer y = zeros(all);
    CHECK_FAULT(in_local(q, all, indices_with(4, 2, 4), y),
                "i = 2 reads 'squares' at the index 4, outside [0, 4)");
    in_local(q, all, ramp(all), y);
    CHECK_INTS(y, 0, 1, 4, 3);
}

TEST_EVERYWHERE(a_dimension_from_data_is_guarded)
{
    const weft_buffer y = zeros(weft_shape(2));
    CHECK_FAULT(measure(q, weft_shape(2), ramp(weft_shape(2)), y),
                "i = 1 asks for WEFT_EXTENT(y, 1), but 'y' has rank 1");
    measure(q, weft_shape(2), zeros(weft_shape(2)), y);
    CHECK_ALL(y, 2);
}

TEST_EVERYWHERE(a_team_ends_when_one_of_its_threads_strays_in_scratch)
{
    const weft_buffer total = zeros(weft_shape(1));
    CHECK_FAULT(permute(q, weft_shape(5), indices_with(40, 19, 24), total), "t = 2 writes tile[8]");
    CHECK_STATUS(read_status(total), WEFT_ERR_ACCESS);
    permute(q, weft_shape(5), ramp(weft_shape(40)), total);
    CHECK_INTS(total, 5 * 28);
}

TEST(indices_beyond_32_bits_are_reported_in_full)
{
    const weft_box huge = weft_shape(INT64_C(1) << 32), range = weft_span(4000000000, 4000000100);
    const weft_buffer at = zeros(huge);
    fill(q, part(at, 4000000050, 4000000051), 7);
    CHECK_FAULT(gather(q, range, at, zeros(weft_shape(7)), zeros(huge)),
                "i = 4000000050 reads x[7]");
}
