/* Finds the dependences among steps, in two sweeps. The first cuts each buffer's map along every
 * box that is accessed. The second follows the steps in order, over cells that no longer change.
 *
 * The planner applies the same rule (memory/coherence.c): a read follows the last writer, and a
 * write follows the last writer and the readers. The two share the map of boxes (region/map.h), but
 * not the bookkeeping. The planner works on the live buffers under the graph lock: it tracks copies
 * in each memory, starts transfers, merges fragments and forgets finished nodes. This analysis must
 * change no buffer and lose no edge, and its result must hold whatever the state of the buffers at
 * a replay. */
#include "replay/passes/hazards.h"

/* The budget of visits to cells, which bounds the time of the analysis: its initial value, what
 * each access adds to it, and its limit. */
enum { FREE_VISITS = 1 << 20, VISITS_PER_ACCESS = 64, MAX_VISITS = 1 << 28 };

typedef struct reader {
    struct reader *earlier;
    uint32_t step;
} reader;

/* A cell of a buffer's map. Its `piece` is WF_NONE until a step accesses it, and always for an
 * elided buffer. */
typedef struct {
    wf_cell cell;
    uint32_t piece, writer;
    reader *readers; /* since the writer, latest first */
} part;

typedef struct {
    wf_map map;
    uint32_t resident;
} buffer_map;

typedef struct {
    wf_hazards *found;
    const wf_step_range *steps;
    const wf_storage_plan *storage;
    wf_arena scratch_arena;
    buffer_map **buffer_maps; /* by the id of the buffer that owns the memory */
    int64_t visits_left;
    size_t part_count, dependence_count, dependence_capacity;
    part **parts; /* by piece */
} finder;

static part *part_of(wf_cell *cell)
{
    return (part *)(void *)cell;
}

static buffer_map **map_of(const finder *f, const wf_ir_buffer *buffer)
{
    return &f->buffer_maps[wf_owner_of(f->storage, buffer)];
}

#define FOR_PARTS(each, f, access)                                                                 \
    for (part *each = part_of(wf_map_first(&(*map_of(f, (access)->buffer))->map, (access)->box));  \
         each; each = part_of(wf_map_next(&each->cell, (access)->box)))

#define FOR_ACCESSES(access, step)                                                                 \
    for (const wf_ir_access *access = (step)->accesses;                                            \
         access < (step)->accesses + (step)->access_count; access++)                               \
        if (access->buffer && !wf_box_empty(access->box))

static weft_status make_part(finder *f, part **made)
{
    WF_TRY(wf_check_allocated(*made = WF_TAKE(&f->scratch_arena, part, 1)));
    (*made)->piece = (*made)->writer = WF_NONE;
    f->part_count++;
    return WEFT_OK;
}

static weft_status split(finder *f, wf_map *map, part *whole, int32_t d, int64_t at, part **upper)
{
    WF_TRY(make_part(f, upper));
    return wf_map_split(map, &whole->cell, d, at, &(*upper)->cell);
}

static weft_status count_visit(finder *f)
{
    return --f->visits_left >= 0
               ? WEFT_OK
               : wf_fail(WEFT_ERR_NO_MEMORY, "the recording's boxes overlap in too many ways");
}

/* Splits cells until the box of the access is a union of whole cells. */
static weft_status cut(finder *f, const wf_ir_access *access)
{
    buffer_map **const own = map_of(f, access->buffer);
    part *upper = NULL;
    if (!*own) {
        WF_TRY(make_part(f, &upper));
        WF_TRY(wf_check_allocated(*own = WF_TAKE(&f->scratch_arena, buffer_map, 1)));
        wf_map_init(&(*own)->map, &upper->cell, wf_buffer_shape(&access->buffer->descriptor));
        (*own)->resident = WF_NONE;
        f->found->resident_count++;
    }
    f->visits_left = wf_min(f->visits_left + VISITS_PER_ACCESS, MAX_VISITS);
    FOR_PARTS (each, f, access) {
        WF_TRY(count_visit(f));
        for (int32_t d = 0; d < access->box->rank; d++) {
            if (each->cell.box.dim[d].lo < access->box->dim[d].lo) {
                WF_TRY(split(f, &(*own)->map, each, d, access->box->dim[d].lo, &upper));
                each = upper;
            }
            if (each->cell.box.dim[d].hi > access->box->dim[d].hi)
                WF_TRY(split(f, &(*own)->map, each, d, access->box->dim[d].hi, &upper));
        }
    }
    return WEFT_OK;
}

/* A dependence that repeats the step's previous one is merged into it. */
static weft_status add_dependence(finder *f, uint32_t step, wf_dependence dependence)
{
    wf_hazards *const found = f->found;
    if (f->dependence_count > found->dependence_starts[step]) {
        wf_dependence *const last = &found->dependences[f->dependence_count - 1];
        if (last->index == dependence.index && last->is_piece == dependence.is_piece) {
            last->carries_data |= dependence.carries_data;
            return WEFT_OK;
        }
    }
    if (f->dependence_count == f->dependence_capacity) {
        f->dependence_capacity = 2 * f->dependence_capacity + f->steps->count;
        wf_dependence *const dependences =
            WF_TAKE(&f->scratch_arena, wf_dependence, f->dependence_capacity);
        WF_TRY(wf_check_allocated(dependences));
        for (size_t k = 0; k < f->dependence_count; k++)
            dependences[k] = found->dependences[k];
        found->dependences = dependences;
    }
    found->dependences[f->dependence_count++] = dependence;
    return WEFT_OK;
}

static wf_dependence dependence_on(uint32_t index, bool is_piece, bool carries_data)
{
    return (wf_dependence){index & ((1U << 30) - 1), is_piece, carries_data};
}

static void add_piece(finder *f, const wf_ir_buffer *buffer, part *each)
{
    wf_hazards *const found = f->found;
    buffer_map *const own = *map_of(f, buffer);
    if (own->resident == WF_NONE) {
        own->resident = found->resident_count++;
        found->residents[own->resident] =
            (wf_resident){.buffer = f->steps->ir->buffers[wf_owner_of(f->storage, buffer)],
                          .hull = each->cell.box};
    }
    wf_resident *const resident = &found->residents[own->resident];
    wf_box_enclose(&resident->hull, &each->cell.box);
    resident->volume += wf_box_volume(&each->cell.box);
    resident->piece_count++;
    each->piece = found->piece_count++;
    found->pieces[each->piece] = (wf_piece){.resident = own->resident, .box = each->cell.box};
    f->parts[each->piece] = each;
}

/* A pure write needs no edge from the last writer if there are readers, which follow that
 * writer. */
static weft_status add_dependences(finder *f, uint32_t step, const wf_ir_access *access, part *each)
{
    const bool reads = access->mode & WEFT_READ;
    if (each->piece == WF_NONE && !wf_is_elided(f->storage, access->buffer))
        add_piece(f, access->buffer, each);
    if (each->piece != WF_NONE)
        f->found->pieces[each->piece].mode |=
            access->mode & (each->writer == WF_NONE ? WEFT_UPDATE : WEFT_WRITE);
    if (each->writer != WF_NONE && (reads || !each->readers))
        WF_TRY(add_dependence(f, step, dependence_on(each->writer, false, reads)));
    else if (each->writer == WF_NONE && each->piece != WF_NONE)
        WF_TRY(add_dependence(f, step, dependence_on(each->piece, true, reads)));
    for (const reader *one = each->readers; one && access->mode & WEFT_WRITE; one = one->earlier)
        WF_TRY(add_dependence(f, step, dependence_on(one->step, false, false)));
    return count_visit(f);
}

static weft_status record_access(finder *f, uint32_t step, weft_mode mode, part *each)
{
    if (mode & WEFT_WRITE) {
        each->writer = step;
        each->readers = NULL;
    } else if (each->writer != step && !(each->readers && each->readers->step == step)) {
        reader *const one = WF_TAKE(&f->scratch_arena, reader, 1);
        WF_TRY(wf_check_allocated(one));
        *one = (reader){each->readers, step};
        each->readers = one;
    }
    return WEFT_OK;
}

/* All dependences are found before any access is recorded, so that a step never depends on
 * itself. */
static weft_status add_step(finder *f, uint32_t k)
{
    const wf_ir_step *const step = wf_step_at(f->steps, k);
    FOR_ACCESSES (access, step)
        FOR_PARTS (each, f, access)
            WF_TRY(add_dependences(f, k, access, each));
    FOR_ACCESSES (access, step) {
        FOR_PARTS (each, f, access)
            WF_TRY(record_access(f, k, access->mode, each));
        const uint32_t resident = (*map_of(f, access->buffer))->resident;
        if (resident != WF_NONE)
            f->found->residents[resident].is_dead_after =
                access->buffer->is_temporary &&
                step == &f->steps->ir->steps[access->buffer->last_step];
    }
    f->found->dependence_starts[k + 1] = (uint32_t)f->dependence_count;
    return WEFT_OK;
}

static weft_status finish_piece(wf_arena *arena, wf_piece *piece, const part *each)
{
    piece->writer = each->writer;
    for (const reader *one = each->readers; one; one = one->earlier)
        piece->reader_count++;
    WF_TRY(wf_check_allocated(piece->readers = WF_TAKE(arena, uint32_t, piece->reader_count)));
    uint32_t k = piece->reader_count;
    for (const reader *one = each->readers; one; one = one->earlier)
        piece->readers[--k] = one->step;
    return WEFT_OK;
}

static weft_status find(finder *f, wf_arena *arena)
{
    wf_hazards *const found = f->found;
    for (uint32_t k = 0; k < f->steps->count; k++) {
        const wf_ir_step *const step = wf_step_at(f->steps, k);
        FOR_ACCESSES (access, step)
            WF_TRY(cut(f, access));
    }
    WF_TRY(wf_check_allocated(f->parts = WF_TAKE(&f->scratch_arena, part *, f->part_count)));
    WF_TRY(wf_check_allocated(found->pieces = WF_TAKE(arena, wf_piece, f->part_count)));
    WF_TRY(
        wf_check_allocated(found->residents = WF_TAKE(arena, wf_resident, found->resident_count)));
    WF_TRY(wf_check_allocated(found->dependence_starts =
                                  WF_TAKE(arena, uint32_t, f->steps->count + 1)));
    found->resident_count = 0;
    for (uint32_t k = 0; k < f->steps->count; k++)
        WF_TRY(add_step(f, k));
    for (uint32_t k = 0; k < found->piece_count; k++)
        WF_TRY(finish_piece(arena, &found->pieces[k], f->parts[k]));
    found->dependences =
        wf_arena_copy(arena, found->dependences, f->dependence_count * sizeof(wf_dependence),
                      alignof(wf_dependence));
    return wf_check_allocated(found->dependences);
}

static void leave_to_the_arena(wf_cell *cell)
{
    (void)cell;
}

weft_status wf_hazards_find(wf_hazards *hazards, wf_arena *arena, const wf_step_range *steps,
                            const wf_storage_plan *storage)
{
    *hazards = (wf_hazards){0};
    finder f = {.found = hazards, .steps = steps, .storage = storage, .visits_left = FREE_VISITS};
    WF_TRY(wf_check_allocated(
        f.buffer_maps = WF_TAKE(&f.scratch_arena, buffer_map *, steps->ir->buffer_count)));
    const weft_status status = find(&f, arena);
    for (uint32_t k = 0; k < steps->ir->buffer_count; k++)
        if (f.buffer_maps[k])
            wf_map_free(&f.buffer_maps[k]->map, leave_to_the_arena);
    wf_arena_free(&f.scratch_arena);
    return status;
}
