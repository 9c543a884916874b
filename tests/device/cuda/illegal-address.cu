/* A real illegal address. That error lasts until the process ends, so it has its own program. */
#include <cuda_runtime.h>

#include "../../support/fixtures.h"

static __global__ void store_one(int32_t *address)
{
    *address = 1;
}

static int store_nowhere(const weft_frame *frame)
{
    store_one<<<1, 1, 0, static_cast<cudaStream_t>(frame->stream)>>>(nullptr);
    return 0;
}

TEST(after_an_illegal_address_the_cpu_goes_on_and_close_returns)
{
    weft_queue *const gpu = weft_queue_create(ctx, "cuda", 0);
    if (!gpu) {
        skip_case(formatted("%s", weft_error()));
        return;
    }
    const weft_task task = {"store_nowhere", nullptr, store_nowhere};
    int32_t *const host = ramp_memory(4);
    const weft_buffer input = wrap(host, weft_shape(4)), lost = zeros(weft_shape(4));
    const weft_buffer victim = zeros(weft_shape(4)), later = zeros(weft_shape(4));
    kernel_double(gpu, lost, input);
    CHECK_OK(weft_wait(gpu));

    gate *const start = gate_create();
    task_await(q, start, weft_update(victim));
    const weft_event fault = weft_submit(gpu, &task, nullptr, 0, weft_update(victim));
    const weft_event behind = kernel_double(gpu, later, victim);
    gate_open(start);
    CHECK_STATUS(weft_event_wait(fault), WEFT_ERR_DEVICE);
    CHECK_STATUS(weft_event_wait(behind), WEFT_ERR_DEVICE);
    CHECK_STATUS(kernel_add(gpu, zeros(weft_shape(4)), 1).status, WEFT_ERR_DEVICE);
    CHECK_STATUS(read_status(victim), WEFT_ERR_DEVICE);
    CHECK_STATUS(read_status(lost), WEFT_ERR_DEVICE);

    kernel_double(q, lost, input);
    kernel_double(q, input, lost);
    CHECK_OK(weft_wait(q));
    CHECK_STATUS(close_context(), WEFT_ERR_DEVICE);
    CHECK_EQ(host[3], 12);

    reopen("");
    const weft_buffer fresh = zeros(weft_shape(4));
    kernel_add(q, fresh, 2);
    CHECK_ALL(fresh, 2);
}
