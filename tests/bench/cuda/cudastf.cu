#include <cuda/experimental/stf.cuh>
#include <vector>

#include "../common/timing.h"
#include "cudastf.h"

using namespace cuda::experimental::stf;

static __global__ void update_cell(uint32_t *cell, uint32_t index)
{
    cell[threadIdx.x] = UPDATED(cell[threadIdx.x], index);
}

static __global__ void gather_cells(uint32_t *cell, const uint32_t *a, const uint32_t *b,
                                    const uint32_t *c, uint32_t index)
{
    cell[threadIdx.x] = GATHERED(a[threadIdx.x], b[threadIdx.x], c[threadIdx.x], index);
}

using cell_data = logical_data<slice<uint32_t>>;
using token_data = logical_data<void_interface>;

static void submit_by_data(stream_ctx &context, std::vector<cell_data> &data,
                           const task_cells &task, uint32_t index)
{
    if (!task.read_count) {
        context.task(data[task.out].rw())->*[=](cudaStream_t stream, auto cell) {
            update_cell<<<1, CELL_LENGTH, 0, stream>>>(cell.data_handle(), index);
        };
        return;
    }
    context.task(data[task.out].write(), data[task.in[0]].read(), data[task.in[1]].read(),
                 data[task.in[2]].read())
            ->*
        [=](cudaStream_t stream, auto cell, auto a, auto b, auto c) {
            gather_cells<<<1, CELL_LENGTH, 0, stream>>>(cell.data_handle(), a.data_handle(),
                                                        b.data_handle(), c.data_handle(), index);
        };
}

static void submit_by_tokens(stream_ctx &context, std::vector<token_data> &tokens, uint32_t *memory,
                             const task_cells &task, uint32_t index)
{
    const auto at = [=](uint32_t k) { return memory + k * CELL_LENGTH; };
    if (!task.read_count) {
        context.task(tokens[task.out].rw())->*[&](cudaStream_t stream) {
            update_cell<<<1, CELL_LENGTH, 0, stream>>>(at(task.out), index);
        };
        return;
    }
    context.task(tokens[task.out].write(), tokens[task.in[0]].read(), tokens[task.in[1]].read(),
                 tokens[task.in[2]].read())
            ->*[&](cudaStream_t stream) {
                    gather_cells<<<1, CELL_LENGTH, 0, stream>>>(
                        at(task.out), at(task.in[0]), at(task.in[1]), at(task.in[2]), index);
                };
}

double time_cudastf(bool uses_tokens, const task_cells *tasks, uint32_t count, uint32_t warming,
                    uint32_t cell_count, uint32_t *values)
{
    const size_t bytes = cell_count * CELL_LENGTH * sizeof *values;
    uint32_t *memory;
    cuda_safe_call(cudaMalloc(&memory, bytes));
    cuda_safe_call(cudaMemset(memory, 0, bytes));
    cuda_safe_call(cudaDeviceSynchronize());

    stream_ctx context;
    std::vector<cell_data> data;
    std::vector<token_data> tokens;
    for (uint32_t k = 0; k < cell_count; k++) {
        if (uses_tokens)
            tokens.push_back(context.token());
        else
            data.push_back(context.logical_data(make_slice(memory + k * CELL_LENGTH, CELL_LENGTH),
                                                data_place::device(0)));
    }
    const auto run = [&](uint32_t from, uint32_t to) {
        const double start = seconds_now();
        for (uint32_t index = from; index < to; index++) {
            if (uses_tokens)
                submit_by_tokens(context, tokens, memory, tasks[index], index);
            else
                submit_by_data(context, data, tasks[index], index);
        }
        cuda_safe_call(cudaDeviceSynchronize()); /* faster than CUDASTF's own fence */
        return seconds_now() - start;
    };
    run(0, warming);
    const double seconds = run(warming, count);
    context.finalize();
    cuda_safe_call(cudaMemcpy(values, memory, bytes, cudaMemcpyDeviceToHost));
    cuda_safe_call(cudaFree(memory));
    return seconds;
}
