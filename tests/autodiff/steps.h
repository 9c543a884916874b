/* The few kernels from which cases about whole programs are made. Each kernel that is derived costs
 * runs of the C compiler, so the cases share these. */
#ifndef TESTS_AUTODIFF_STEPS_H
#define TESTS_AUTODIFF_STEPS_H

#include "compare.h"

/* clang-format off */
WEFT_KERNEL(mix_kernel, (i), (WEFT_IN(double, a, i), WEFT_IN(double, b, i), WEFT_OUT(double, y, i)),
{
    y[i] = sin(a[i]) * b[i] + a[i] / 4;
})

WEFT_KERNEL(bend_kernel, (i), (WEFT_VALUE(double, rate), WEFT_INOUT(double, x, i)), { x[i] += rate * cos(x[i]); })

WEFT_KERNEL(add_kernel, (i), (WEFT_IN(double, x, i), WEFT_INOUT(double, y, i)), { y[i] += x[i] / 2; })

WEFT_KERNEL(smooth_kernel, (i), (WEFT_IN(double, u, WEFT_NEAR(i, 1)), WEFT_OUT(double, v, i)),
{
    v[i] = 0.8 * u[i] + 0.2 * sin(u[i - 1] - u[i + 1]);
})

WEFT_KERNEL(misfit_kernel, (i), (WEFT_IN(double, x, i), WEFT_IN(double, target, i), WEFT_SUM(double, sum)),
{
    const double residual = x[i] - target[i];
    *sum += residual * residual / 2;
})
/* clang-format on */

static inline weft_event mix(weft_buffer a, weft_buffer b, weft_buffer y)
{
    return mix_kernel(q, weft_buffer_shape(y), a, b, y);
}

static inline weft_event bend(weft_buffer x)
{
    return bend_kernel(q, weft_buffer_shape(x), 0.3, x);
}

static inline weft_event add_half(weft_buffer x, weft_buffer y)
{
    return add_kernel(q, weft_buffer_shape(y), x, y);
}

/* This leaves both ends of `v` as they are. */
static inline weft_event smooth(weft_buffer u, weft_buffer v)
{
    return smooth_kernel(q, weft_span(1, (int64_t)elements_in(v) - 1), u, v);
}

static inline weft_event misfit(weft_buffer x, weft_buffer target, weft_buffer sum)
{
    return misfit_kernel(q, weft_buffer_shape(x), x, target, sum);
}

static inline weft_event fill_with(weft_buffer x, double value)
{
    return weft_fill(q, x, &value);
}

#endif
