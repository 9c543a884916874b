/* The edges among consecutive steps, and what they need from and leave for all other work. */
#ifndef WF_REPLAY_HAZARDS_H
#define WF_REPLAY_HAZARDS_H

#include "replay/script.h"

/* Steps count from the stretch's first. A stretch may go round the script several times. */
typedef struct {
    const wf_script *script;
    uint32_t first, count;
} wf_stretch;

static inline const wf_step *wf_stretch_step(const wf_stretch *stretch, uint32_t k)
{
    return &stretch->script->steps[(stretch->first + k) % stretch->script->step_count];
}

/* A box whose elements are all used alike. No two overlap. */
typedef struct {
    uint32_t holding;
    weft_mode mode; /* reads what was there before; writes */
    weft_box box;
    uint32_t writer; /* the last, or WF_NONE */
    uint32_t reader_count;
    uint32_t *readers; /* after that */
} wf_piece;

/* A buffer that the stretch needs in memory. */
typedef struct {
    const wf_prop *prop;
    weft_box hull;
    int64_t volume; /* of its pieces */
    uint32_t piece_count;
    bool is_spent; /* a temporary, whose last use here is its last */
} wf_holding;

/* What a step follows: another, or whatever used a piece before the stretch. */
typedef struct {
    uint32_t index : 30, is_piece : 1, carries_data : 1;
} wf_cue;

typedef struct {
    uint32_t piece_count, holding_count;
    wf_piece *pieces;
    wf_holding *holdings;
    uint32_t *cue_starts; /* of each step, and the end */
    wf_cue *cues;
} wf_hazards;

#define WF_FOR_CUES(cue, hazards, step)                                                            \
    for (const wf_cue *cue = (hazards)->cues + (hazards)->cue_starts[step];                        \
         cue < (hazards)->cues + (hazards)->cue_starts[(step) + 1]; cue++)

/* `is_elided` says which props have no memory, and may be NULL. Fails with WEFT_ERR_NO_MEMORY also
 * when the boxes cut each other into too many pieces. */
weft_status wf_hazards_find(wf_hazards *hazards, wf_arena *arena, const wf_stretch *stretch,
                            const bool *is_elided);

#endif
