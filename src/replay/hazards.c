/* First every box is cut into the buffers' maps, so that the cells stay as they are afterwards. */
#include "replay/hazards.h"

/* Cells that may be visited: in all, and for each touch. */
enum { FREE_VISITS = 1 << 20, VISITS_OF_A_TOUCH = 64, MOST_VISITS = 1 << 28 };

typedef struct reader {
    struct reader *earlier;
    uint32_t step;
} reader;

typedef struct {
    wf_cell cell;
    uint32_t piece, writer;
    reader *readers;
} part;

typedef struct {
    wf_map map;
    uint32_t holding;
} survey;

typedef struct {
    wf_hazards *found;
    const wf_stretch *stretch;
    const bool *is_elided;
    wf_arena passing;
    survey **surveys; /* by prop */
    int64_t visits_left;
    size_t part_count, cue_count, cue_capacity;
    part **parts; /* of the pieces */
} finder;

static part *part_of(wf_cell *cell)
{
    return (part *)(void *)cell;
}

#define FOR_PARTS(each, f, touch)                                                                  \
    for (part *each = part_of(wf_map_first(&(f)->surveys[(touch)->prop->id]->map, (touch)->box));  \
         each; each = part_of(wf_map_next(&each->cell, (touch)->box)))

#define FOR_TOUCHES(touch, step)                                                                   \
    for (const wf_touch *touch = (step)->touches; touch < (step)->touches + (step)->touch_count;   \
         touch++)                                                                                  \
        if (touch->prop && !wf_box_empty(touch->box))

static weft_status make_part(finder *f, part **made)
{
    WF_TRY(wf_got(*made = WF_TAKE(&f->passing, part, 1)));
    (*made)->piece = (*made)->writer = WF_NONE;
    f->part_count++;
    return WEFT_OK;
}

static weft_status split(finder *f, wf_map *map, part *whole, int32_t d, int64_t at, part **upper)
{
    WF_TRY(make_part(f, upper));
    return wf_map_split(map, &whole->cell, d, at, &(*upper)->cell);
}

static weft_status visit(finder *f)
{
    return --f->visits_left >= 0
               ? WEFT_OK
               : wf_fail(WEFT_ERR_NO_MEMORY, "the recording's boxes overlap in too many ways");
}

static weft_status cut(finder *f, const wf_touch *touch)
{
    survey **const own = &f->surveys[touch->prop->id];
    part *upper = NULL;
    if (!*own) {
        WF_TRY(make_part(f, &upper));
        WF_TRY(wf_got(*own = WF_TAKE(&f->passing, survey, 1)));
        wf_map_init(&(*own)->map, &upper->cell, wf_buffer_shape(&touch->prop->like));
        (*own)->holding = WF_NONE;
        f->found->holding_count++;
    }
    f->visits_left = wf_min(f->visits_left + VISITS_OF_A_TOUCH, MOST_VISITS);
    FOR_PARTS (each, f, touch) {
        WF_TRY(visit(f));
        for (int32_t d = 0; d < touch->box->rank; d++) {
            if (each->cell.box.dim[d].lo < touch->box->dim[d].lo) {
                WF_TRY(split(f, &(*own)->map, each, d, touch->box->dim[d].lo, &upper));
                each = upper;
            }
            if (each->cell.box.dim[d].hi > touch->box->dim[d].hi)
                WF_TRY(split(f, &(*own)->map, each, d, touch->box->dim[d].hi, &upper));
        }
    }
    return WEFT_OK;
}

static weft_status add_cue(finder *f, uint32_t step, wf_cue cue)
{
    wf_hazards *const found = f->found;
    if (f->cue_count > found->cue_starts[step]) {
        wf_cue *const last = &found->cues[f->cue_count - 1];
        if (last->index == cue.index && last->is_piece == cue.is_piece) {
            last->carries_data |= cue.carries_data;
            return WEFT_OK;
        }
    }
    if (f->cue_count == f->cue_capacity) {
        f->cue_capacity = 2 * f->cue_capacity + f->stretch->count;
        wf_cue *const cues = WF_TAKE(&f->passing, wf_cue, f->cue_capacity);
        WF_TRY(wf_got(cues));
        for (size_t k = 0; k < f->cue_count; k++)
            cues[k] = found->cues[k];
        found->cues = cues;
    }
    found->cues[f->cue_count++] = cue;
    return WEFT_OK;
}

static wf_cue cue_of(uint32_t index, bool is_piece, bool carries_data)
{
    return (wf_cue){index & ((1U << 30) - 1), is_piece, carries_data};
}

static void add_piece(finder *f, const wf_prop *prop, part *each)
{
    wf_hazards *const found = f->found;
    survey *const own = f->surveys[prop->id];
    if (own->holding == WF_NONE) {
        own->holding = found->holding_count++;
        found->holdings[own->holding] = (wf_holding){.prop = prop, .hull = each->cell.box};
    }
    wf_holding *const holding = &found->holdings[own->holding];
    wf_box_enclose(&holding->hull, &each->cell.box);
    holding->volume += wf_box_volume(&each->cell.box);
    holding->piece_count++;
    each->piece = found->piece_count++;
    found->pieces[each->piece] = (wf_piece){.holding = own->holding, .box = each->cell.box};
    f->parts[each->piece] = each;
}

static weft_status follow(finder *f, uint32_t step, const wf_touch *touch, part *each)
{
    const bool reads = touch->mode & WEFT_READ;
    if (each->piece == WF_NONE && !(f->is_elided && f->is_elided[touch->prop->id]))
        add_piece(f, touch->prop, each);
    if (each->piece != WF_NONE)
        f->found->pieces[each->piece].mode |=
            touch->mode & (each->writer == WF_NONE ? WEFT_UPDATE : WEFT_WRITE);
    if (each->writer != WF_NONE && (reads || !each->readers))
        WF_TRY(add_cue(f, step, cue_of(each->writer, false, reads)));
    else if (each->writer == WF_NONE && each->piece != WF_NONE)
        WF_TRY(add_cue(f, step, cue_of(each->piece, true, reads)));
    for (const reader *one = each->readers; one && touch->mode & WEFT_WRITE; one = one->earlier)
        WF_TRY(add_cue(f, step, cue_of(one->step, false, false)));
    return visit(f);
}

static weft_status mark(finder *f, uint32_t step, weft_mode mode, part *each)
{
    if (mode & WEFT_WRITE) {
        each->writer = step;
        each->readers = NULL;
    } else if (each->writer != step && !(each->readers && each->readers->step == step)) {
        reader *const one = WF_TAKE(&f->passing, reader, 1);
        WF_TRY(wf_got(one));
        *one = (reader){each->readers, step};
        each->readers = one;
    }
    return WEFT_OK;
}

static weft_status add_step(finder *f, uint32_t k)
{
    const wf_step *const step = wf_stretch_step(f->stretch, k);
    FOR_TOUCHES (touch, step)
        FOR_PARTS (each, f, touch)
            WF_TRY(follow(f, k, touch, each));
    FOR_TOUCHES (touch, step) {
        FOR_PARTS (each, f, touch)
            WF_TRY(mark(f, k, touch->mode, each));
        const uint32_t holding = f->surveys[touch->prop->id]->holding;
        if (holding != WF_NONE)
            f->found->holdings[holding].is_spent =
                touch->prop->is_temporary &&
                step == &f->stretch->script->steps[touch->prop->last_step];
    }
    f->found->cue_starts[k + 1] = (uint32_t)f->cue_count;
    return WEFT_OK;
}

static weft_status finish_piece(wf_arena *arena, wf_piece *piece, const part *each)
{
    piece->writer = each->writer;
    for (const reader *one = each->readers; one; one = one->earlier)
        piece->reader_count++;
    WF_TRY(wf_got(piece->readers = WF_TAKE(arena, uint32_t, piece->reader_count)));
    uint32_t k = piece->reader_count;
    for (const reader *one = each->readers; one; one = one->earlier)
        piece->readers[--k] = one->step;
    return WEFT_OK;
}

static weft_status find(finder *f, wf_arena *arena)
{
    wf_hazards *const found = f->found;
    for (uint32_t k = 0; k < f->stretch->count; k++) {
        const wf_step *const step = wf_stretch_step(f->stretch, k);
        FOR_TOUCHES (touch, step)
            WF_TRY(cut(f, touch));
    }
    WF_TRY(wf_got(f->parts = WF_TAKE(&f->passing, part *, f->part_count)));
    WF_TRY(wf_got(found->pieces = WF_TAKE(arena, wf_piece, f->part_count)));
    WF_TRY(wf_got(found->holdings = WF_TAKE(arena, wf_holding, found->holding_count)));
    WF_TRY(wf_got(found->cue_starts = WF_TAKE(arena, uint32_t, f->stretch->count + 1)));
    found->holding_count = 0;
    for (uint32_t k = 0; k < f->stretch->count; k++)
        WF_TRY(add_step(f, k));
    for (uint32_t k = 0; k < found->piece_count; k++)
        WF_TRY(finish_piece(arena, &found->pieces[k], f->parts[k]));
    found->cues = wf_arena_copy(arena, found->cues, f->cue_count * sizeof(wf_cue), alignof(wf_cue));
    return wf_got(found->cues);
}

static void leave_to_the_arena(wf_cell *cell)
{
    (void)cell;
}

weft_status wf_hazards_find(wf_hazards *hazards, wf_arena *arena, const wf_stretch *stretch,
                            const bool *is_elided)
{
    *hazards = (wf_hazards){0};
    finder f = {
        .found = hazards, .stretch = stretch, .is_elided = is_elided, .visits_left = FREE_VISITS};
    WF_TRY(wf_got(f.surveys = WF_TAKE(&f.passing, survey *, stretch->script->prop_count)));
    const weft_status status = find(&f, arena);
    for (uint32_t k = 0; k < stretch->script->prop_count; k++)
        if (f.surveys[k])
            wf_map_free(&f.surveys[k]->map, leave_to_the_arena);
    wf_arena_free(&f.passing);
    return status;
}
