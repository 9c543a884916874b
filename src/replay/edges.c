/* The edges among a segment's units, and the exits by which later work follows them. */
#include <stdlib.h>

#include "replay/scheme.h"

enum { WINDOW = 64 };

/* Units that one is known to follow: all below `floor`, and of the WINDOW before it those whose
 * bit is set, counting back. */
typedef struct {
    uint32_t floor;
    uint64_t recent;
} ancestry;

typedef struct {
    wf_segment *segment;
    wf_arena *arena, passing;
    uint32_t *unit_of; /* by step */
    uint32_t *exit_of; /* by step, from 1 */
    ancestry *ancestries;
    bool *is_followed;
    uint32_t *list;
} linker;

static int descending(const void *one, const void *other)
{
    const uint32_t a = *(const uint32_t *)one;
    const uint32_t b = *(const uint32_t *)other;
    return (a < b) - (a > b);
}

static bool knows(const ancestry *known, uint32_t own, uint32_t other)
{
    return other < known->floor ||
           (own - other <= WINDOW && known->recent >> (own - other - 1) & 1);
}

/* Of the listed units, keeps those that no other is known to follow. A GPU's graph is quicker
 * without the rest. */
static weft_status set_edges(const linker *l, uint32_t own, uint32_t count)
{
    const uint32_t first_real = l->segment->first_real;
    ancestry *const known = &l->ancestries[own];
    *known = (ancestry){first_real, 0};
    qsort(l->list, count, sizeof *l->list, descending);
    uint32_t kept = 0;
    for (uint32_t k = 0; k < count; k++) {
        const uint32_t other = l->list[k];
        if (other == own || (kept && l->list[kept - 1] == other) ||
            (other >= first_real && knows(known, own, other)))
            continue;
        l->list[kept++] = other;
        l->is_followed[other] = true;
        if (other < first_real)
            continue;
        const ancestry *const theirs = &l->ancestries[other];
        if (own - other <= WINDOW)
            known->recent |= (theirs->recent << 1 | 1) << (own - other - 1);
        known->floor = (uint32_t)wf_max(known->floor, theirs->floor + (theirs->floor == other));
    }
    while (known->floor < own && knows(known, own, known->floor))
        known->floor++;
    wf_unit *const unit = &l->segment->units[own];
    unit->after_count = kept;
    unit->after = wf_arena_copy(l->arena, l->list, kept * sizeof *l->list, alignof(uint32_t));
    return wf_got(unit->after);
}

/* Scans and sorts share their scratch memory. */
static weft_status link_real_units(const linker *l, bool in_order)
{
    const wf_segment *const segment = l->segment;
    uint32_t last_pattern = WF_NONE;
    for (uint32_t own = segment->first_real; own < segment->end_real; own++) {
        const wf_unit *const unit = &segment->units[own];
        uint32_t count = 0;
        for (uint32_t step = unit->first; step < unit->first + unit->count; step++) {
            l->unit_of[step] = own;
            WF_FOR_CUES (cue, &segment->hazards, step)
                if (!cue->is_piece || segment->is_loose)
                    l->list[count++] = cue->is_piece ? cue->index : l->unit_of[cue->index];
        }
        if (in_order && own > segment->first_real)
            l->list[count++] = own - 1;
        if (wf_step_submission(wf_stretch_step(&segment->steps, unit->first))->kind ==
            WF_SUBMIT_PATTERN) {
            l->list[count++] = last_pattern == WF_NONE ? own : last_pattern;
            last_pattern = own;
        }
        WF_TRY(set_edges(l, own, count));
    }
    return WEFT_OK;
}

static void add_exit(wf_segment *segment, wf_unit *unit, uint32_t step)
{
    if (!unit->exit_count++)
        unit->first_exit = segment->exit_count;
    segment->exit_steps[segment->exit_count++] = step;
}

static void add_exits_of_steps(const linker *l)
{
    wf_segment *const segment = l->segment;
    const wf_hazards *const hazards = &segment->hazards;
    for (const wf_piece *piece = hazards->pieces; piece < hazards->pieces + hazards->piece_count;
         piece++) {
        if (piece->writer != WF_NONE)
            l->exit_of[piece->writer] = 1;
        if (segment->is_loose && piece->reader_count == 1)
            l->exit_of[piece->readers[0]] = 1;
    }
    for (uint32_t step = 0; step < segment->steps.count; step++) {
        if (!l->exit_of[step])
            continue;
        add_exit(segment, &segment->units[l->unit_of[step]], step);
        l->exit_of[step] = segment->exit_count;
    }
}

static weft_status add_exits(const linker *l)
{
    wf_segment *const segment = l->segment;
    add_exits_of_steps(l);
    for (uint32_t k = 0; k < segment->hazards.piece_count; k++) {
        const wf_piece *const piece = &segment->hazards.pieces[k];
        segment->exits[k] = (wf_piece_exits){
            piece->writer == WF_NONE ? WF_NONE : l->exit_of[piece->writer] - 1, WF_NONE};
        if (segment->is_loose && piece->reader_count == 1)
            segment->exits[k].readers = l->exit_of[piece->readers[0]] - 1;
        if (!segment->is_loose || piece->reader_count < 2)
            continue;
        for (uint32_t n = 0; n < piece->reader_count; n++)
            l->list[n] = l->unit_of[piece->readers[n]];
        segment->exits[k].readers = segment->exit_count;
        add_exit(segment, &segment->units[segment->unit_count], WF_NONE);
        WF_TRY(set_edges(l, segment->unit_count++, piece->reader_count));
    }
    return WEFT_OK;
}

static weft_status add_end(const linker *l)
{
    uint32_t count = 0;
    for (uint32_t k = 0; k < l->segment->unit_count; k++)
        if (!l->is_followed[k])
            l->list[count++] = k;
    return set_edges(l, l->segment->unit_count++, count);
}

static weft_status link_all(linker *l, const wf_scheme_key *key)
{
    wf_segment *const segment = l->segment;
    const uint32_t steps = segment->steps.count;
    const uint32_t pieces = segment->hazards.piece_count;
    const uint32_t units = segment->end_real + pieces + 1;
    WF_TRY(wf_got(l->unit_of = WF_TAKE(&l->passing, uint32_t, steps)));
    WF_TRY(wf_got(l->exit_of = WF_TAKE(&l->passing, uint32_t, steps)));
    WF_TRY(wf_got(l->ancestries = WF_TAKE(&l->passing, ancestry, units)));
    WF_TRY(wf_got(l->is_followed = WF_TAKE(&l->passing, bool, units)));
    WF_TRY(wf_got(l->list = WF_TAKE(&l->passing, uint32_t,
                                    segment->hazards.cue_starts[steps] + steps + units)));
    WF_TRY(wf_got(segment->exits = WF_TAKE(l->arena, wf_piece_exits, pieces)));
    WF_TRY(wf_got(segment->exit_steps = WF_TAKE(l->arena, uint32_t, 2 * pieces)));
    segment->unit_count = segment->end_real;
    WF_TRY(link_real_units(l, key->in_order));
    WF_TRY(add_exits(l));
    return key->device == WF_HOST ? add_end(l) : WEFT_OK;
}

weft_status wf_segment_link(wf_segment *segment, wf_arena *arena, const wf_scheme_key *key)
{
    linker l = {.segment = segment, .arena = arena};
    const weft_status status = link_all(&l, key);
    wf_arena_free(&l.passing);
    return status;
}
