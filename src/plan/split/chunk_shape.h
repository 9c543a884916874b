/* Chooses the shape of a part's chunks. Every function here may change the launch's
 * `footprints`. */
#ifndef WF_PLAN_SPLIT_CHUNK_SHAPE_H
#define WF_PLAN_SPLIT_CHUNK_SHAPE_H

#include "plan/launch.h"

/* ---- chunk_shape.c */

/* Measures the present footprints in bytes. wf_launch_bytes gives the size of their elements, and
 * wf_chunk_bytes the device memory that they take in a streamed chunk. */
typedef int64_t wf_measure(const wf_launch *launch);
int64_t wf_chunk_bytes(const wf_launch *launch);

/* The first returns the largest measure of the first, middle and last chunks. The second returns
 * that of the finest possible cut: the bytes that every chunk needs, however small it is. */
int64_t wf_sample_bytes(wf_launch *launch, const wf_tiling *tiling, wf_measure *bytes_of);
int64_t wf_fixed_bytes(wf_launch *launch, const wf_tiling *tiling, wf_measure *bytes_of);

/* Halves the chunks along the best dimension. Returns false if they can be no smaller. */
bool wf_halve_chunks(wf_launch *launch, wf_tiling *tiling, int64_t fixed);

/* The first halves the chunks until there are about `wanted`. The second cuts chunks of about
 * `iterations`, for the option `chunk`. */
void wf_cut_chunks(wf_launch *launch, wf_tiling *tiling, int64_t wanted);
void wf_cut_by_option(const wf_launch *launch, wf_tiling *tiling, int64_t iterations);

/* Visits every chunk to set the part's `chunk_bytes` and `crosses_boundary`. Returns the sum of the
 * bytes of all chunks. */
double wf_measure_chunks(wf_launch *launch, wf_part *part);

/* ---- split.c */
/* Returns the number of chunks that best overlaps transfers with work, or 1. `transfer_time` is the
 * time to bring the part's input. */
int64_t wf_chunks_for_overlap(wf_attempt *attempt, wf_launch *launch, const wf_part *part,
                              double transfer_time);

/* ---- streaming.c */
/* Cuts a part that does not fit on its device. The launch's `footprints` must be those of the
 * part. */
weft_status wf_plan_streaming(wf_attempt *attempt, wf_launch *launch, wf_part *part);

#endif
