/* What an emulated kernel, which is C++ for the host, asks of the emulator. */
#ifndef TESTS_HIP_EMULATOR_LANES_H
#define TESTS_HIP_EMULATOR_LANES_H

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

enum { EMULATED_MOST_LANES = 64, EMULATED_MOST_PARAMETERS = 64 };

typedef struct {
    uint32_t x, y, z;
} emulated_index;

typedef struct {
    emulated_index thread, block, block_size, grid_size;
    int32_t lane;
} emulated_place;

/* The values that the lanes of a wavefront passed. A lane that does not exist, or has returned,
 * counts as zero. */
typedef struct {
    uint64_t of[EMULATED_MOST_LANES];
    uint64_t nonzero;
} emulated_values;

typedef struct {
    void (*run)(void *const *parameters);
    int32_t lanes;
    int32_t waits_for_other_blocks;
    uint32_t parameter_count, sizes[EMULATED_MOST_PARAMETERS];
    void *(*shared_memory)(void); /* returns some address in the shared memory */
} emulated_kernel;

/* The position of the lane that is running. */
extern emulated_place emulated_here;

/* These return when the whole wavefront, or the whole block, has called them. */
const emulated_values *emulated_exchange(uint64_t value);
void emulated_barrier(void);

void emulated_pause(void);

/* Ends the running lane. */
__attribute__((noreturn)) void emulated_exit(void);

#ifdef __cplusplus
}
#endif

#endif
