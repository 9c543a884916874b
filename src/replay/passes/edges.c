/* The pass that links the units of a segment. It gives the work units their edges, and adds the
 * joins, and the exits through which later work follows the segment. */
#include <stdlib.h>

#include "replay/passes/passes.h"

enum { RECENT_UNITS = 64 };

/* The units that one unit is known to follow, directly or not: all work units below `floor`, and
 * those of the RECENT_UNITS before it whose bit is set. Bit 0 is the unit just before it. */
typedef struct {
    uint32_t floor;
    uint64_t recent;
} ancestry;

typedef struct {
    wf_segment *segment;
    wf_arena *arena, scratch_arena;
    uint32_t *unit_of;    /* by step */
    uint32_t *exit_of;    /* by step: 1 plus the index of its exit, or 0 */
    ancestry *ancestries; /* by unit */
    bool *is_followed;    /* by unit */
    uint32_t *list;       /* the candidate predecessors of the current unit */
} linker;

static int descending(const void *one, const void *other)
{
    const uint32_t a = *(const uint32_t *)one;
    const uint32_t b = *(const uint32_t *)other;
    return (a < b) - (a > b);
}

static bool is_ancestor(const ancestry *known, uint32_t own, uint32_t other)
{
    return other < known->floor ||
           (own - other <= RECENT_UNITS && known->recent >> (own - other - 1) & 1);
}

/* Gives unit `own` its edges from the first `count` units of the list. It leaves out the edges that
 * others are known to imply, because a GPU's graph is faster without them. */
static weft_status set_edges(const linker *l, uint32_t own, uint32_t count)
{
    const uint32_t first_work = l->segment->first_work;
    ancestry *const known = &l->ancestries[own];
    *known = (ancestry){first_work, 0};
    qsort(l->list, count, sizeof *l->list, descending);
    uint32_t kept = 0;
    for (uint32_t k = 0; k < count; k++) {
        const uint32_t other = l->list[k];
        if (other == own || (kept && l->list[kept - 1] == other) ||
            (other >= first_work && is_ancestor(known, own, other)))
            continue;
        l->list[kept++] = other;
        l->is_followed[other] = true;
        if (other < first_work)
            continue;
        const ancestry *const theirs = &l->ancestries[other];
        if (own - other <= RECENT_UNITS)
            known->recent |= (theirs->recent << 1 | 1) << (own - other - 1);
        known->floor = (uint32_t)wf_max(known->floor, theirs->floor + (theirs->floor == other));
    }
    while (known->floor < own && is_ancestor(known, own, known->floor))
        known->floor++;
    wf_unit *const unit = &l->segment->units[own];
    unit->after_count = kept;
    unit->after = wf_arena_copy(l->arena, l->list, kept * sizeof *l->list, alignof(uint32_t));
    return wf_check_allocated(unit->after);
}

static weft_status link_work_units(const linker *l, bool in_order)
{
    const wf_segment *const segment = l->segment;
    uint32_t last_pattern = WF_NONE;
    for (uint32_t own = segment->first_work; own < segment->end_work; own++) {
        const wf_unit *const unit = &segment->units[own];
        uint32_t count = 0;
        for (uint32_t step = unit->first; step < unit->first + unit->count; step++) {
            l->unit_of[step] = own;
            WF_FOR_DEPENDENCES (dependence, &segment->hazards, step)
                if (!dependence->is_piece || segment->is_fine_grained)
                    l->list[count++] =
                        dependence->is_piece ? dependence->index : l->unit_of[dependence->index];
        }
        if (in_order && own > segment->first_work)
            l->list[count++] = own - 1;
        /* Scans and sorts share their scratch memory, so each follows the one before. */
        if (wf_step_submission(wf_step_at(&segment->steps, unit->first))->kind ==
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

/* The last writer of each piece gets an exit. In a fine-grained segment, so does the last reader if
 * there is only one. */
static void add_exits_of_steps(const linker *l)
{
    wf_segment *const segment = l->segment;
    const wf_hazards *const hazards = &segment->hazards;
    for (const wf_piece *piece = hazards->pieces; piece < hazards->pieces + hazards->piece_count;
         piece++) {
        if (piece->writer != WF_NONE)
            l->exit_of[piece->writer] = 1;
        if (segment->is_fine_grained && piece->reader_count == 1)
            l->exit_of[piece->readers[0]] = 1;
    }
    for (uint32_t step = 0; step < segment->steps.count; step++) {
        if (!l->exit_of[step])
            continue;
        add_exit(segment, &segment->units[l->unit_of[step]], step);
        l->exit_of[step] = segment->exit_count;
    }
}

/* In a fine-grained segment, several last readers of a piece get a join, which has the exit. */
static weft_status add_exits(const linker *l)
{
    wf_segment *const segment = l->segment;
    add_exits_of_steps(l);
    for (uint32_t k = 0; k < segment->hazards.piece_count; k++) {
        const wf_piece *const piece = &segment->hazards.pieces[k];
        segment->exits[k] = (wf_piece_exits){
            piece->writer == WF_NONE ? WF_NONE : l->exit_of[piece->writer] - 1, WF_NONE};
        if (segment->is_fine_grained && piece->reader_count == 1)
            segment->exits[k].readers = l->exit_of[piece->readers[0]] - 1;
        if (!segment->is_fine_grained || piece->reader_count < 2)
            continue;
        for (uint32_t n = 0; n < piece->reader_count; n++)
            l->list[n] = l->unit_of[piece->readers[n]];
        segment->exits[k].readers = segment->exit_count;
        add_exit(segment, &segment->units[segment->unit_count], WF_NONE);
        WF_TRY(set_edges(l, segment->unit_count++, piece->reader_count));
    }
    return WEFT_OK;
}

/* The final join follows every unit that has no successor. A run on the host ends with it. */
static weft_status add_end(const linker *l)
{
    uint32_t count = 0;
    for (uint32_t k = 0; k < l->segment->unit_count; k++)
        if (!l->is_followed[k])
            l->list[count++] = k;
    return set_edges(l, l->segment->unit_count++, count);
}

static weft_status link_all(linker *l, const wf_exec_plan_key *key)
{
    wf_segment *const segment = l->segment;
    const uint32_t steps = segment->steps.count;
    const uint32_t pieces = segment->hazards.piece_count;
    const uint32_t units = segment->end_work + pieces + 1;
    WF_TRY(wf_check_allocated(l->unit_of = WF_TAKE(&l->scratch_arena, uint32_t, steps)));
    WF_TRY(wf_check_allocated(l->exit_of = WF_TAKE(&l->scratch_arena, uint32_t, steps)));
    WF_TRY(wf_check_allocated(l->ancestries = WF_TAKE(&l->scratch_arena, ancestry, units)));
    WF_TRY(wf_check_allocated(l->is_followed = WF_TAKE(&l->scratch_arena, bool, units)));
    WF_TRY(wf_check_allocated(
        l->list = WF_TAKE(&l->scratch_arena, uint32_t,
                          segment->hazards.dependence_starts[steps] + steps + units)));
    WF_TRY(wf_check_allocated(segment->exits = WF_TAKE(l->arena, wf_piece_exits, pieces)));
    WF_TRY(wf_check_allocated(segment->exit_steps = WF_TAKE(l->arena, uint32_t, 2 * pieces)));
    segment->unit_count = segment->end_work;
    WF_TRY(link_work_units(l, key->in_order));
    WF_TRY(add_exits(l));
    return key->device == WF_HOST ? add_end(l) : WEFT_OK;
}

weft_status wf_pass_link_units(wf_segment_builder *builder)
{
    linker l = {.segment = builder->segment, .arena = &builder->plan->arena};
    const weft_status status = link_all(&l, &builder->plan->key);
    wf_arena_free(&l.scratch_arena);
    return status;
}
