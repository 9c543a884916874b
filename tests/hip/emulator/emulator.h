/* A stand-in for ROCm's runtime and hiprtc, on the CPU. Card 0 is a gfx90a, with wavefronts of 64
 * lanes, and card 1 a gfx1030, with 32. All work is done at the call. It refuses what HIP's headers
 * forbid, and has the quirks of ROCm that the module works around. */
#ifndef TESTS_HIP_EMULATOR_H
#define TESTS_HIP_EMULATOR_H

#include <hip/hip_runtime_api.h>
#include <hip/hip_version.h>
#include <stdbool.h>

#include "lanes.h"

enum { CARD_COUNT = 2, CARD_BYTES = 1 << 30 };

struct ihipStream_t {
    int card;
    hipGraph_t capture;
    bool is_broken; /* by a call that a capture forbids; only the next capture mends it */
};

struct ihipModuleSymbol_t {
    const emulated_kernel *kernel;
    int card;
    struct ihipModuleSymbol_t *next;
};

/* runtime.c. The second keeps a failure for hipGetLastError. */
extern _Thread_local int current_card;
hipError_t outcome(hipError_t error);

/* blocks.c. The second fails if the lanes of a wavefront wait at different places. */
void *or_abort(void *memory);
bool run_grid(const emulated_kernel *kernel, dim3 grid, dim3 block, void *const *parameters);

/* graphs.c. A step is what a stream does now, or keeps if it is capturing. */
typedef struct {
    hipGraphNodeType type;
    hipKernelNodeParams launch;
    hipMemcpy3DParms copy; /* a set uses only the destination and the width */
    int byte;
} step;

hipError_t enqueue(hipStream_t stream, const step *what);

/* memory.c and code.c */
hipError_t run_copy(const hipMemcpy3DParms *copy);
hipError_t check_launch(const hipKernelNodeParams *launch);

#endif
