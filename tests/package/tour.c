/* The core of the API, each call once, with known answers. install.sh builds it as a user would:
 *     cc tour.c $(pkg-config --cflags --libs weft)
 * It prints TAP, and runs on the device that WEFT_DEVICE names. */
#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <weft.h>

/* clang-format off */
WEFT_COMMON(
    typedef struct { float x, y; } point;
    static inline float norm2(point p) { return p.x * p.x + p.y * p.y; }
)

WEFT_KERNEL(axpy, (i), (WEFT_VALUE(double, a), WEFT_IN(double, x, i), WEFT_INOUT(double, y, i)),
{
    y[i] += a * x[i];
})

WEFT_KERNEL(dot, (i), (WEFT_IN(double, x, i), WEFT_IN(double, y, i), WEFT_SUM(double, sum)),
{
    *sum += x[i] * y[i];
})

WEFT_KERNEL(matmul, (i, j),
            (WEFT_IN(double, a, i, WEFT_ALL), WEFT_IN(double, b, WEFT_ALL, j), WEFT_OUT(double, c, i, j)),
{
    double sum = 0;
    for (int64_t k = 0; k < WEFT_EXTENT(a, 1); k++)
        sum += a[i][k] * b[k][j];
    c[i][j] = sum;
})

WEFT_KERNEL(rotate, (i), (WEFT_IN(double, from, WEFT_PERIODIC(i, 1)), WEFT_OUT(double, to, i)),
{
    to[i] = from[(i + 1) % WEFT_EXTENT(from, 0)];
})

WEFT_KERNEL(clear_evens, (i), (WEFT_OUT(double, y, 2 * i)),
{
    y[2 * i] = 0;
})

WEFT_KERNEL(farthest, (i), (WEFT_IN(point, p, i), WEFT_MAX(float, most)),
{
    float distance = sqrtf(norm2(p[i]));
    if (distance > *most)
        *most = distance;
})
/* clang-format on */

static int scale_body(const weft_frame *frame)
{
    const weft_view *v = &frame->view[0];
    for (int64_t i = 0; i < v->extent[0]; i++)
        ((double *)v->ptr)[i * v->stride[0]] *= *(const double *)frame->args;
    return 0;
}

static int failing_body(const weft_frame *frame)
{
    (void)frame;
    return 7;
}

static const weft_task scale = {.name = "scale", .cpu = scale_body};
static const weft_task failing = {.name = "always_fails", .cpu = failing_body};

static int checks, failures;

static void check(int holds, const char *what)
{
    printf("%sok %d - %s\n", holds ? "" : "not ", ++checks, what);
    failures += !holds;
}

static double at(weft_buffer b, int64_t i)
{
    double value = NAN;
    weft_get(weft_slice(b, weft_span(i, i + 1)), &value);
    return value;
}

int main(void)
{
    enum { N = 1000 };
    static double ramp[N];
    for (int i = 0; i < N; i++)
        ramp[i] = i;

    weft_context *ctx = weft_open(NULL);
    weft_queue *q = ctx ? weft_queue_create(ctx, NULL, 0) : NULL;
    if (!q)
        return printf("Bail out! %s\n", weft_error()), 1;

    weft_buffer x = weft_buffer_wrap(ctx, "x", WEFT_TYPE(double), weft_shape(N), ramp);
    weft_buffer y = weft_buffer_create(ctx, "y", WEFT_TYPE(double), weft_shape(N));
    weft_buffer sum = weft_buffer_create(ctx, "sum", WEFT_TYPE(double), weft_shape(1));

    axpy(q, weft_shape(N), 2, x, y);
    dot(q, weft_shape(N), x, y, sum);
    check(at(sum, 0) == 665667000, "a reduction sees the kernel before it");

    double ten = 10;
    weft_submit(q, &scale, &ten, sizeof ten, weft_update(weft_slice(y, weft_span(100, 200))));
    axpy(q, weft_shape(N), 1, y, y);
    check(at(y, 99) == 396 && at(y, 100) == 4000,
          "a host task on a slice sits between two kernels");

    rotate(q, weft_shape(N), x, y);
    clear_evens(q, weft_shape(N / 2), y);
    check(at(y, 0) == 0 && at(y, 1) == 2 && at(y, N - 3) == N - 2,
          "a strided write keeps what it skips");

    weft_buffer a = weft_buffer_create(ctx, "a", WEFT_TYPE(double), weft_shape(30, 50));
    weft_buffer b = weft_buffer_create(ctx, "b", WEFT_TYPE(double), weft_shape(50, 20));
    weft_buffer c = weft_buffer_create(ctx, "c", WEFT_TYPE(double), weft_shape(40, 40));
    weft_fill(q, a, &(double){1});
    weft_fill(q, b, &(double){2});
    matmul(q, weft_shape(30, 20), a, b, weft_slice(c, weft_span(5, 35, 10, 30)));
    weft_view view;
    check(weft_map(c, WEFT_READ, &view) == WEFT_OK, "a map succeeds");
    const double *row = (const double *)view.ptr + 5 * view.stride[0];
    check(row[9 * view.stride[1]] == 0 && row[10 * view.stride[1]] == 100,
          "a product lands in its slice");
    weft_unmap(c);

    weft_buffer points = weft_buffer_create(ctx, "points", WEFT_TYPE(point), weft_shape(3));
    weft_buffer most = weft_buffer_create(ctx, "most", WEFT_TYPE(float), weft_shape(1));
    float distance = 0;
    weft_put(points, (point[]){{1, 1}, {3, 4}, {0, 2}});
    weft_event done = farthest(q, weft_shape(3), points, most);
    check(weft_event_wait(done) == WEFT_OK && !weft_get(most, &distance) && distance == 5,
          "structs and helpers");

    weft_copy(q, y, x);
    weft_record_begin(q);
    axpy(q, weft_shape(N), 1, x, y);
    axpy(q, weft_shape(N), 2, x, y);
    weft_graph *step = weft_record_end(q);
    check(step && at(y, 7) == 7, "recording runs nothing");
    for (int k = 0; k < 3; k++)
        weft_replay(q, step);
    check(at(y, 7) == 70, "three replays");
    weft_graph_destroy(step);

    check(axpy(q, weft_shape(N + 1), 1, x, y).status == WEFT_ERR_INVALID,
          "a range past the end is refused");
    check(weft_wait(q) == WEFT_ERR_INVALID, "the next wait says so");
    check(weft_wait(q) == WEFT_OK, "it says so once");

    weft_submit(q, &failing, NULL, 0, weft_write(sum));
    check(weft_wait(q) == WEFT_ERR_TASK && strstr(weft_error(), "always_fails"),
          "a failure names its task");

    axpy(q, weft_shape(N), 1, x, x);
    check(weft_event_wait(weft_flush(q, x)) == WEFT_OK && ramp[7] == 14,
          "a flush updates wrapped memory");
    axpy(q, weft_shape(N), 1, x, x);
    check(weft_buffer_release(x) == WEFT_OK && ramp[7] == 28, "a release writes back");
    check(weft_queue_destroy(q) == WEFT_OK && weft_close(ctx) == WEFT_OK, "a clean close");

    printf("1..%d\n", checks);
    return failures != 0;
}
