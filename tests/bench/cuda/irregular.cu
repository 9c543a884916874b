/* Compares kernels on the first GPU with what they replace: sums with cuBLAS and CUB, and guarded
 * kernels with the same text in CUDA. The data is already on the device. */
#include <cublas_v2.h>

#include <cub/device/device_histogram.cuh>

#include "../common/irregular.h"
#include "../common/sums.h"
#include "compare.h"

#define ROUNDS rounds_or(7)
constexpr int REPEATS = 20, BLOCK = 256;

static weft_context *context;
static weft_queue *queue;

static __global__ void multiply_by_hand(int64_t count, const int32_t *__restrict__ starts,
                                        const int32_t *__restrict__ columns,
                                        const double *__restrict__ entries,
                                        const double *__restrict__ p, double *__restrict__ ap)
{
    const int64_t i = blockIdx.x * int64_t{BLOCK} + threadIdx.x;
    if (i < count) {
        MULTIPLY_BODY
    }
}

static __global__ void find_forces_by_hand(int64_t count, const int32_t *__restrict__ counts,
                                           const int32_t (*__restrict__ lists)[MOST_NEIGHBOURS],
                                           const vector *__restrict__ at,
                                           vector *__restrict__ force)
{
    const int64_t i = blockIdx.x * int64_t{BLOCK} + threadIdx.x;
    if (i < count) {
        FORCES_BODY
    }
}

/* The same elements twice: in a buffer for Weft, and in plain device memory for the peer. */
template <class T> struct twins {
    const int64_t count;
    weft_buffer buffer;
    T *plain;

    twins(weft_type type, weft_box shape, const T *contents)
        : count(shape.dim[0].hi * (shape.rank > 1 ? shape.dim[1].hi : 1))
    {
        const std::vector<T> zeros(contents ? 0 : count);
        buffer = filled(context, type, shape, contents ? contents : zeros.data());
        succeed(cudaMalloc(&plain, count * sizeof(T)));
        succeed(cudaMemcpy(plain, contents ? contents : zeros.data(), count * sizeof(T),
                           cudaMemcpyHostToDevice));
    }

    ~twins()
    {
        succeed(weft_buffer_release(buffer));
        succeed(cudaFree(plain));
    }

    std::vector<T> ours() const
    {
        std::vector<T> contents(count);
        succeed(weft_get(buffer, contents.data()));
        return contents;
    }

    std::vector<T> theirs() const
    {
        std::vector<T> contents(count);
        succeed(cudaMemcpy(contents.data(), plain, count * sizeof(T), cudaMemcpyDeviceToHost));
        return contents;
    }
};

static void race_peer(const char *title, const char *peer, double target,
                      const std::function<void()> &ours, const std::function<void()> &theirs)
{
    const auto with_weft = [&] {
        for (int k = 0; k < REPEATS; k++)
            ours();
        succeed(weft_wait(queue));
    };
    const auto with_peer = [&] {
        for (int k = 0; k < REPEATS; k++)
            theirs();
        succeed(cudaDeviceSynchronize());
    };
    const std::vector<double> seconds = race(ROUNDS, {with_weft, with_peer});
    report_cost(title, "µs", seconds[0] * 1e6 / REPEATS, peer, seconds[1] * 1e6 / REPEATS, target);
}

/* cuBLAS takes a row-major matrix as its transpose. */
static void race_gemv(cublasHandle_t blas, const char *title, int rows, int columns,
                      bool is_transposed, double target)
{
    std::vector<double> numbers(static_cast<size_t>(rows) * columns);
    for (size_t k = 0; k < numbers.size(); k++)
        numbers[k] = entry_at(k);
    const twins<double> a(WEFT_TYPE(double), weft_shape(rows, columns), numbers.data());
    const twins<double> x(WEFT_TYPE(double), weft_shape(is_transposed ? rows : columns),
                          numbers.data());
    const twins<double> y(WEFT_TYPE(double), weft_shape(is_transposed ? columns : rows), nullptr);
    const double one = 1;
    race_peer(
        title, "cuBLAS gemv", target,
        [&] {
            (is_transposed ? transposed_product : product)(queue, weft_shape(rows, columns),
                                                           a.buffer, x.buffer, y.buffer);
        },
        [&] {
            require(cublasDgemv(blas, is_transposed ? CUBLAS_OP_N : CUBLAS_OP_T, columns, rows,
                                &one, a.plain, columns, x.plain, 1, &one, y.plain,
                                1) == CUBLAS_STATUS_SUCCESS,
                    "cublasDgemv failed");
        });
    require(y.ours() == y.theirs(), "the products differ");
}

/* CUB clears the histogram itself, so Weft's time includes a fill. */
static void race_histogram()
{
    constexpr int COUNT = 1 << 27;
    std::vector<int32_t> numbers(COUNT);
    for (int k = 0; k < COUNT; k++)
        numbers[k] = bin_at(k);
    const twins<int32_t> bins(WEFT_TYPE(int32_t), weft_shape(COUNT), numbers.data());
    const twins<int32_t> h(WEFT_TYPE(int32_t), weft_shape(BINS), nullptr);
    size_t size = 0;
    void *space = nullptr;
    const auto with_cub = [&] {
        succeed(cub::DeviceHistogram::HistogramEven(space, size, bins.plain, h.plain, BINS + 1, 0,
                                                    BINS, COUNT));
    };
    with_cub();
    succeed(cudaMalloc(&space, size));
    const auto with_weft = [&] {
        const int32_t zero = 0;
        weft_fill(queue, h.buffer, &zero);
        count_bins(queue, weft_shape(COUNT), bins.buffer, h.buffer);
    };
    race_peer("h[bin[i]]++, 2^27 into 64 bins", "CUB", 0.85, with_weft, with_cub);
    succeed(cudaFree(space));
    require(h.ours() == h.theirs(), "the histograms differ");
}

static void race_products()
{
    const sparse_matrix a = make_matrix(2048);
    const twins<int32_t> starts(WEFT_TYPE(int32_t), weft_shape(a.rows + 1), a.starts),
        columns(WEFT_TYPE(int32_t), weft_shape(a.count), a.columns);
    const twins<double> entries(WEFT_TYPE(double), weft_shape(a.count), a.entries),
        p(WEFT_TYPE(double), weft_shape(a.rows), a.p),
        ap(WEFT_TYPE(double), weft_shape(a.rows), nullptr);
    race_peer(
        "guards in the sparse product of cg, 2048 x 2048", "CUDA with no guards", WITHIN(1.05),
        [&] {
            multiply(queue, weft_shape(a.rows), starts.buffer, columns.buffer, entries.buffer,
                     p.buffer, ap.buffer);
        },
        [&] {
            multiply_by_hand<<<a.rows / BLOCK, BLOCK>>>(a.rows, starts.plain, columns.plain,
                                                        entries.plain, p.plain, ap.plain);
        });
    require(ap.ours() == ap.theirs(), "the products differ");
    free_matrix(&a);
}

static void race_forces()
{
    const atoms all = make_atoms(96);
    const weft_box shape = weft_shape(all.count);
    const twins<int32_t> counts(WEFT_TYPE(int32_t), shape, all.counts),
        lists(WEFT_TYPE(int32_t), weft_shape(all.count, MOST_NEIGHBOURS), all.lists);
    const twins<vector> at(WEFT_TYPE(vector), shape, all.at),
        force(WEFT_TYPE(vector), shape, nullptr);
    race_peer(
        "guards in forces from neighbour lists, 884,736 atoms", "CUDA with no guards", WITHIN(1.05),
        [&] { find_forces(queue, shape, counts.buffer, lists.buffer, at.buffer, force.buffer); },
        [&] {
            find_forces_by_hand<<<all.count / BLOCK, BLOCK>>>(
                all.count, counts.plain,
                reinterpret_cast<const int32_t(*)[MOST_NEIGHBOURS]>(lists.plain), at.plain,
                force.plain);
        });
    require_close(&force.ours()[0].x, &force.theirs()[0].x, 3 * all.count);
    free_atoms(&all);
}

int main()
{
    context = weft_open("device=cuda");
    queue = queue_on_gpu(context);
    cublasHandle_t blas;
    require(cublasCreate(&blas) == CUBLAS_STATUS_SUCCESS, "cuBLAS does not start");
    race_gemv(blas, "y[j] += a[i][j] * x[i], 8192 x 8192", 8192, 8192, true, 0.85);
    race_gemv(blas, "the same, 4096 x 4096", 4096, 4096, true, 0.85);
    race_gemv(blas, "the same, 4194304 x 16", 1 << 22, 16, true, NO_TARGET);
    race_gemv(blas, "y[i] += a[i][j] * x[j], 8192 x 8192", 8192, 8192, false, NO_TARGET);
    cublasDestroy(blas);
    race_histogram();
    race_products();
    race_forces();
    succeed(weft_close(context));
    return EXIT_SUCCESS;
}
