/* How a script runs on one device: as segments, each of which is one batch, and between them steps
 * that are submitted again. A scheme knows no addresses. */
#ifndef WF_REPLAY_SCHEME_H
#define WF_REPLAY_SCHEME_H

#include "replay/chaining.h"
#include "replay/fusing.h"

/* What becomes one item of a batch. One without groups only joins others. */
typedef struct {
    uint32_t first, count; /* steps of the segment */
    const wf_group *groups;
    const wf_skew *skew; /* NULL unless there are several groups */
    uint32_t *after;
    uint32_t after_count;
    uint32_t first_exit, exit_count;
    int32_t priority;
} wf_unit;

/* The nodes that stand for a piece's last users once a run is planned. WF_NONE is the run's own. */
typedef struct {
    uint32_t writer, readers;
} wf_piece_exits;

typedef struct wf_binding wf_binding;

/* The units of a loose segment are: one for each piece, which waits for its earlier users; those
 * with groups; one for each piece with several last readers; and the end. Other segments wait for
 * all pieces at once, and so have only those with groups, and on the host the end. */
typedef struct {
    wf_stretch steps;
    wf_hazards hazards;
    bool is_loose, feeds_a_flush, has_elided;
    int32_t priority; /* the highest of its steps', with which a run starts */
    uint32_t unit_count, first_real, end_real;
    wf_unit *units;
    uint32_t exit_count;
    uint32_t *exit_steps; /* WF_NONE for that of a join */
    wf_piece_exits *exits;

    /* Memory for the partials of reductions, and after them the scratch of scans and sorts. */
    wf_buffer *work;
    int64_t patterns_at;

    wf_use *uses; /* scratch: one for each holding and the work, and then for each piece and it */
    wf_binding *binding; /* the latest */
} wf_segment;

typedef struct {
    wf_stretch steps;
    wf_segment *segment; /* NULL if they are submitted again */
} wf_passage;

typedef struct {
    uint8_t device;
    bool batches, in_order;
    uint32_t rounds; /* of the script */
} wf_scheme_key;

typedef struct wf_scheme {
    struct wf_scheme *next;
    wf_scheme_key key;
    wf_arena arena; /* runs in flight use it, but not the script */
    wf_gpu *gpu;
    bool *is_elided;        /* by prop */
    wf_obstacle *obstacles; /* by step */
    uint32_t passage_count;
    wf_passage *passages;
    wf_binding *bindings;
} wf_scheme;

/* What all of a context's graphs share. Zero is empty. */
typedef struct {
    wf_fusions fusions;
    wf_scheme *retired; /* under the graph's lock */
    _Atomic int64_t steps_run;
} wf_replays;

/* ---- scheme.c. Without the graph's lock. */

wf_scheme_key wf_scheme_key_for(const wf_lane *lane, uint32_t rounds);

/* The scheme starts zeroed but for its key, and must be retired even after a failure. */
weft_status wf_scheme_make(wf_scheme *scheme, wf_replays *replays, wf_planner *planner,
                           const wf_script *script);

/* ---- segment.c. Leaves *made NULL if the steps are better submitted again. */

weft_status wf_segment_make(wf_scheme *scheme, wf_planner *planner, const wf_stretch *steps,
                            const wf_group *groups, uint32_t group_count, wf_segment **made);

/* ---- edges.c. Gives the units with groups their edges, and adds the others and the exits. */

weft_status wf_segment_link(wf_segment *segment, wf_arena *arena, const wf_scheme_key *key);

/* Of the partials of a step's reduction. */
static inline int64_t wf_partials_bytes(const weft_parameter_ *parameter, int64_t blocks)
{
    return parameter->rank || blocks < 2
               ? 0
               : (int64_t)wf_align((size_t)blocks * parameter->type.size, WF_HEAP_ALIGNMENT);
}

#endif
