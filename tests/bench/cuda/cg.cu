/* Compares the replayed solver of examples/cg.c with the same solver on cuSPARSE and cuBLAS in a
 * CUDA graph. Both keep their scalars on the device, and take the same number of iterations. */
#include <cmath>
#include <cublas_v2.h>
#include <cusparse.h>

#include "../../../examples/cg.h"
#include "compare.h"

#define ROUNDS rounds_or(9)
constexpr int SIDE = 256, ROWS = SIDE * SIDE, LOOKS = 80;

static void succeed(cublasStatus_t status)
{
    require(status == CUBLAS_STATUS_SUCCESS, cublasGetStatusString(status));
}

static void succeed(cusparseStatus_t status)
{
    require(status == CUSPARSE_STATUS_SUCCESS, cusparseGetErrorString(status));
}

struct scalars {
    double one, zero, r_r, next_r_r, p_ap, alpha, minus_alpha, beta;
};

static __global__ void find_alpha(scalars *s)
{
    s->alpha = s->p_ap > 0 ? s->r_r / s->p_ap : 0;
    s->minus_alpha = -s->alpha;
}

static __global__ void find_beta(scalars *s)
{
    s->beta = s->r_r > 0 ? s->next_r_r / s->r_r : 0;
    s->r_r = s->next_r_r;
}

template <class T> static T *copy_to_device(const std::vector<T> &values)
{
    T *copy;
    succeed(cudaMalloc(&copy, values.size() * sizeof(T)));
    succeed(cudaMemcpy(copy, values.data(), values.size() * sizeof(T), cudaMemcpyHostToDevice));
    return copy;
}

template <class T> static std::vector<T> contents(weft_buffer buffer)
{
    std::vector<T> values(weft_buffer_shape(buffer).dim[0].hi);
    succeed(weft_get(buffer, values.data()));
    return values;
}

struct library_solver {
    cudaStream_t stream;
    cublasHandle_t blas;
    double *b, *x, *r, *p, *ap;
    scalars *s;
    cudaGraphExec_t graph;

    library_solver(const cg_matrix &a, const std::vector<double> &right_side, cusparseSpMVAlg_t how)
    {
        constexpr size_t BLAS_ROOM = 32 << 20;
        for (double **vector : {&b, &x, &r, &p, &ap})
            *vector = copy_to_device(right_side);
        s = copy_to_device(std::vector<scalars>{{1, 0, 0, 0, 0, 0, 0, 0}});
        succeed(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
        cusparseHandle_t sparse;
        succeed(cusparseCreate(&sparse));
        succeed(cusparseSetStream(sparse, stream));
        succeed(cublasCreate(&blas));
        succeed(cublasSetStream(blas, stream));
        succeed(cublasSetPointerMode(blas, CUBLAS_POINTER_MODE_DEVICE));
        succeed(cublasSetWorkspace(blas, copy_to_device(std::vector<char>(BLAS_ROOM)), BLAS_ROOM));

        const std::vector<double> entries = contents<double>(a.entries);
        cusparseSpMatDescr_t matrix;
        cusparseDnVecDescr_t in, out;
        succeed(cusparseCreateCsr(
            &matrix, ROWS, ROWS, entries.size(), copy_to_device(contents<int32_t>(a.starts)),
            copy_to_device(contents<int32_t>(a.columns)), copy_to_device(entries),
            CUSPARSE_INDEX_32I, CUSPARSE_INDEX_32I, CUSPARSE_INDEX_BASE_ZERO, CUDA_R_64F));
        succeed(cusparseCreateDnVec(&in, ROWS, p, CUDA_R_64F));
        succeed(cusparseCreateDnVec(&out, ROWS, ap, CUDA_R_64F));
        const double one = 1, zero = 0;
        const auto with_product = [&](auto call, auto last) {
            succeed(call(sparse, CUSPARSE_OPERATION_NON_TRANSPOSE, &one, matrix, in, &zero, out,
                         CUDA_R_64F, how, last));
        };
        size_t size = 0;
        with_product(cusparseSpMV_bufferSize, &size);
        void *const room = copy_to_device(std::vector<char>(size + 1));
        with_product(cusparseSpMV_preprocess, room);

        cudaGraph_t captured;
        succeed(cudaStreamBeginCapture(stream, cudaStreamCaptureModeThreadLocal));
        for (int step = 0; step < CG_STEPS_PER_CHECK; step++) {
            with_product(cusparseSpMV, room);
            finish_step();
        }
        succeed(cudaStreamEndCapture(stream, &captured));
        succeed(cudaGraphInstantiate(&graph, captured, 0));
    }

    /* With geam, p = r + beta p is a single call. */
    void finish_step()
    {
        succeed(cublasDdot(blas, ROWS, p, 1, ap, 1, &s->p_ap));
        find_alpha<<<1, 1, 0, stream>>>(s);
        succeed(cublasDaxpy(blas, ROWS, &s->alpha, p, 1, x, 1));
        succeed(cublasDaxpy(blas, ROWS, &s->minus_alpha, ap, 1, r, 1));
        succeed(cublasDdot(blas, ROWS, r, 1, r, 1, &s->next_r_r));
        find_beta<<<1, 1, 0, stream>>>(s);
        succeed(cublasDgeam(blas, CUBLAS_OP_N, CUBLAS_OP_N, ROWS, 1, &s->beta, p, ROWS, &s->one, r,
                            ROWS, p, ROWS));
    }

    void solve()
    {
        succeed(cudaMemsetAsync(x, 0, ROWS * sizeof *x, stream));
        succeed(cublasDcopy(blas, ROWS, b, 1, r, 1));
        succeed(cublasDcopy(blas, ROWS, b, 1, p, 1));
        succeed(cublasDdot(blas, ROWS, r, 1, r, 1, &s->r_r));
        for (int look = 0; look < LOOKS; look++)
            succeed(cudaGraphLaunch(graph, stream));
        succeed(cudaStreamSynchronize(stream));
    }
};

static void check_solution(const std::vector<double> &x)
{
    for (int i = 0; i < ROWS; i++)
        require(std::fabs(x[i] - CG_SOLUTION(i)) < 1e-5, "a solution is wrong");
}

int main()
{
    weft_context *const context = weft_open(nullptr);
    weft_queue *const queue = queue_on_gpu(context);
    const cg_solver ours = cg_create(context, queue, SIDE);
    const std::vector<double> b = contents<double>(ours.b);
    library_solver theirs[] = {{ours.a, b, CUSPARSE_SPMV_CSR_ALG1},
                               {ours.a, b, CUSPARSE_SPMV_CSR_ALG2}};
    const std::vector<double> times =
        race(ROUNDS, {[&] {
                          cg_start(&ours, queue);
                          for (int look = 0; look < LOOKS; look++)
                              weft_replay(queue, ours.steps);
                          succeed(weft_wait(queue));
                      },
                      [&] { theirs[0].solve(); }, [&] { theirs[1].solve(); }});
    std::vector<double> x = contents<double>(ours.x);
    check_solution(x);
    for (const library_solver &peer : theirs) {
        succeed(cudaMemcpy(x.data(), peer.x, ROWS * sizeof(double), cudaMemcpyDeviceToHost));
        check_solution(x);
    }
    const double each = 1e6 / (LOOKS * CG_STEPS_PER_CHECK);
    report_cost("an iteration on 256 x 256, replayed", "µs", times[0] * each,
                "cuSPARSE and cuBLAS in a graph", best_peer(times) * each, 1.5);
    succeed(weft_close(context));
    return EXIT_SUCCESS;
}
