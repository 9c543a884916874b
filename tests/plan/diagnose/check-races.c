/* The races that the option `check` finds in data, and the correct programs that it lets run. */
#include "../../kernel/guards.h"
#include "../../support/recording.h"

/* clang-format off */
WEFT_COMMON(
    typedef struct { char tag; double left, right; int16_t parts[2]; } node;

    static inline void mark(WEFT_ARRAY(int32_t, y, 1), int64_t at, int32_t value) { y[at] = value; }
)

WEFT_KERNEL(scatter, (i), (WEFT_IN(int32_t, at, i), WEFT_INOUT(int32_t, y, WEFT_ALL)),
{ y[at[i]] = (int32_t)i; })

WEFT_KERNEL(scatter_2d, (i, j), (WEFT_IN(int32_t, at, i, j),
                                 WEFT_INOUT(int32_t, y, WEFT_PERIODIC(i, 1), WEFT_ALL)),
{ y[(i + at[i][j] + WEFT_EXTENT(y, 0)) % WEFT_EXTENT(y, 0)][j] = (int32_t)(10 * i + j); })

WEFT_KERNEL(follow, (i), (WEFT_IN(int32_t, at, i), WEFT_INOUT(int32_t, y, WEFT_ALL)),
{ y[i] = y[at[i]] + 1; })

WEFT_KERNEL(sweep, (i), (WEFT_VALUE(int32_t, colour), WEFT_IN(int32_t, colours, i),
                         WEFT_INOUT(int32_t, u, WEFT_NEAR(i, 1))),
{ if (colours[i] % 2 == colour) u[i] = u[i - 1] + u[i + 1]; })

WEFT_KERNEL(join_up, (i), (WEFT_IN(int32_t, at, i), WEFT_IN(int32_t, other, i),
                        WEFT_INOUT(node, nodes, WEFT_ALL)),
{
    nodes[at[i]].left = (double)i;
    nodes[other[i]].right = nodes[i].tag;
    nodes[at[i] / 2].parts[at[i] % 2] = (int16_t)i;
})

WEFT_KERNEL(copy_node, (i), (WEFT_IN(int32_t, at, i), WEFT_INOUT(node, nodes, WEFT_ALL)),
{ const node whole = nodes[at[i]]; nodes[i].right = whole.left; })

/* Each iteration does to one element what its number in `how` says. */
WEFT_KERNEL(meet, (i), (WEFT_IN(int32_t, how, i), WEFT_IN(int32_t, at, i),
                        WEFT_INOUT(int32_t, y, WEFT_ALL), WEFT_SUM(int32_t, seen)),
{
    const int32_t k = at[i];
    switch (how[i]) {
    case 0: *seen += y[k]; break;
    case 1: y[k] = (int32_t)i; break;
    case 2: WEFT_ATOMIC_ADD(y[k], 1); break;
    case 3: y[k] += 2; break;
    case 4: y[k]--; break;
    case 5: y[k] *= 3; break;
    case 6: y[k] |= 4; break;
    case 7: y[k] = 1; break;
    case 8: y[k] = 2; break;
    default: y[k] /= 2;
    }
})

WEFT_KERNEL(mark_both_halves, (i), (WEFT_IN(int32_t, at, i), WEFT_INOUT(int32_t, y, WEFT_ALL)),
{ mark(WEFT_PASS(y), at[i] % 2, 1); mark(WEFT_PASS(y), 2 + at[i] % 2, 2); })

WEFT_TEAM_KERNEL(move_rows, (t), (WEFT_IN(int32_t, at, t), WEFT_INOUT(int32_t, a, WEFT_ALL, WEFT_ALL)),
{
    WEFT_TEAM_FOR(j, 0, WEFT_EXTENT(a, 1))
        a[at[t]][j] = (int32_t)t;
    WEFT_TEAM_SINGLE
        a[at[t]][0] += a[at[t]][1];
})
/* clang-format on */

static weft_buffer reversed(int64_t count)
{
    int32_t *const indices = ramp_memory(count);
    for (int64_t i = 0; i < count; i++)
        indices[i] = (int32_t)(count - 1 - i);
    return wrap(indices, weft_shape(count));
}

TEST_EVERYWHERE(two_writes_of_one_element_name_both_iterations)
{
    enum { COUNT = 70001 };
    static const int32_t pairs[][2] = {{0, 1}, {0, COUNT - 1}, {COUNT / 2, COUNT / 4}};
    reopen("check=1");
    const weft_box all = weft_shape(COUNT);
    for (size_t k = 0; k < COUNT_OF(pairs); k++) {
        CHECK_FAULT(scatter(q, all, indices_with(COUNT, pairs[k][0], pairs[k][1]), zeros(all)),
                    formatted("writes y[%d], and iteration", pairs[k][1]));
        CHECK_ERROR_SAYS(formatted("i = %d writes", pairs[k][0]));
        CHECK_ERROR_SAYS(formatted("i = %d writes", pairs[k][1]));
    }
}

TEST_EVERYWHERE(a_permutation_passes_each_time_and_only_the_option_looks_for_races)
{
    const weft_box all = weft_shape(1000);
    CHECK_OK(weft_event_wait(scatter(q, weft_shape(2), zeros(all), zeros(all))));
    reopen("check=1");
    const weft_buffer y = zeros(weft_shape(1100)), inner = part(y, 100, 1100);
    scatter(q, all, ramp(all), inner);
    scatter(q, all, reversed(1000), inner);
    CHECK_INTS(part(y, 99, 102), 0, 999, 998);
}

TEST_EVERYWHERE(a_read_of_what_another_iteration_writes_is_found)
{
    reopen("check=1");
    const weft_box all = weft_shape(100);
    const weft_buffer y = zeros(weft_shape(101));
    follow(q, all, indices_with(100, 40, 100), y);
    CHECK_ALL(part(y, 0, 100), 1);
    /* On a GPU, either iteration may be the one that notices the other. */
    CHECK_FAULT(follow(q, all, indices_with(100, 40, 70), y), "y[70]");
    CHECK(strstr(weft_error(), "i = 40 reads") || strstr(weft_error(), "i = 70 writes"));
    CHECK_STATUS(read_status(part(y, 0, 1)), WEFT_ERR_ACCESS);
    CHECK_FAULT(follow(q, all, indices_with(100, 70, 40), zeros(all)), "y[40]");
    CHECK(strstr(weft_error(), "i = 70 reads") || strstr(weft_error(), "i = 40 writes"));
}

TEST_EVERYWHERE(a_sweep_passes_if_its_colouring_is_right)
{
    reopen("check=1");
    const weft_box all = weft_shape(7), inner = weft_span(1, 6);
    const weft_buffer u = ramp(all);
    sweep(q, inner, 0, ramp(all), u);
    sweep(q, inner, 1, ramp(all), u);
    CHECK_INTS(u, 0, 4, 4, 12, 8, 14, 6);
    CHECK_FAULT(sweep(q, inner, 0, indices_with(7, 3, 0), zeros(all)), "this is a race");
}

TEST_EVERYWHERE(members_of_a_struct_are_told_apart)
{
    reopen("check=1");
    const weft_box all = weft_shape(10);
    weft_buffer nodes[4];
    for (size_t k = 0; k < COUNT_OF(nodes); k++)
        nodes[k] = weft_buffer_create(ctx, "nodes", WEFT_TYPE(node), all);
    CHECK_OK(weft_event_wait(join_up(q, all, ramp(all), reversed(10), nodes[0])));
    CHECK_FAULT(join_up(q, all, ramp(all), indices_with(10, 2, 7), nodes[1]), "writes nodes[7]");
    CHECK_OK(weft_event_wait(copy_node(q, all, ramp(all), nodes[2])));
    CHECK_FAULT(copy_node(q, all, indices_with(10, 2, 7), nodes[3]), "nodes[7]");
}

TEST_EVERYWHERE(only_accesses_whose_order_does_not_matter_may_meet)
{
    /* Row a has an x in column b if `meet` may do both a and b to one element. */
    static const char *const allowed[] = {
        "x.x.......", "..........", "x.xxxxx...", "..xxx.....", "..xxx.....",
        "..x..x....", "..x...x...", ".......x..", "........x.", "..........",
    };
    reopen("check=1");
    const weft_box both = weft_shape(2);
    for (int32_t a = 0; a < (int32_t)COUNT_OF(allowed); a++) {
        for (int32_t b = 0; allowed[a][b]; b++) {
            int32_t *const how = ramp_memory(2);
            how[0] = a;
            how[1] = b;
            meet(q, both, wrap(how, both), zeros(both), zeros(both), zeros(weft_shape(1)));
            if (!CHECK_STATUS(weft_wait(q), allowed[a][b] == 'x' ? WEFT_OK : WEFT_ERR_ACCESS))
                note("for %d and %d", a, b);
        }
    }
}

TEST_EVERYWHERE(a_helper_may_store_several_constants)
{
    reopen("check=1");
    const weft_buffer y = zeros(weft_shape(4));
    mark_both_halves(q, weft_shape(50), ramp(weft_shape(50)), y);
    CHECK_INTS(y, 1, 1, 2, 2);
}

TEST_EVERYWHERE(races_are_found_in_any_layout_and_across_a_periodic_boundary)
{
    reopen("check=1");
    const weft_box all = weft_shape(6, 2), top = weft_shape(2, 2);
    for (int round = 0; round < 2; round++) {
        const weft_buffer at = zeros(all), y = zeros(all);
        CHECK_OK(weft_buffer_set_layout(y, NULL, round ? (const int32_t[]){1, 0} : NULL));
        fill(q, at, -1);
        scatter_2d(q, top, at, y);
        CHECK_INTS(y, 10, 11, 0, 0, 0, 0, 0, 0, 0, 0, 0, 1);
        fill(q, weft_slice(at, weft_span(0, 1, 1, 2)), 0);
        CHECK_FAULT(scatter_2d(q, top, at, y), "writes y[0][1]");
        CHECK_ERROR_SAYS("i = 1, j = 1 writes");

        fill(q, y, 0);
        fill(q, at, 0);
        fill(q, weft_slice(at, weft_span(5, 6, 0, 1)), 1);
        CHECK_FAULT(scatter_2d(q, all, at, y), "writes y[0][0]");
    }
}

TEST_EVERYWHERE(teams_race_with_each_other_but_not_with_themselves)
{
    reopen("check=1");
    const weft_buffer a = zeros(weft_shape(3, 2));
    move_rows(q, weft_shape(3), reversed(3), a);
    CHECK_INTS(a, 4, 2, 2, 1, 0, 0);
    CHECK_FAULT(move_rows(q, weft_shape(3), indices_with(3, 0, 2), a), "a[2][");
}

TEST_EVERYWHERE(a_replay_is_checked_with_the_data_of_its_time)
{
    reopen("check=1");
    const weft_box all = weft_shape(4);
    const weft_buffer at = ramp(all), y = zeros(all);
    CHECK_OK(weft_record_begin(q));
    scatter(q, all, at, y);
    weft_graph *const graph = end_recording();
    CHECK_OK(weft_event_wait(weft_replay_times(q, graph, 3)));
    fill(q, part(at, 0, 1), 2);
    CHECK_FAULT(weft_replay(q, graph), "writes y[2]");
}

TEST(races_are_found_on_the_other_devices_of_the_host)
{
    static const char *const names[] = {"serial", "openmp"};
    reopen("check=1");
    const weft_box all = weft_shape(30000);
    for (size_t k = 0; k < COUNT_OF(names); k++) {
        weft_queue *const own = weft_queue_create(ctx, names[k], 0);
        if (!own) {
            skip_case(formatted("%s", weft_error()));
            return;
        }
        q = own;
        CHECK_OK(weft_event_wait(scatter(q, all, reversed(30000), zeros(all))));
        CHECK_FAULT(scatter(q, all, indices_with(30000, 5, 29000), zeros(all)), "y[29000]");
    }
}
