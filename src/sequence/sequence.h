/* Sequences: one call of the program that becomes several submissions, with temporaries between
 * them. This folder adds such submissions to a recording. The caller then appends that to an open
 * recording, or runs it once. It is called by api/ and autodiff/, and may call replay/ and below.
 *
 * The kernels are made from text (kernel/text.h), so they are proved, fused and differentiated as
 * any others are. Call all these functions without the graph lock. */
#ifndef WF_SEQUENCE_SEQUENCE_H
#define WF_SEQUENCE_SEQUENCE_H

#include "replay/replay.h"

/* After a failure the functions below do nothing, so only the last caller checks `status`. */
typedef struct {
    wf_planner *planner;
    wf_recording *recording;
    const weft_policy *policy; /* of every step; it has no events, and may be NULL */
    weft_status status;
} wf_sequence;

/* An operator or a comparison. `text` is an expression of weft_a_ and weft_b_. */
typedef struct {
    const char *name, *file, *common, *identity, *text;
    weft_type type;
    uint32_t basic, flags, line; /* as in weft_parameter_ and weft_kernel_ */
} wf_binary_function;

/* A slice of rank 1, which has integers of this type. */
typedef struct {
    weft_buffer slice;
    weft_type type;
} wf_integer_slice;

/* ---- sequence.c */

/* `type` must be that of a float, a double, or an integer of 32 or 64 bits. */
wf_binary_function wf_builtin_operator(weft_operator how, const weft_type *type);

/* Appends the blocks of WEFT_COMMON, in their order. */
void wf_add_common_text(wf_text *text, const weft_common_ *list);

/* Makes a temporary of the recording, with undefined contents. */
weft_buffer wf_sequence_temporary(wf_sequence *sequence, weft_type type, weft_box shape);

void wf_sequence_add(wf_sequence *sequence, wf_submission submission);
void wf_sequence_copy(wf_sequence *sequence, weft_buffer to, weft_buffer from);

/* Runs a recording once, as a replay that builds no batches. Takes the recording in any case. */
weft_status wf_run_once(wf_recording *recording, wf_replays *replays, wf_queue *queue,
                        const weft_policy *policy, wf_ref *event);

/* ---- scans.c. All slices have rank 1, apart from the result of a fold. */

/* Combines the `length` elements of `from`, which are at least one, into the one element of `to`.
 */
void wf_sequence_fold(wf_sequence *sequence, const wf_binary_function *how, weft_buffer to,
                      uint32_t rank, weft_buffer from, int64_t length);

typedef struct {
    weft_buffer to, from;
    int64_t length;
    bool is_inclusive, is_in_place;
    const wf_integer_slice *heads; /* NULL unless it is segmented */
} wf_scan_operands;

void wf_sequence_scan(wf_sequence *sequence, const wf_binary_function *how, wf_scan_operands scan);

void wf_sequence_reduce_segments(wf_sequence *sequence, const wf_binary_function *how,
                                 weft_buffer to, int64_t segments, weft_buffer from, int64_t length,
                                 const wf_integer_slice *offsets);

/* ---- sort.c */

void wf_sequence_sort(wf_sequence *sequence, const wf_binary_function *order, weft_buffer keys,
                      int64_t length, bool is_recorded);

/* ---- staging.c. Tasks and the built-in patterns need a last stride of 1. So they work on dense
 * copies of the slices that skip elements. */

bool wf_has_skipping_slice(wf_planner *planner, const wf_submission *submission);
void wf_sequence_stage(wf_sequence *sequence, const wf_submission *submission);

/* ---- Only for the files of this folder. */

enum { WF_MAX_STEP_PARAMETERS = 6 };

/* A launch of rank 1 that is being put together. */
typedef struct {
    wf_sequence *sequence;
    const wf_binary_function *function;
    wf_text body;
    uint32_t count;
    weft_parameter_ parameters[WF_MAX_STEP_PARAMETERS];
    weft_buffer slices[WF_MAX_STEP_PARAMETERS];
    int64_t value; /* of the one parameter that is no array, if there is one */
} wf_text_launch;

/* Adds an array of rank 1, with the function's elements if `type` is NULL. */
void wf_text_launch_add(wf_text_launch *launch, const char *name, uint32_t role, weft_buffer slice,
                        const weft_type *type);

/* Submits the launch, and frees its body. The kernel is named by `verb` and the function. */
void wf_text_launch_submit(wf_text_launch *launch, const char *verb, int64_t iterations);

#endif
