/* An emulator of ROCm's runtime and hiprtc, on the CPU. GPU 0 is a gfx90a, with wavefronts of 64
 * lanes, and GPU 1 is a gfx1030, with 32. All work is done during the call. The emulator refuses
 * what HIP's headers forbid, and has those quirks of ROCm that the HIP module works around. */
#ifndef TESTS_HIP_EMULATOR_H
#define TESTS_HIP_EMULATOR_H

#include <hip/hip_runtime_api.h>
#include <hip/hip_version.h>
#include <stdbool.h>

#include "lanes.h"

enum { GPU_COUNT = 2, GPU_BYTES = 1 << 30 };

struct ihipStream_t {
    int gpu;
    hipGraph_t capture;
    bool is_broken; /* set by a call that a capture forbids; only the next capture clears it */
};

struct ihipModuleSymbol_t {
    const emulated_kernel *kernel;
    int gpu;
    struct ihipModuleSymbol_t *next;
};

/* runtime.c. `outcome` saves a failure for hipGetLastError. */
extern _Thread_local int current_gpu;
hipError_t outcome(hipError_t error);

/* blocks.c. Running a grid fails if the lanes of a wavefront wait at different places. */
void *or_abort(void *memory);
bool run_grid(const emulated_kernel *kernel, dim3 grid, dim3 block, void *const *parameters);

/* graphs.c. A step is an operation that a stream runs at once, or saves if it is capturing. */
typedef struct {
    hipGraphNodeType type;
    hipKernelNodeParams launch;
    hipMemcpy3DParms copy; /* a memset uses only the destination and the width */
    int byte;
} step;

hipError_t enqueue(hipStream_t stream, const step *what);

/* Checks a call that a capture in the global mode forbids to all threads except relaxed ones. */
hipError_t check_unsafe_call(void);

/* memory.c and code.c */
hipError_t run_copy(const hipMemcpy3DParms *copy);
hipError_t check_launch(const hipKernelNodeParams *launch);

#endif
