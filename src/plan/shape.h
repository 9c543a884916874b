/* What the files that cut a part into chunks share. All may change the launch's `prints`. */
#ifndef WF_PLAN_SHAPE_H
#define WF_PLAN_SHAPE_H

#include "plan/launch.h"

/* ---- shape.c */

/* Bytes of the present footprints: wf_launch_bytes, or what they take on a device when streamed. */
typedef int64_t wf_measure(const wf_launch *launch);
int64_t wf_chunk_bytes(const wf_launch *launch);

/* The most of the first, middle and last chunks; and that of the finest cut there could be. */
int64_t wf_sample_bytes(wf_launch *launch, const wf_tiling *tiling, wf_measure *bytes_of);
int64_t wf_fixed_bytes(wf_launch *launch, const wf_tiling *tiling, wf_measure *bytes_of);

/* Returns false if the chunks can be no smaller. */
bool wf_halve_chunks(wf_launch *launch, wf_tiling *tiling, int64_t fixed);

/* Halves them until there are about `wanted`. */
void wf_cut_chunks(wf_launch *launch, wf_tiling *tiling, int64_t wanted);
void wf_cut_by_option(const wf_launch *launch, wf_tiling *tiling, int64_t iterations);

/* Looks at every chunk, for the part's `chunk_bytes` and `has_seams`. Returns the bytes of all. */
double wf_survey_chunks(wf_launch *launch, wf_part *part);

/* ---- split.c. `travel` is the time to bring the part's input. */
int64_t wf_chunks_for_overlap(wf_attempt *attempt, wf_launch *launch, const wf_part *part,
                              double travel);

/* ---- streaming.c. The launch's `prints` must be those of the part. */
weft_status wf_plan_streaming(wf_attempt *attempt, wf_launch *launch, wf_part *part);

#endif
