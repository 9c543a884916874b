/* Points where differences are no reference: kinks, branches that avoid a singularity, and
 * derivatives that the body sets itself. */
#include <complex.h>

#include "compare.h"

/* clang-format off */
WEFT_KERNEL(kink, (i), (WEFT_IN(double, a, i), WEFT_IN(double, b, i), WEFT_OUT(double, y, i)),
{
    switch (i) {
    case 0: case 1: y[i] = fabs(a[i]); break;
    case 2: case 3: y[i] = copysign(a[i], b[i]); break;
    case 4: y[i] = fmax(a[i], b[i]); break;
    case 5: y[i] = fmin(a[i], b[i]); break;
    case 6: y[i] = fdim(a[i], b[i]); break;
    case 7: y[i] = hypot(a[i], b[i]); break;
    case 8: y[i] = cabs(a[i] + I * b[i]); break;
    default: y[i] = floor(a[i]) + round(b[i]) + (int)a[i];
    }
})

WEFT_KERNEL(power, (i), (WEFT_IN(double, a, i), WEFT_OUT(double, y, i)),
{
    y[i] = pow(a[i], 2) + pow(a[i], 1) + pow(a[i], 0) + pow(0, 2 + a[i] * a[i]);
})

WEFT_KERNEL(avoid, (i), (WEFT_IN(double, x, i), WEFT_OUT(double, y, i)),
{
    const double root = sqrt(x[i]), inverse = 1 / x[i], logarithm = log(x[i]) * x[i];
    double sum = x[i] > 0 ? root : 3 * x[i];
    if (x[i] > 0)
        sum += inverse + logarithm;
    y[i] = sum + fmax(1, logarithm - 9);
})

WEFT_KERNEL(singular, (i), (WEFT_IN(double, x, i), WEFT_OUT(double, y, i)), { y[i] = sqrt(x[i]) + 1 / x[i]; })

WEFT_KERNEL(choose, (i), (WEFT_IN(double, x, i), WEFT_IN(double, risky, i), WEFT_OUT(double, y, i)),
{
    y[i] = x[i] > 0 ? risky[i] : 3 * x[i];
})

WEFT_COMMON(
    static inline double iterate(double mean, double e)
    {
        double x = mean;
        for (int k = 0; k < 60; k++)
            x = mean + e * sin(x);
        return x;
    }

    static inline double kepler(double mean, double e)
    {
        const double x = WEFT_NO_DERIVATIVE(iterate(mean, e));
        return WEFT_DIFFERENTIATE_AS(x, (mean - x + e * sin(x)) / WEFT_NO_DERIVATIVE(1 - e * cos(x)));
    }

    static inline double negated_by_bits(double x)
    {
        union { double real; uint64_t bits; } both = {x};
        both.bits ^= (uint64_t)1 << 63;
        return both.real;
    }
)

WEFT_KERNEL(orbit, (i), (WEFT_IN(double, mean, i), WEFT_IN(double, e, i), WEFT_OUT(double, y, i)),
{
    y[i] = kepler(mean[i], e[i]) * WEFT_DIFFERENTIATE_AS(negated_by_bits(e[i]), -e[i]);
})

WEFT_KERNEL(pretend, (i), (WEFT_IN(double, x, i), WEFT_OUT(double, y, i)),
{
    y[i] = WEFT_DIFFERENTIATE_AS(floor(x[i]), x[i] * x[i]) * x[i] + WEFT_NO_DERIVATIVE(x[i] * x[i]) * x[i];
})
/* clang-format on */

TEST_EVERYWHERE(each_kink_takes_the_side_that_the_manual_gives)
{
    new_subject();
    const weft_buffer a = input(DOUBLES(0.0, -0.0, 0.0, -0.0, 2, 2, 2, 0, 0, 2));
    const weft_buffer b = input(DOUBLES(1, 1, -1, -1, 2, 2, 2, 0, 0, 2.5));
    const weft_buffer y = output(doubles(10));
    CHECK_GRADIENT(RECORD(kink(q, weft_shape(10), a, b, y)), 1, -1, -1, 1, 1, 1, 0, 0, 0, 0, 0, 0,
                   0, 0, 0, 0, 0, 0, 0, 0);
}

TEST_EVERYWHERE(a_power_is_smooth_where_its_base_is_zero_or_negative)
{
    new_subject();
    const weft_buffer a = input(DOUBLES(0, -3, 2)), y = output(doubles(3));
    CHECK_GRADIENT(RECORD(power(q, weft_shape(3), a, y)), 1, -5, 5);
}

TEST_EVERYWHERE(a_value_that_no_branch_takes_makes_no_nan)
{
    new_subject();
    const weft_buffer x = input(DOUBLES(0, -4, 1)), y = output(doubles(3));
    CHECK_GRADIENT(RECORD(avoid(q, weft_shape(3), x, y)), 3, 3, 0.5);
}

TEST_EVERYWHERE(a_value_that_a_later_kernel_ignores_makes_no_nan)
{
    new_subject();
    const weft_buffer x = input(DOUBLES(0, -4, 1)), risky = doubles(3), y = output(doubles(3));
    const weft_box all = weft_shape(3);
    CHECK_GRADIENT(RECORD(singular(q, all, x, risky), choose(q, all, x, risky, y)), 3, 3, -0.5);
}

TEST_EVERYWHERE(a_helper_may_take_its_derivative_from_an_equation)
{
    new_subject();
    const weft_buffer mean = input(doubles(9)), e = input(doubles_in(weft_shape(9), 0.1, 0.4));
    const weft_buffer y = output(doubles(9));
    CHECK_DERIVATIVES(RECORD(orbit(q, weft_shape(9), mean, e, y)));
}

TEST_EVERYWHERE(a_model_gives_the_derivative_but_not_the_value)
{
    new_subject();
    const weft_buffer x = input(DOUBLES(1.5, -2)), y = output(doubles(2));
    weft_graph *const graph = RECORD(pretend(q, weft_shape(2), x, y));
    CHECK_GRADIENT(graph, 4.5 + 1 + 2.25, 8 - 2 + 4);
    run(graph);
    CHECK_HOLDS(y, double, 1.5 + 3.375, 4 - 8);
}
