/* Checks the derivatives of a subject's graph. The only reference is the original graph: the
 * tangent is compared with its central differences, and the adjoint with the tangent. */
#ifndef TESTS_AUTODIFF_COMPARE_H
#define TESTS_AUTODIFF_COMPARE_H

#include "subject.h"

/* The relative error that rounding may cause. */
static inline double rounding(void)
{
    return subject.has_floats ? 2e-5 : 1e-11;
}

static inline bool is_near(double got, double wanted, double allowed)
{
    return got == wanted || (isfinite(wanted) && fabs(got - wanted) <= allowed);
}

static inline bool check_that(check_site site, const char *text, bool holds)
{
    site.text = text;
    return check_true(site, holds);
}

static inline bool check_reals(check_site site, reals got, reals wanted, double tolerance)
{
    if (!check_integer(site, (int64_t)got.count, (int64_t)wanted.count))
        return false;
    for (size_t k = 0; k < got.count; k++) {
        if (!is_near(got.at[k], wanted.at[k], tolerance * (1 + fabs(wanted.at[k])))) {
            note("number %zu of %zu differs", k, got.count);
            return check_real(site, got.at[k], wanted.at[k]);
        }
    }
    return true;
}

#define CHECK_NEAR(got, wanted) check_reals(SITE(#got), got, wanted, rounding())
#define CHECK_SAME(got, wanted) check_reals(SITE(#got), got, wanted, 0)

static inline bool buffers_match(const snapshot *wanted, double tolerance)
{
    for (size_t k = 0; k < wanted->count; k++) {
        const known_buffer *const known = &subject.known[k];
        const char *const bytes = bytes_of(known->buffer, known);
        size_t at = 0;
        for (size_t element = 0, count = elements_in(known->buffer); element < count; element++) {
            for (const char *member = known->members; *member; at += size_of_member(*member++)) {
                const double got = load_member(bytes + at, *member);
                const double value = load_member(wanted->bytes[k] + at, *member);
                const double allowed = *member == 'i' ? 0 : tolerance * (1 + fabs(value));
                if (is_near(got, value, allowed) || (isnan(got) && isnan(value)))
                    continue;
                note("element %zu of buffer%zu has %.17g, not %.17g", element, k, got, value);
                return false;
            }
        }
    }
    return true;
}

static inline bool run(weft_graph *graph)
{
    const weft_status submitted = weft_replay(q, graph).status;
    return CHECK_OK(weft_wait(q)) && CHECK_OK(submitted);
}

/* Replays a derived graph, and returns the derivatives that it writes. They start as NaNs, which
 * stay if the graph adds to them or leaves them out. */
static inline reals apply(weft_graph *derived, const dual_list *from, reals seed,
                          const dual_list *to)
{
    put_list(to, DERIVATIVES, equal_reals(reals_in_list(to), NAN));
    put_list(from, DERIVATIVES, seed);
    if (CHECK(derived != NULL))
        run(derived);
    return get_list(to, DERIVATIVES);
}

static inline reals apply_tangent(weft_graph *tangent, reals direction)
{
    return apply(tangent, &subject.inputs, direction, &subject.outputs);
}

static inline reals apply_adjoint(weft_graph *adjoint, reals seed)
{
    return apply(adjoint, &subject.outputs, seed, &subject.inputs);
}

/* Returns the gradient of the sum of all outputs, and restores the buffers. */
static inline reals gradient_by(weft_graph *adjoint)
{
    const snapshot before = take_snapshot();
    const reals gradient = apply_adjoint(adjoint, equal_reals(reals_in_list(&subject.outputs), 1));
    restore(&before);
    return gradient;
}

static inline reals outputs_at(weft_graph *graph, const snapshot *start, reals direction,
                               double step)
{
    restore(start);
    const reals point = get_list(&subject.inputs, VALUES);
    for (size_t k = 0; k < point.count && k < direction.count; k++)
        point.at[k] += step * direction.at[k];
    put_list(&subject.inputs, VALUES, point);
    run(graph);
    return get_list(&subject.outputs, VALUES);
}

/* The differences are of the fourth order, since a long program may be very curved. */
static inline bool matches_differences(weft_graph *graph, const snapshot *start, reals direction,
                                       reals slopes)
{
    const double step = subject.has_floats ? 0x1p-8 : 0x1p-22;
    const double tolerance = subject.has_floats ? 2e-3 : 1e-6;
    const reals ahead = outputs_at(graph, start, direction, step);
    const reals behind = outputs_at(graph, start, direction, -step);
    const reals far_ahead = outputs_at(graph, start, direction, 2 * step);
    const reals far_behind = outputs_at(graph, start, direction, -2 * step);
    for (size_t k = 0; k < slopes.count; k++) {
        const double rise = 8 * (ahead.at[k] - behind.at[k]) - (far_ahead.at[k] - far_behind.at[k]);
        /* The identity of a minimum or maximum is an infinite constant. */
        const bool is_constant = ahead.at[k] == behind.at[k];
        const double wanted = is_constant ? 0 : rise / (12 * step);
        const double size = 1 + fabs(wanted) + (is_constant ? 0 : fabs(ahead.at[k]) / 16);
        if (!is_near(slopes.at[k], wanted, tolerance * size)) {
            note("number %zu of the outputs has the tangent %.12g, but differences give %.12g", k,
                 slopes.at[k], wanted);
            return false;
        }
    }
    return true;
}

static inline double dot_of(reals a, reals b, double *magnitude)
{
    double sum = 0;
    for (size_t k = 0; k < a.count && k < b.count; k++) {
        sum += a.at[k] * b.at[k];
        *magnitude += fabs(a.at[k] * b.at[k]);
    }
    return sum;
}

static inline bool is_transposed(reals direction, reals slopes, reals seed, reals gradient)
{
    double magnitude = 1e-3; /* The terms may cancel inside the graph. */
    const double forward = dot_of(seed, slopes, &magnitude);
    const double backward = dot_of(direction, gradient, &magnitude);
    if (isfinite(magnitude) && fabs(forward - backward) <= rounding() * magnitude)
        return true;
    note("the dot product is %.17g by the tangent, but %.17g by the adjoint", forward, backward);
    return false;
}

/* Checks two derived graphs, and restores the buffers. There are two rounds, because a replay must
 * not depend on what the one before it left in the temporaries. */
static inline bool check_derived(check_site site, weft_graph *graph, weft_graph *tangent,
                                 weft_graph *adjoint, bool is_smooth)
{
    if (!check_that(site, "all three graphs exist", graph && tangent && adjoint))
        return false;
    const snapshot before = take_snapshot();
    bool holds = run(graph);
    const snapshot after = take_snapshot();
    for (int round = 0; round < 2 && holds; round++) {
        const reals direction = random_reals(reals_in_list(&subject.inputs), -1, 1);
        const reals seed = random_reals(reals_in_list(&subject.outputs), -1, 1);
        restore(&before);
        const reals slopes = apply_tangent(tangent, direction);
        holds &= check_that(site, "the tangent changes the buffers as the original does",
                            buffers_match(&after, rounding()));
        restore(&before);
        const reals gradient = apply_adjoint(adjoint, seed);
        holds &= check_that(site, "the adjoint changes the buffers as the original does",
                            buffers_match(&after, rounding()));
        if (is_smooth)
            holds &= check_that(site, "the tangent matches central differences",
                                matches_differences(graph, &before, direction, slopes));
        holds &= check_that(site, "the adjoint is the transpose of the tangent",
                            is_transposed(direction, slopes, seed, gradient));
        if (!holds && round)
            note("only the second replay is wrong");
    }
    restore(&before);
    return holds;
}

/* `gradient` is NULL, or the gradient of the sum of all outputs. It then takes the place of
 * differences, which mean nothing at a kink. */
static inline bool check_derivatives(check_site site, weft_graph *graph, const reals *gradient)
{
    weft_graph *const tangent = tangent_of(graph);
    if (!check_that(site, "the tangent exists", tangent != NULL))
        return false;
    weft_graph *const adjoint = adjoint_of(graph);
    bool holds = check_derived(site, graph, tangent, adjoint, !gradient);
    site.text = "the gradient";
    if (adjoint && gradient)
        holds &= check_reals(site, gradient_by(adjoint), *gradient, rounding());
    weft_graph_destroy(tangent);
    weft_graph_destroy(adjoint);
    return holds;
}

#define CHECK_DERIVATIVES(graph) check_derivatives(SITE(#graph), graph, NULL)
#define CHECK_GRADIENT(graph, ...) check_derivatives(SITE(#graph), graph, &REALS(__VA_ARGS__))
#define CHECK_DERIVED(graph, tangent, adjoint)                                                     \
    check_derived(SITE(#graph), graph, tangent, adjoint, true)

/* Records the statements, and gives the graph. */
#define RECORD(...)                                                                                \
    __extension__({                                                                                \
        CHECK_OK(weft_record_begin(q));                                                            \
        __VA_ARGS__;                                                                               \
        end_recording();                                                                           \
    })

#endif
