/* Runs kernels as a user would write them, with no policy, on the first GPU. Compares their
 * bandwidth with that of the best hand-written triad, and a layout with hand-transposed CUDA. */
#include "../common/cavity.h"
#include "compare.h"
#include "cuda_triads.h"

#define ROUNDS rounds_or(5)
constexpr int LAUNCHES = 10, INNER = 16;
constexpr int64_t DOUBLES = 1 << 27, FLOATS = 1 << 28, SIDE = 16384, ELEMENTS = DOUBLES / INNER;

/* The values are small integers, so the results are exact however they are rounded. */
#define VALUE_AT(i) ((i) % 13)

/* clang-format off */
WEFT_KERNEL(fill_line, (i), (WEFT_OUT(double, x, i)), { x[i] = VALUE_AT(i); })
WEFT_KERNEL(fill_grid, (i, j), (WEFT_OUT(double, x, i, j)), { x[i][j] = VALUE_AT(i + 3 * j); })

WEFT_KERNEL(scale, (i), (WEFT_VALUE(float, a), WEFT_INOUT(float, x, i)), { x[i] = a * x[i] + 1; })

WEFT_KERNEL(triad, (i),
            (WEFT_OUT(double, a, i), WEFT_IN(double, b, i), WEFT_IN(double, c, i), WEFT_VALUE(double, factor)),
{
    a[i] = b[i] + factor * c[i];
})

WEFT_KERNEL(dot, (i), (WEFT_IN(double, x, i), WEFT_IN(double, y, i), WEFT_SUM(double, sum)),
{
    *sum += x[i] * y[i];
})

WEFT_KERNEL(stencil, (i, j),
            (WEFT_OUT(double, v, i, j), WEFT_IN(double, u, WEFT_NEAR(i, 1), WEFT_NEAR(j, 1))),
{
    v[i][j] = u[i - 1][j] + u[i + 1][j] + u[i][j - 1] + u[i][j + 1] - 4 * u[i][j];
})

WEFT_KERNEL(weigh, (element), (WEFT_IN(double, a, element, WEFT_ALL), WEFT_OUT(double, sums, element)),
{
    double sum = 0;
    for (int64_t k = 0; k < WEFT_EXTENT(a, 1); k++)
        sum += (double)k * a[element][k];
    sums[element] = sum;
})

WEFT_KERNEL(count_unequal, (i), (WEFT_IN(float, x, i), WEFT_VALUE(float, wanted), WEFT_SUM(double, wrong)),
{
    *wrong += x[i] != wanted;
})

WEFT_KERNEL(check_triad, (i), (WEFT_IN(double, a, i), WEFT_SUM(double, wrong)),
{
    *wrong += a[i] != 4 * VALUE_AT(i);
})

WEFT_KERNEL(check_stencil, (i, j), (WEFT_IN(double, v, i, j), WEFT_SUM(double, wrong)),
{
    const int64_t at = i + 3 * j;
    *wrong += v[i][j] != VALUE_AT(at - 1) + VALUE_AT(at + 1) + VALUE_AT(at - 3) + VALUE_AT(at + 3) - 4 * VALUE_AT(at);
})

WEFT_KERNEL(check_sums, (i), (WEFT_IN(double, sums, i), WEFT_VALUE(int32_t, inner), WEFT_SUM(double, wrong)),
{
    int64_t sum = 0;
    for (int64_t k = 0; k < inner; k++)
        sum += k * VALUE_AT(i + 3 * k);
    *wrong += sums[i] != (double)sum;
})
/* clang-format on */

static __global__ void cuda_fill_transposed(double *a)
{
    const int64_t at = first_index(1);
    a[at] = VALUE_AT(at % ELEMENTS + 3 * (at / ELEMENTS));
}

static __global__ void cuda_weigh(const double *__restrict__ a, double *__restrict__ sums,
                                  int inner)
{
    const int64_t element = first_index(1);
    double sum = 0;
    for (int k = 0; k < inner; k++)
        sum += k * a[k * ELEMENTS + element];
    sums[element] = sum;
}

static weft_context *context;
static weft_queue *queue;

/* Returns the seconds per launch. */
static double time_launches(const std::function<void()> &launch)
{
    const auto launches = [&] {
        for (int k = 0; k < LAUNCHES; k++)
            launch();
        succeed(weft_wait(queue));
        require(cudaStreamSynchronize(nullptr) == cudaSuccess, "a hand-written kernel failed");
    };
    return race(ROUNDS, {launches})[0] / LAUNCHES;
}

static weft_buffer doubles(weft_box shape)
{
    return weft_buffer_create(context, "doubles", WEFT_TYPE(double), shape);
}

static double value_of(weft_buffer scalar)
{
    double value;
    succeed(weft_get(scalar, &value));
    return value;
}

static void report(const char *title, double bytes, double seconds, double best, double target)
{
    report_rate(title, "GB/s", 1e-9 * bytes / seconds, "the best CUDA triad", best, target);
}

static void compare_with_triad(double best, weft_buffer result)
{
    const weft_buffer x = weft_buffer_create(context, "x", WEFT_TYPE(float), weft_shape(FLOATS));
    const double scaling = time_launches([&] { scale(queue, weft_shape(FLOATS), 1, x); });
    count_unequal(queue, weft_shape(FLOATS), x, (ROUNDS + 1) * LAUNCHES, result);
    require(value_of(result) == 0, "a wrong result of scale");
    report("x = a * x + 1, 2^28 float", 2.0 * sizeof(float) * FLOATS, scaling, best, 0.95);

    const weft_box line = weft_shape(DOUBLES);
    const weft_buffer a = doubles(line), b = doubles(line);
    fill_line(queue, line, a);
    fill_line(queue, line, b);
    const weft_buffer sums = doubles(line);
    const double adding = time_launches([&] { triad(queue, line, sums, a, b, 3); });
    check_triad(queue, line, sums, result);
    require(value_of(result) == 0, "a wrong result of triad");
    report("triad, 2^27 double", 3.0 * sizeof(double) * DOUBLES, adding, best, 0.95);

    const double dotting = time_launches([&] { dot(queue, line, a, b, result); });
    int64_t wanted = 0;
    for (int64_t i = 0; i < DOUBLES; i++)
        wanted += VALUE_AT(i) * VALUE_AT(i);
    require(value_of(result) == (double)wanted, "a wrong result of dot");
    report("dot, 2^27 double", 2.0 * sizeof(double) * DOUBLES, dotting, best, 0.95);

    const weft_box grid = weft_shape(SIDE, SIDE), inside = weft_span(1, SIDE - 1, 1, SIDE - 1);
    const weft_buffer u = doubles(grid), v = doubles(grid);
    fill_grid(queue, grid, u);
    const double relaxing = time_launches([&] { stencil(queue, inside, v, u); });
    check_stencil(queue, inside, v, result);
    require(value_of(result) == 0, "a wrong result of the stencil");
    report("5-point stencil, 16384 x 16384 double", 2.0 * sizeof(double) * SIDE * SIDE, relaxing,
           best, 0.8);
}

static void compare_lbm(double best)
{
    const cavity flowing = cavity_create(context, queue);
    int steps = 0;
    const double stepping = time_launches([&] { cavity_step(&flowing, steps++); });
    cavity_check(&flowing, steps);
    report("lbm, 4096 x 4096", CAVITY_BYTES, stepping, best, 0.85);
}

static void compare_layout(weft_buffer result)
{
    double *arrays[2];
    for (double *&array : arrays)
        succeed(cudaMalloc(&array, DOUBLES * sizeof(double)));
    const weft_box line = weft_shape(ELEMENTS);
    const double bytes = sizeof(double) * (DOUBLES + ELEMENTS);
    cuda_fill_transposed<<<DOUBLES / 256, 256>>>(arrays[0]);
    double by_hand = 1;
    for (const int block : triad_block_sizes)
        by_hand = std::min(by_hand, time_launches([&] {
                               cuda_weigh<<<ELEMENTS / block, block>>>(arrays[0], arrays[1], INNER);
                           }));
    check_sums(queue, line,
               weft_buffer_wrap_device(context, "by hand", WEFT_TYPE(double), line, "cuda",
                                       arrays[1], nullptr),
               INNER, result);
    require(value_of(result) == 0, "a wrong result by hand");

    for (const bool transposes : {true, false}) {
        const weft_buffer a = doubles(weft_shape(ELEMENTS, INNER)), sums = doubles(line);
        const int32_t order[] = {1, 0};
        succeed(weft_buffer_set_layout(a, nullptr, transposes ? order : nullptr));
        fill_grid(queue, weft_shape(ELEMENTS, INNER), a);
        const double seconds = time_launches([&] { weigh(queue, line, a, sums); });
        check_sums(queue, line, sums, INNER, result);
        require(value_of(result) == 0, "a wrong result of weigh");
        report_rate(transposes ? "a loop over a[element][k], with a layout" : "the same, with none",
                    "GB/s", 1e-9 * bytes / seconds, "CUDA transposed by hand",
                    1e-9 * bytes / by_hand, transposes ? 0.85 : NO_TARGET);
    }
}

int main()
{
    context = weft_open(nullptr);
    queue = queue_on_gpu(context);
    const weft_buffer result = doubles(weft_shape(1));
    const double best = best_triad(ROUNDS);
    compare_with_triad(best, result);
    compare_lbm(best);
    compare_layout(result);
    succeed(weft_close(context));
    return EXIT_SUCCESS;
}
