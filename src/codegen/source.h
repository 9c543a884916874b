/* This folder generates the GPU source of kernels, fusions, scans and sorts, and keeps compiled
 * code in a disk cache. One text serves both CUDA and HIP. The .cuh files hold its fixed parts,
 * which the build embeds as strings. The folder compiles nothing itself, and may call only kernel/,
 * region/ and util/.
 *
 * A kernel's entry point is named WF_ENTRY followed by the kernel's name. It takes:
 * - the range, as int64_t {dim, step, lo[rank], extent[rank]};
 * - the struct of arguments;
 * - the pointer of each buffer parameter again, so that the pointer can be `restrict`;
 * - if the launch crosses a periodic boundary, the boxes of wf_kernel_op;
 * - if the kernel may fault, the `faults` of wf_kernel_op;
 * - if it has sums in registers or in tables, a wf_sum_launch.
 *
 * Each reduction has an entry point that merges its partial results. It is named WF_MERGE_ENTRY
 * followed by the reduction's index among the parameters. It takes the address of the result, the
 * address of the partial results, and their count. */
#ifndef WF_CODEGEN_SOURCE_H
#define WF_CODEGEN_SOURCE_H

#include <stdalign.h>

#include "kernel/kernel.h"
#include "util/text.h"

#define WF_ENTRY "weft_kernel_"
#define WF_MERGE_ENTRY "weft_merge_"

enum { WF_BLOCK_THREADS = 256, WF_MOVE_RANK = WEFT_MAX_RANK + 1, WF_PATTERN_BYTES = 256 };

/* The choices that make one compiled variant of a kernel. Variants are compared with memcmp, so the
 * struct has no padding. */
typedef struct {
    bool aliased;          /* two parameters are one slice, and one of them is written */
    bool crosses_boundary; /* every array is strided, and its indices may wrap around */
    uint8_t unroll;        /* iterations for each thread */
    uint8_t inner;         /* the index that is swapped with the last one in the entry's range */
    /* The kernel may start before its predecessor has ended, and then waits in its own code. */
    bool may_start_early;
    bool is_masked; /* some members of the fusion are skipped */
    int16_t threads;
    int32_t min_blocks; /* for __launch_bounds__; 0 leaves the choice to the compiler */
    uint32_t packed;    /* a bit for each buffer parameter: see `packable` in wf_kernel */
    /* One entry for each buffer parameter. 0 means a row-major array. Any other value means a
     * strided array in which dimension unit - 1 is contiguous. */
    uint8_t unit[WF_MAX_PARAMETERS];
} wf_variant;

/* One launch of a kernel with sums. Each pass over sums in registers cuts the summed indices into
 * slabs, one for each row of the grid. If there are several, they leave their sums in the
 * workspace, and a second launch with `is_merge` adds those up. `copies`, a power of two, is for
 * tables. */
typedef struct {
    void *workspace;
    int64_t pass, slabs, is_merge, copies;
} wf_sum_launch;

static inline bool wf_has_gpu_sums(const wf_kernel *kernel)
{
    return kernel->sums.in_registers | kernel->sums.in_tables;
}

/* The argument of the built-in kernels weft_move_1, weft_move_4 and weft_move_16, which copy or
 * fill a box. The number in each name is its word size in bytes. */
typedef struct {
    char *to;
    const char *from;
    int64_t rank, words, period;
    int64_t extent[WF_MOVE_RANK], to_stride[WF_MOVE_RANK], from_stride[WF_MOVE_RANK];
    alignas(16) char pattern[WF_PATTERN_BYTES];
} wf_device_move;

/* CUDA passes at most this many bytes to an entry point. */
enum { WF_MAX_ARGUMENT_BYTES = 32764 };

/* Returns the size of all arguments of the kernel's entry point, including padding. */
uint64_t wf_entry_argument_bytes(const wf_kernel *kernel, bool crosses_boundary);

/* Refuses a kernel whose arguments are too large for a GPU. `sim` has the same limit. */
weft_status wf_check_gpu_arguments(const wf_kernel *kernel, bool crosses_boundary);

/* Appends the whole source of one variant of a written or fused kernel. */
weft_status wf_source_of_kernel(wf_text *source, const wf_kernel *kernel, wf_variant variant);
void wf_source_of_builtins(wf_text *source);

/* Defines WEFT_RESIDENCY, the second argument of __launch_bounds__. CUDA takes that argument as
 * blocks on each multiprocessor, but HIP takes it as wavefronts on each execution unit. */
void wf_source_add_residency(wf_text *source, int32_t threads, int32_t blocks);

#endif
