/* Dependence analysis for consecutive steps: the edges among them, what they need from earlier
 * work, and what later work must wait for. */
#ifndef WF_REPLAY_PASSES_HAZARDS_H
#define WF_REPLAY_PASSES_HAZARDS_H

#include "replay/passes/graph_ir.h"

/* Consecutive steps of an IR. A range may continue into later rounds, which repeat the IR's steps.
 * All step numbers in this file count from the first step of the range. */
typedef struct {
    const wf_graph_ir *ir;
    uint32_t first, count;
} wf_step_range;

static inline const wf_ir_step *wf_step_at(const wf_step_range *steps, uint32_t k)
{
    return &steps->ir->steps[(steps->first + k) % steps->ir->step_count];
}

/* Where the batches of a plan keep each buffer. Both arrays go by the buffer's id. */
typedef struct {
    bool *is_elided;    /* it is a temporary that needs no memory */
    uint32_t *owner_of; /* the buffer whose memory it uses: itself, or another temporary */
} wf_storage_plan;

/* In these two, `storage` may be NULL. Each buffer then has memory of its own. */
static inline bool wf_is_elided(const wf_storage_plan *storage, const wf_ir_buffer *buffer)
{
    return storage && storage->is_elided[buffer->id];
}

static inline uint32_t wf_owner_of(const wf_storage_plan *storage, const wf_ir_buffer *buffer)
{
    return storage ? storage->owner_of[buffer->id] : buffer->id;
}

/* A box whose elements are all accessed in the same way. No two pieces overlap. */
typedef struct {
    uint32_t resident; /* the index of its buffer among the resident buffers */
    weft_mode mode;    /* has READ if the earlier contents are read, and WRITE if any step writes */
    weft_box box;
    uint32_t writer; /* the last step that writes it, or WF_NONE */
    uint32_t reader_count;
    uint32_t *readers; /* the steps that read it after that */
} wf_piece;

/* A resident buffer: one that the steps need in memory. */
typedef struct {
    const wf_ir_buffer *buffer;
    weft_box hull;  /* of its pieces */
    int64_t volume; /* of its pieces */
    uint32_t piece_count;
    bool is_dead_after; /* it is a temporary, and the range ends its life */
} wf_resident;

/* What a step waits for. `index` names an earlier step or, with `is_piece`, a piece, whose users
 * before the range the step then follows. Only a dependence that carries data passes a failure
 * on. */
typedef struct {
    uint32_t index : 30, is_piece : 1, carries_data : 1;
} wf_dependence;

typedef struct {
    uint32_t piece_count, resident_count;
    wf_piece *pieces;
    wf_resident *residents;
    uint32_t *dependence_starts; /* by step, and one more for the end: indices into the next */
    wf_dependence *dependences;
} wf_hazards;

#define WF_FOR_DEPENDENCES(dependence, hazards, step)                                              \
    for (const wf_dependence *dependence =                                                         \
             (hazards)->dependences + (hazards)->dependence_starts[step];                          \
         dependence < (hazards)->dependences + (hazards)->dependence_starts[(step) + 1];           \
         dependence++)

/* `storage` may be NULL. Also fails with
 * WEFT_ERR_NO_MEMORY if the boxes cut each other into too many pieces. */
weft_status wf_hazards_find(wf_hazards *hazards, wf_arena *arena, const wf_step_range *steps,
                            const wf_storage_plan *storage);

#endif
