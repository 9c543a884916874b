/* Derivatives of bodies with branches, jumps, loops, local arrays and helpers. */
#include "compare.h"

enum { N = 41 };

/* clang-format off */
WEFT_KERNEL(branch, (i), (WEFT_IN(double, a, i), WEFT_IN(double, b, i), WEFT_OUT(double, y, i)),
{
    double s = a[i], t = b[i];
    if (s > 0.5)
        s = s * t;
    else if (t > 0 && (s *= s) > 0.1)
        t = sin(s * t);
    else if (t < -0.5 || (t = t * s) > 0)
        s = -s;
    /* The condition no longer holds after the branch. */
    if (s < 0)
        s = 1 + s * s;
    if (a[i] < -0.8)
        return;
    y[i] = s > t ? s * t : t * t;
    if (b[i] > 0.6)
        return;
    y[i] *= s;
})

WEFT_KERNEL(jump, (i), (WEFT_IN(double, a, i), WEFT_IN(double, b, i), WEFT_OUT(double, y, i)),
{
    double s = a[i];
    switch (i % 6) {
    case 0:
        s *= b[i];
        __attribute__((fallthrough));
    case 1:
        s = sin(s);
        break;
    default:
        s += b[i] * s;
        __attribute__((fallthrough));
    case 2:
    case 3: {
        if (s > 0)
            break;
        s *= s;
    }
    }
    if (b[i] > 0.5)
        goto done;
    for (int j = 0; j < 4; j++) {
        for (int k = 0; k < 3; k++) {
            s = s * b[i] + 0.3;
            if (s > 0.5)
                goto found;
        }
    }
    s = cos(s);
found:
    s *= a[i];
done:
    y[i] = s * s;
})

WEFT_KERNEL(leave_loops, (i), (WEFT_IN(double, a, i), WEFT_IN(double, b, i), WEFT_OUT(double, y, i)),
{
    double s = a[i], t = b[i];
    for (int k = 0; k < 9; k++) {
        t = cos(t * s + k);
        if (t > 0.8)
            continue;
        switch (k % 3) {
        case 0:
            continue;
        case 1:
            s *= t;
            break;
        default:
            s += t / 4;
        }
        if (s < -0.6)
            break;
        if (s > 0.6) {
            y[i] = s * t;
            return;
        }
        s = sin(s + a[i]);
    }
    int rounds = 0;
    do {
        s = s * t + b[i];
        if (s > 0)
            continue;
        t *= 0.9;
    } while (++rounds < i % 4);
    y[i] = s - t;
})

WEFT_KERNEL(iterate, (i), (WEFT_IN(double, a, i), WEFT_IN(double, b, i), WEFT_OUT(double, y, i)),
{
    double s = 0.1 + a[i] * a[i], t = b[i], older = 1;
    while (s < 5) {
        const double next = sin(t) * older;
        older = t;
        t = next + 0.5;
        s *= 1.3 + 0.1 * t * t;
    }
    y[i] = s * t;
})

/* This takes from 300 to 900 rounds. */
WEFT_KERNEL(iterate_long, (i), (WEFT_IN(double, a, i), WEFT_IN(double, b, i), WEFT_OUT(double, y, i)),
{
    double s = a[i], time = 0;
    while (time < 6 + 3 * b[i]) {
        s += 0.01 * sin(s * b[i] + time);
        time += 0.01;
    }
    y[i] = s;
})

WEFT_KERNEL(nest, (i), (WEFT_IN(double, a, i), WEFT_IN(double, b, i), WEFT_OUT(double, y, i)),
{
    double s = a[i];
    for (int64_t j = i % 5; j >= 0; j -= 2) {
        double term = 2 + sin(s);
        while (term > 0.2) {
            for (int k = 1; k < 4 * term; k *= 2)
                s += 0.1 * cos(s * term);
            term *= 0.5 + 0.2 * b[i];
        }
        s *= term + 0.5;
    }
    y[i] = s;
})

WEFT_COMMON(
    static const double weights[2][3] = {{0.5, -0.25, 0.125}, {1.5, 0.75, -1}};
    static const int order[4] = {2, 0, 3, 1};
)

WEFT_KERNEL(local_arrays, (i), (WEFT_IN(double, a, i), WEFT_IN(double, b, i), WEFT_OUT(double, y, i)),
{
    double v[4] = {a[i], b[i], a[i] * b[i]}, m[2][3];
    for (int j = 0; j < 2; j++)
        for (int k = 0; k < 3; k++)
            m[j][k] = weights[j][k] * v[order[j + k]] + a[i];
    int at = (int)(2 + 2 * a[i]);
    v[at] *= m[i % 2][at % 3];
    v[i % 4] = v[at] * v[order[at]];
    at = order[at];
    v[at++ % 4] += b[i] * b[i] + 0.1;
    for (int j = 1; j < 4; j++) {
        const double moved = v[j];
        int k = j;
        for (; k > 0 && v[k - 1] > moved; k--)
            v[k] = v[k - 1];
        v[k] = moved;
    }
    y[i] = v[0] + v[1] * v[at % 4] + 3 * v[2] * v[3];
})

WEFT_COMMON(
    static inline void rotate(double *x, double *y, double angle)
    {
        const double old = *x;
        *x = old * cos(angle) - *y * sin(angle);
        *y = old * sin(angle) + *y * cos(angle);
    }

    static inline double first_above(const double *v, int count, double limit)
    {
        for (int k = 0; k < count; k++)
            if (v[k] > limit)
                return v[k] * limit;
        limit *= limit;
        return limit;
    }

    static inline double twice_rotated(double x, double y)
    {
        rotate(&x, &y, x);
        rotate(&y, &x, 0.5);
        return x * y;
    }

    static inline double row_product(WEFT_ARRAY(const double, m, 2), int64_t i)
    {
        double product = 1;
        for (int64_t j = 0; j < WEFT_EXTENT(m, 1); j++)
            product *= 1 + m[i][j];
        return product;
    }

    static inline void scale_by_row(WEFT_ARRAY(double, y, 1), WEFT_ARRAY(const double, m, 2), int64_t i)
    {
        y[i] *= row_product(WEFT_PASS(m), i);
    }
)

WEFT_KERNEL(point_to_locals, (i), (WEFT_IN(double, a, i), WEFT_IN(double, b, i), WEFT_OUT(double, y, i)),
{
    double s = a[i], v[3] = {b[i], a[i] * b[i], 0.25};
    double *const middle = &v[1];
    rotate(&s, middle, b[i]);
    rotate(&v[i % 3], &v[0], s); /* Both pointers may lead to one element. */
    middle[1] *= twice_rotated(s, twice_rotated(*middle, 2));
    y[i] = first_above(v, 3, s) + first_above(v + 1, 2, 0.1) * ({ const double t = s * s; t * b[i]; });
})

WEFT_KERNEL(pass_arrays, (i), (WEFT_IN(double, m, i, WEFT_ALL), WEFT_INOUT(double, y, i), WEFT_INOUT(double, z, i)),
{
    const double *const row = m[i];
    scale_by_row(WEFT_PASS(y), WEFT_PASS(m), i);
    rotate(&y[i], &z[i], row[1]);
    z[i] += first_above(&m[i][1], 3, y[i]);
    for (const double *p = row; p < row + 4; p++)
        z[i] += *p * *p;
})
/* clang-format on */

typedef weft_event map_kernel(weft_queue *, weft_box, weft_buffer, weft_buffer, weft_buffer);

/* The old contents of `y` are an input too, since a body may leave them in place. */
static weft_graph *record_map(map_kernel *kernel)
{
    new_subject();
    const weft_buffer a = input(doubles(N)), b = input(doubles(N)), y = in_and_out(doubles(N));
    return RECORD(kernel(q, weft_shape(N), a, b, y));
}

TEST_EVERYWHERE(branches_and_early_returns_follow_the_path_taken)
{
    CHECK_DERIVATIVES(record_map(branch));
}

TEST_EVERYWHERE(a_switch_falls_through_and_a_goto_leads_forwards)
{
    CHECK_DERIVATIVES(record_map(jump));
}

TEST_EVERYWHERE(break_continue_and_return_leave_loops)
{
    CHECK_DERIVATIVES(record_map(leave_loops));
}

TEST_EVERYWHERE(the_count_of_a_loop_may_depend_on_data)
{
    CHECK_DERIVATIVES(record_map(iterate));
}

TEST_EVERYWHERE(a_loop_may_take_hundreds_of_rounds)
{
    CHECK_DERIVATIVES(record_map(iterate_long));
}

TEST_EVERYWHERE(loops_whose_counts_depend_on_data_nest)
{
    CHECK_DERIVATIVES(record_map(nest));
}

TEST_EVERYWHERE(local_arrays_and_tables_take_indices_from_data)
{
    CHECK_DERIVATIVES(record_map(local_arrays));
}

TEST_EVERYWHERE(helpers_take_pointers_to_local_variables)
{
    CHECK_DERIVATIVES(record_map(point_to_locals));
}

TEST_EVERYWHERE(helpers_take_arrays_and_pointers_into_them)
{
    new_subject();
    const weft_buffer m = input(matrix(N, 4));
    const weft_buffer y = in_and_out(doubles(N)), z = in_and_out(doubles(N));
    CHECK_DERIVATIVES(RECORD(pass_arrays(q, weft_shape(N), m, y, z)));
}
