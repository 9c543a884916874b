/* Device source from kernel descriptions.
 *
 * The entry WF_ENTRY takes: int64_t {dim, step, lo[rank], extent[rank]}; the struct of arguments;
 * and then the pointer of each parameter that is no value, again, so that it can be `restrict`.
 * With seams, the boxes of wf_kernel_op follow.
 *
 * WF_MERGE_ENTRY and a reduction's place among the parameters name an entry that takes the result's
 * address, that of the partials and their count. */
#ifndef WF_CODEGEN_SOURCE_H
#define WF_CODEGEN_SOURCE_H

#include <stdalign.h>
#include <weft/detail/launch.h>

#include "util/text.h"

#define WF_ENTRY "weft_kernel_"
#define WF_MERGE_ENTRY "weft_merge_"

enum { WF_MAX_PARAMETERS = 32 };

enum { WF_BLOCK_THREADS = 256, WF_MOVE_RANK = WEFT_MAX_RANK + 1, WF_PATTERN_BYTES = 256 };

/* Compared as bytes, so it has no padding. */
typedef struct {
    bool aliased;    /* two parameters are one slice, and one of them is written */
    bool has_seams;  /* every array is strided, and may be joined */
    uint8_t unroll;  /* iterations for each thread */
    uint8_t inner;   /* the index that changes places with the last in the entry's range */
    bool is_chained; /* it may start before the kernel that it follows ends, and waits for that */
    bool is_masked;  /* of a fusion: some members are skipped */
    int16_t threads;
    int32_t min_blocks; /* 0 leaves it to the compiler */
    uint32_t packed;    /* a bit for each parameter that is no value: see wf_packable */
    /* For each parameter that is no value: 0, or it is strided and dimension unit - 1 is
     * contiguous. */
    uint8_t unit[WF_MAX_PARAMETERS];
} wf_variant;

/* The argument of the built-in weft_move_1, weft_move_4 and weft_move_16, named by word size. */
typedef struct {
    char *to;
    const char *from;
    int64_t rank, words, period;
    int64_t extent[WF_MOVE_RANK], to_stride[WF_MOVE_RANK], from_stride[WF_MOVE_RANK];
    alignas(16) char pattern[WF_PATTERN_BYTES];
} wf_device_move;

/* Whether it is short and has no loop, as far as its text shows. */
bool wf_body_is_simple(const weft_kernel_ *kernel);

/* Whether it is simple, and cannot reach a loop of WEFT_COMMON either. No fusion is. */
bool wf_body_is_brief(const weft_kernel_ *kernel);

/* The arrays that a thread may move four elements of at once, where `unroll` is a multiple of four.
 * They are small, and subscripted by the one index alone. Zero unless all others are uniform. */
uint32_t wf_packable(const weft_kernel_ *kernel);

/* The kernel may be that of a wf_fusion. The entry is named WF_ENTRY followed by the kernel's name.
 */
void wf_source_of_kernel(wf_text *source, const weft_kernel_ *kernel, wf_variant variant);
void wf_source_of_builtins(wf_text *source);

#endif
