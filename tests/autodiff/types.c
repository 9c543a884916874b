/* Derivatives of bodies with each type of element, and with C's operators. */
#include <complex.h>

#include "compare.h"

enum { N = 19 };

/* clang-format off */
WEFT_KERNEL(multiply, (i), (WEFT_IN(double, a, i), WEFT_IN(double, b, i), WEFT_OUT(double, y, i)),
{
    y[i] = a[i] * b[i];
})

WEFT_KERNEL(operate, (i), (WEFT_VALUE(double, c), WEFT_IN(double, a, i), WEFT_IN(double, b, i),
                           WEFT_IN(int32_t, n, i), WEFT_OUT(double, y, i), WEFT_INOUT(double, z, i)),
{
    double s = -a[i] / (3 + b[i]) + c * n[i], t = +b[i], u;
    s *= s;
    s -= t;
    t /= 2 + s * s;
    u = t++;
    u *= --t;
    const double v = (s += u, s * t);
    s = t = u * v + (double)i;
    y[i] = s * t + v * (a[i] > b[i]) + (int)(4 * a[i]) * b[i] + !n[i] * a[i];
    z[i] *= y[i];
    z[i]++;
    z[i] /= 2 + a[i];
})

WEFT_KERNEL(mix_precisions, (i), (WEFT_IN(float, a, i), WEFT_IN(double, b, i), WEFT_OUT(float, y, i),
                                  WEFT_OUT(double, z, i), WEFT_SUM(float, sum)),
{
    float s = a[i] * a[i] + sinf(a[i]) * expf(a[i]) / sqrtf(2 + a[i]) + powf(2 + a[i], a[i]);
    s *= b[i];
    y[i] = s + (float)b[i];
    z[i] = s * b[i] + tanhf((float)b[i]);
    *sum += a[i] * s;
})

WEFT_KERNEL(complex_operate, (i), (WEFT_IN(double complex, a, i), WEFT_IN(double, r, i),
                                   WEFT_INOUT(double complex, z, i), WEFT_OUT(double, y, i)),
{
    double complex w = a[i] * z[i] - r[i] / (3 + a[i]) + I * r[i];
    w /= 4 - z[i];
    w *= r[i];
    w += r[i];
    const double complex widened = r[i];
    y[i] = (double)(w * w);
    z[i] = -w * conj(a[i]) + w / (2 + r[i]) + widened * w;
})

WEFT_KERNEL(float_complex, (i), (WEFT_IN(float complex, a, i), WEFT_OUT(float complex, z, i), WEFT_OUT(float, y, i)),
{
    const double complex wide = a[i];
    z[i] = a[i] * cexpf(a[i]) + (float complex)(wide * wide);
    y[i] = cabsf(3 + z[i] / 8) * cimagf(a[i]);
})

WEFT_COMMON(
    typedef struct { double x, y; } pair;
    typedef struct { double at[3]; int32_t kind, hits; pair speed; double complex phase; } particle;
    typedef struct { float weight; int32_t tag; double value; } mixed;

    static inline pair turned(pair p, double angle)
    {
        p.x *= angle;
        return (pair){.y = p.x + p.y * angle, .x = p.x * p.y};
    }
)

WEFT_KERNEL(move, (i), (WEFT_IN(int32_t, axis, i), WEFT_INOUT(particle, p, i), WEFT_OUT(pair, old, i)),
{
    particle next = p[i];
    old[i] = axis[i] ? next.speed : turned(next.speed, 2);
    next.speed = turned(next.speed, next.at[axis[i]]);
    for (int d = 0; d < 3; d++)
        next.at[d] += next.speed.x * p[i].at[(d + 1) % 3];
    next.kind = axis[i];
    next.hits += next.at[0] > 0;
    p[i] = next;
    p[i].phase *= p[i].at[axis[i]] + I * turned(old[i], next.at[2]).y;
})

WEFT_KERNEL(set_one_member, (i), (WEFT_IN(double, x, i), WEFT_INOUT(mixed, m, i)),
{
    m[i].value = x[i] * m[i].weight;
    m[i].tag = (int32_t)i;
})
/* clang-format on */

TEST_EVERYWHERE(a_product_has_the_other_factor_as_its_gradient)
{
    new_subject();
    const weft_buffer a = input(DOUBLES(1, 2, 3)), b = input(DOUBLES(4, 5, 6));
    const weft_buffer y = output(doubles(3));
    weft_graph *const graph = RECORD(multiply(q, weft_shape(3), a, b, y));
    CHECK_GRADIENT(graph, 4, 5, 6, 1, 2, 3);
    CHECK_DERIVATIVES(graph);
}

TEST_EVERYWHERE(either_factor_may_be_the_only_input)
{
    for (int which = 0; which < 2; which++) {
        new_subject();
        const weft_buffer a = doubles(N), b = doubles(N), y = output(doubles(N));
        input(which ? b : a);
        CHECK_DERIVATIVES(RECORD(multiply(q, weft_shape(N), a, b, y)));
    }
}

TEST_EVERYWHERE(operators_and_assignments_have_derivatives)
{
    new_subject();
    const weft_buffer a = input(doubles(N)), b = input(doubles(N)), n = integers_below(N, 3);
    const weft_buffer y = output(doubles(N)), z = in_and_out(doubles(N));
    CHECK_DERIVATIVES(RECORD(operate(q, weft_shape(N), 0.25, a, b, n, y, z)));
}

TEST_EVERYWHERE(floats_and_doubles_mix)
{
    new_subject();
    const weft_buffer a = input(floats(N)), b = input(doubles(N));
    const weft_buffer y = output(floats(N)), z = output(doubles(N)), sum = output(floats(1));
    CHECK_DERIVATIVES(RECORD(mix_precisions(q, weft_shape(N), a, b, y, z, sum)));
}

TEST_EVERYWHERE(a_complex_number_is_two_real_ones)
{
    new_subject();
    const weft_type type = WEFT_TYPE(double complex);
    const weft_buffer a = input(elements(type, "dd", weft_shape(N), -1, 1));
    const weft_buffer z = in_and_out(elements(type, "dd", weft_shape(N), -1, 1));
    const weft_buffer r = input(doubles(N)), y = output(doubles(N));
    CHECK_DERIVATIVES(RECORD(complex_operate(q, weft_shape(N), a, r, z, y)));
}

TEST_EVERYWHERE(complex_floats_have_derivatives)
{
    new_subject();
    const weft_type type = WEFT_TYPE(float complex);
    const weft_buffer a = input(elements(type, "ff", weft_shape(N), -1, 1));
    const weft_buffer z = output(elements(type, "ff", weft_shape(N), -1, 1));
    const weft_buffer y = output(floats(N));
    CHECK_DERIVATIVES(RECORD(float_complex(q, weft_shape(N), a, z, y)));
}

TEST_EVERYWHERE(structs_may_hold_integers_arrays_and_structs)
{
    new_subject();
    const weft_buffer axis = integers_below(N, 3);
    const weft_buffer p =
        in_and_out(elements(WEFT_TYPE(particle), "dddiidddd", weft_shape(N), -1, 1));
    const weft_buffer old = output(elements(WEFT_TYPE(pair), "dd", weft_shape(N), -1, 1));
    CHECK_DERIVATIVES(RECORD(move(q, weft_shape(N), axis, p, old)));
}

TEST_EVERYWHERE(a_member_that_is_not_written_keeps_its_derivative)
{
    new_subject();
    const weft_buffer x = input(doubles(N));
    const weft_buffer m = in_and_out(elements(WEFT_TYPE(mixed), "fid", weft_shape(N), -1, 1));
    CHECK_DERIVATIVES(RECORD(set_one_member(q, weft_shape(N), x, m)));
}
