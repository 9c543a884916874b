/* Derivatives of recordings with several submissions, and what derived graphs can do. */
#include "steps.h"

enum { N = 12 };

TEST_EVERYWHERE(buffers_may_be_reused_and_swapped)
{
    new_subject();
    const weft_buffer k = input(doubles(N)), work = doubles(N);
    weft_buffer now = in_and_out(doubles(N)), next = in_and_out(doubles(N));
    weft_record_begin(q);
    for (int step = 0; step < 5; step++) {
        mix(now, k, work);
        bend(work);
        smooth(work, next);
        const weft_buffer older = now;
        now = next;
        next = older;
    }
    CHECK_DERIVATIVES(end_recording());
}

TEST_EVERYWHERE(an_input_counts_with_its_value_before_the_recording)
{
    new_subject();
    const weft_buffer x = input(doubles(N)), c = doubles(N), y = output(doubles(N));
    CHECK_DERIVATIVES(RECORD(mix(x, c, y), bend(x), bend(c), mix(x, c, x), fill_with(c, 2)));
}

TEST_EVERYWHERE(inputs_and_outputs_may_be_slices)
{
    new_subject();
    const weft_buffer u = doubles(N), v = doubles(N);
    input(part(u, 0, 3));
    input(part(u, 5, 9));
    output(part(u, 2, 7));
    output(part(v, 8, N));
    CHECK_DERIVATIVES(RECORD(smooth(u, v), bend(part(v, 3, 10)), smooth(v, u)));
}

TEST_EVERYWHERE(derivatives_may_be_slices_of_one_buffer)
{
    new_subject();
    const weft_buffer x = input(doubles(3)), y = output(doubles(3));
    const weft_buffer both = holding(WEFT_TYPE(double), equal_reals(9, 7).at, 9);
    subject.inputs.dual[0].derivative = part(both, 1, 4);
    subject.outputs.dual[0].derivative = part(both, 5, 8);
    CHECK_DERIVATIVES(RECORD(mix(x, x, y)));
    for (int64_t k = 0; k < 9; k += 4)
        CHECK_HOLDS(part(both, k, k + 1), double, 7);
}

TEST_EVERYWHERE(boxes_of_a_matrix_may_be_copied_filled_and_derived)
{
    new_subject();
    const weft_buffer a = matrix(5, 6), b = matrix(6, 5);
    input(weft_slice(a, weft_span(1, 4, 1, 5)));
    in_and_out(weft_slice(b, weft_span(1, 6, 0, 4)));
    weft_record_begin(q);
    weft_copy(q, weft_slice(b, weft_span(2, 5, 1, 5)), weft_slice(a, weft_span(0, 3, 2, 6)));
    fill_with(weft_slice(b, weft_span(0, 4, 2, 3)), 1);
    CHECK_DERIVATIVES(end_recording());
}

TEST_EVERYWHERE(an_input_and_an_output_may_share_their_derivative)
{
    new_subject();
    const weft_buffer x = in_and_out(doubles(N)), y = doubles(N);
    subject.outputs.dual[0] = subject.inputs.dual[0];
    CHECK_DERIVATIVES(RECORD(smooth(x, y), mix(x, y, x)));

    new_subject();
    const weft_buffer from = input(doubles(N)), to = output(doubles(N));
    subject.outputs.dual[0].derivative = subject.inputs.dual[0].derivative;
    CHECK_DERIVATIVES(RECORD(smooth(from, to), add_half(from, to)));
}

TEST_EVERYWHERE(the_derivatives_that_a_graph_reads_stay_as_they_are)
{
    new_subject();
    const weft_buffer x = in_and_out(doubles(N)), y = output(doubles(N));
    weft_graph *const graph = RECORD(bend(x), mix(x, x, y), bend(y));
    const reals direction = random_reals(N, -1, 1), seed = random_reals(2 * (size_t)N, -1, 1);
    apply_tangent(tangent_of(graph), direction);
    CHECK_SAME(get_list(&subject.inputs, DERIVATIVES), direction);
    apply_adjoint(adjoint_of(graph), seed);
    CHECK_SAME(get_list(&subject.outputs, DERIVATIVES), seed);
}

TEST_EVERYWHERE(an_output_that_depends_on_no_input_has_zero_derivatives)
{
    new_subject();
    const weft_buffer x = input(doubles(2)), c = doubles(2), y = output(doubles(2));
    CHECK_GRADIENT(RECORD(bend(x), mix(c, c, y)), 0, 0);
    CHECK_GRADIENT(RECORD(mix(x, c, y), fill_with(y, 3)), 0, 0);
}

TEST_EVERYWHERE(an_empty_recording_is_the_identity)
{
    new_subject();
    const weft_buffer x = doubles(4);
    input(part(x, 0, 3));
    output(part(x, 1, 4));
    weft_record_begin(q);
    CHECK_GRADIENT(end_recording(), 0, 1, 1);
}

TEST_EVERYWHERE(a_temporary_reads_as_zeros_in_each_replay)
{
    new_subject();
    const weft_buffer x = input(doubles(N)), y = in_and_out(doubles(N));
    weft_record_begin(q);
    for (int round = 0; round < 2; round++) {
        const weft_buffer sum = temporary(N), inner = temporary(N), unwritten = temporary(N);
        add_half(x, sum);
        bend(sum);
        smooth(sum, inner);
        mix(y, unwritten, sum);
        mix(inner, sum, y);
        CHECK_OK(weft_buffer_release(sum));
        CHECK_OK(weft_buffer_release(inner));
        CHECK_OK(weft_buffer_release(unwritten));
    }
    CHECK_DERIVATIVES(end_recording());
}

TEST_EVERYWHERE(fills_and_copies_replace_derivatives)
{
    new_subject();
    const weft_buffer x = in_and_out(doubles(N)), y = in_and_out(doubles(N));
    weft_record_begin(q);
    mix(x, y, y);
    weft_copy(q, part(x, 0, 5), part(y, 3, 8));
    fill_with(part(y, 4, 6), 0.5);
    weft_prefetch(q, y);
    weft_copy(q, part(x, 8, N), part(x, 1, 5));
    mix(x, y, y);
    weft_flush(q, y);
    CHECK_DERIVATIVES(end_recording());
}

static weft_graph *record_scan(bool is_inclusive, weft_buffer to, weft_buffer from,
                               weft_operator how)
{
    return RECORD((is_inclusive ? weft_inclusive_scan : weft_exclusive_scan)(q, to, from, how));
}

TEST_EVERYWHERE(every_scan_has_derivatives)
{
    for (int kind = 0; kind < 16; kind++) {
        new_subject();
        subject.random += (uint64_t)kind;
        const weft_buffer from = in_and_out(doubles_in(weft_shape(N), -1.5, 1.5));
        const weft_buffer to = kind & 2 ? from : in_and_out(doubles(N));
        if (!CHECK_DERIVATIVES(record_scan(kind & 1, to, from, (weft_operator)(kind / 4))))
            note("the kind of scan is %d", kind);
    }
}

TEST_EVERYWHERE(long_scans_and_scans_of_floats_have_derivatives)
{
    new_subject();
    const weft_buffer x = in_and_out(doubles_in(weft_shape(5000), 0.99, 1.01));
    CHECK_DERIVATIVES(record_scan(true, x, x, WEFT_MULTIPLY));
    new_subject();
    const weft_buffer y = in_and_out(floats(N));
    CHECK_DERIVATIVES(record_scan(false, y, y, WEFT_ADD));
}

TEST_EVERYWHERE(a_scan_may_meet_zeros_and_ties)
{
    new_subject();
    const weft_buffer x = input(DOUBLES(2, 0, 3, 0, 3)), y = output(doubles(5));
    CHECK_GRADIENT(record_scan(true, y, x, WEFT_MULTIPLY), 1, 8, 0, 0, 0);
    CHECK_GRADIENT(record_scan(true, y, x, WEFT_MINIMUM), 1, 4, 0, 0, 0);
    CHECK_GRADIENT(record_scan(true, y, x, WEFT_MAXIMUM), 2, 0, 3, 0, 0);
}

TEST_EVERYWHERE(derivatives_move_with_sorted_keys)
{
    new_subject();
    const weft_buffer x = in_and_out(doubles(N));
    CHECK_DERIVATIVES(RECORD(bend(x), weft_sort(q, part(x, 1, N - 2)), bend(x)));
}

TEST_EVERYWHERE(derivatives_move_with_sorted_values)
{
    new_subject();
    const weft_buffer keys = in_and_out(doubles(N)), values = in_and_out(doubles(N));
    const weft_buffer equal_keys = integers_below(N, 3);
    CHECK_DERIVATIVES(RECORD(weft_sort_by_key(q, equal_keys, values), bend(values)));
    CHECK_DERIVATIVES(RECORD(weft_sort_by_key(q, keys, values), mix(keys, values, values)));
    CHECK_DERIVATIVES(RECORD(weft_sort_by_key(q, keys, equal_keys)));
}

TEST_EVERYWHERE(a_recording_may_hold_replays)
{
    new_subject();
    const weft_buffer k = input(doubles(N)), u = in_and_out(doubles(N));
    weft_record_begin(q);
    const weft_buffer v = temporary(N);
    smooth(u, v);
    mix(v, k, v);
    add_half(v, u);
    CHECK_OK(weft_buffer_release(v));
    weft_graph *const step = end_recording();
    weft_graph *const steps = RECORD(weft_replay_times(q, step, 3), bend(k));
    CHECK_DERIVATIVES(RECORD(weft_replay(q, step), weft_replay_times(q, step, 0),
                             weft_replay_times(q, steps, 2)));
}

TEST_EVERYWHERE(a_repeated_tangent_is_the_tangent_of_the_repetition)
{
    new_subject();
    const weft_buffer x = in_and_out(doubles(N));
    subject.outputs.dual[0] = subject.inputs.dual[0];
    weft_graph *const step = RECORD(bend(x)), *const tangent = tangent_of(step);
    weft_graph *const steps = RECORD(weft_replay_times(q, step, 5));
    if (CHECK(tangent != NULL))
        CHECK_DERIVED(steps, RECORD(weft_replay_times(q, tangent, 5)), adjoint_of(steps));
}

TEST_EVERYWHERE(a_derived_graph_uses_the_present_values)
{
    new_subject();
    const weft_buffer x = in_and_out(doubles(N)), y = doubles(N);
    weft_graph *const graph = RECORD(smooth(x, y), mix(x, y, x));
    weft_graph *const tangent = tangent_of(graph), *const adjoint = adjoint_of(graph);
    for (int round = 0; round < 2; round++) {
        CHECK_DERIVED(graph, tangent, adjoint);
        put_list(&subject.inputs, VALUES, random_reals(N, -2, 2));
    }
}

TEST_EVERYWHERE(a_derived_graph_outlives_the_original)
{
    new_subject();
    const weft_buffer x = in_and_out(doubles(N));
    weft_graph *graphs[2];
    for (int k = 0; k < 2; k++) {
        weft_record_begin(q);
        const weft_buffer inner = temporary(N);
        smooth(x, inner);
        mix(x, inner, x);
        CHECK_OK(weft_buffer_release(inner));
        graphs[k] = end_recording();
    }
    weft_graph *const tangent = tangent_of(graphs[0]), *const adjoint = adjoint_of(graphs[0]);
    weft_graph_destroy(graphs[0]);
    CHECK_DERIVED(graphs[1], tangent, adjoint);
}

TEST_EVERYWHERE(a_derived_graph_is_amended_with_an_event_of_the_original)
{
    new_subject();
    const weft_buffer x = in_and_out(doubles(N)), c = doubles(N);
    const weft_box all = weft_shape(N);
    weft_record_begin(q);
    const weft_event passive = bend(c);
    bend(x);
    const weft_event active = bend(x);
    mix(x, c, x);
    weft_graph *const graph = end_recording();
    weft_graph *const derived[] = {tangent_of(graph), adjoint_of(graph)};
    weft_graph *const unchanged[] = {tangent_of(graph), adjoint_of(graph)};
    if (!CHECK_DERIVED(graph, derived[0], derived[1]))
        return;
    for (int k = 0; k < 2; k++) {
        CHECK_OK(bend_kernel(weft_amend(q, derived[k], active), all, -0.7, x).status);
        CHECK_OK(bend_kernel(weft_amend(q, derived[k], passive), all, 2, c).status);
    }
    weft_graph *const amended =
        RECORD(bend_kernel(q, all, 2, c), bend(x), bend_kernel(q, all, -0.7, x), mix(x, c, x));
    CHECK_DERIVED(amended, derived[0], derived[1]);
    CHECK_DERIVED(graph, unchanged[0], unchanged[1]);
}

TEST_EVERYWHERE(amending_the_original_changes_only_graphs_that_are_derived_later)
{
    new_subject();
    const weft_buffer x = in_and_out(doubles(N));
    weft_record_begin(q);
    const weft_event step = bend(x);
    weft_graph *const graph = end_recording();
    weft_graph *const tangent = tangent_of(graph), *const adjoint = adjoint_of(graph);
    CHECK_OK(bend_kernel(weft_amend(q, graph, step), weft_shape(N), -0.7, x).status);
    CHECK_DERIVED(RECORD(bend(x)), tangent, adjoint);
    CHECK_DERIVATIVES(graph);
}
