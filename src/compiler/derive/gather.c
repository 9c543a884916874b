#include "compiler/derive/gather.h"

#include <string.h>

enum { MAX_OFFSETS = 128, MAX_COPIED_INSTRUCTIONS = 20000, FARTHEST_OFFSET = 1 << 20 };

typedef struct {
    int64_t of[WEFT_MAX_RANK];
} offset;

/* Whether the array's subscripts have each index once, plus a constant. Any others must be
 * constants. */
static bool find_offset(const wf_code *code, const wf_instruction *access, offset *found)
{
    uint32_t seen = 0;
    *found = (offset){{0}};
    for (const wf_path *step = access->path; step; step = step->parent) {
        const wf_object *const index = step->index.object;
        if (!index || step->length > access->object->rank)
            continue;
        if (index->kind != WF_INDEX_OBJECT || seen >> index->source.d & 1 ||
            step->index.integer > FARTHEST_OFFSET || step->index.integer < -FARTHEST_OFFSET)
            return false;
        seen |= 1U << index->source.d;
        found->of[index->source.d] = (int64_t)step->index.integer;
    }
    return seen == (1U << code->written->rank) - 1;
}

static bool are_equal(const offset *a, const offset *b)
{
    return memcmp(a, b, sizeof *a) == 0;
}

/* Whether the two accesses are to one number in some pair of iterations. */
static bool may_meet(const wf_path *a, const wf_path *b)
{
    for (; a && b && a->length == b->length; a = a->parent, b = b->parent)
        if (!a->index.object && !b->index.object &&
            (a->member != b->member || a->index.integer != b->index.integer))
            return false;
    return true;
}

/* The adjoint of a load from an element that is written stays with the adjoint of that write. */
static bool needs_gathering(const wf_code *code, wf_instructions all, const wf_instruction *load)
{
    offset own;
    offset other;
    bool meets_another = false;
    if (load->kind != WF_DO_LOAD || !load->object->rank || !wf_is_active(load->object) ||
        !(code->request->gathered >> load->object->source.parameter & 1) ||
        !wf_is_real(load->result->type) || !find_offset(code, load, &own))
        return false;
    for (uint32_t k = 0; k < all.count; k++) {
        const wf_instruction *const access = all.at[k];
        if (access->object != load->object || !may_meet(access->path, load->path))
            continue;
        const bool is_shift = find_offset(code, access, &other);
        if (wf_is_write(access) && (!is_shift || are_equal(&own, &other)))
            return false;
        meets_another |= is_shift && !are_equal(&own, &other);
    }
    return meets_another;
}

static void add_part(wf_code *code, const offset *wanted)
{
    wf_block copy = {0};
    wf_start_renaming(code);
    for (uint32_t d = 0; d < code->written->rank; d++)
        wf_rename(code, code->indices[d], code->indices[d], -wanted->of[d]);
    wf_block *const outer = wf_enter_block(code, &copy);
    wf_add_renamed(code, &code->lowered);
    code->block = outer;
    const wf_instructions all = wf_list_instructions(code, &copy, 1);
    for (uint32_t k = 0; k < all.count; k++) {
        wf_instruction *const each = all.at[k];
        offset own;
        if (each->kind == WF_DO_LOAD && each->object->rank)
            each->is_passive |= !each->is_gathered || !find_offset(code, each->origin, &own) ||
                                !are_equal(&own, wanted);
    }
    wf_add_adjoint(code, &copy, true);
}

static wf_atom both(wf_code *code, wf_atom holds, const char *test, wf_atom a, wf_atom b)
{
    const wf_atom next = wf_add_compute(code, holds.type, test, a, b);
    return holds.object ? wf_add_compute(code, holds.type, "$0 && $1", holds, next) : next;
}

static wf_instruction *begin_if(wf_code *code, wf_atom holds)
{
    return wf_add_instruction(code, (wf_instruction){.kind = WF_DO_IF, .operand = {holds}});
}

/* Gives whether q - o is in the original's range, for all o from `least` to
 * `greatest`. Tests that the margins settle are left out. */
static wf_atom is_in_range(wf_code *code, const offset *least, const offset *greatest,
                           const struct weft_interval *margins)
{
    wf_atom holds = wf_constant_atom(WF_INT, 1);
    for (uint32_t d = 0; d < code->written->rank; d++) {
        for (uint32_t is_end = 0; is_end < 2; is_end++) {
            wf_atom bound =
                wf_size_atom(code, is_end ? WF_SOURCE_RANGE_END : WF_SOURCE_RANGE_START, 0, d);
            bound.integer = is_end ? least->of[d] : greatest->of[d];
            if (bound.integer != (is_end ? margins[d].hi : margins[d].lo))
                holds = both(code, holds, is_end ? "$0 < $1" : "$0 >= $1",
                             wf_atom_of(code->indices[d]), bound);
        }
    }
    return holds;
}

static uint32_t choose_loads(wf_code *code, offset *offsets)
{
    const wf_instructions all = wf_list_instructions(code, &code->lowered, 1);
    uint32_t count = 0;
    for (uint32_t k = 0; k < all.count && count < MAX_OFFSETS; k++) {
        all.at[k]->is_gathered = needs_gathering(code, all, all.at[k]);
        if (!all.at[k]->is_gathered)
            continue;
        (void)find_offset(code, all.at[k], &offsets[count]);
        uint32_t first = 0;
        while (!are_equal(&offsets[first], &offsets[count]))
            first++;
        count += first == count;
    }
    if (count < MAX_OFFSETS)
        return count;
    for (uint32_t k = 0; k < all.count; k++)
        all.at[k]->is_gathered = false;
    return 0;
}

/* The interior has no tests between its parts, so that it can be vectorised. */
bool wf_add_gather(wf_code *code, struct weft_interval *margins)
{
    offset *const offsets = WF_NEW(&code->workspace, offset, MAX_OFFSETS);
    const uint32_t count = choose_loads(code, offsets);
    if (!count)
        return false;
    offset least = offsets[0];
    offset greatest = offsets[0];
    for (uint32_t d = 0; d < code->written->rank; d++) {
        for (uint32_t k = 0; k < count; k++) {
            least.of[d] = wf_min(least.of[d], offsets[k].of[d]);
            greatest.of[d] = wf_max(greatest.of[d], offsets[k].of[d]);
        }
        margins[d] = (struct weft_interval){least.of[d], greatest.of[d]};
    }
    if (code->written->rank < WEFT_MAX_RANK &&
        count * wf_list_instructions(code, &code->lowered, 1).count > MAX_COPIED_INSTRUCTIONS)
        return true;
    wf_instruction *const is_inner = begin_if(code, is_in_range(code, &least, &greatest, margins));
    wf_block *const outer = code->block;
    for (uint32_t k = 0; k < count; k++) {
        code->block = &is_inner->blocks[WF_THEN];
        add_part(code, &offsets[k]);
        code->block = &is_inner->blocks[WF_ELSE];
        code->block =
            &begin_if(code, is_in_range(code, &offsets[k], &offsets[k], margins))->blocks[WF_THEN];
        add_part(code, &offsets[k]);
    }
    code->block = outer;
    return true;
}

static wf_object *terms_of(wf_code *code)
{
    wf_object *const terms = wf_argument_object(code, (wf_argument_source){WF_SOURCE_TERMS, 0, 0},
                                                wf_basic_type(WF_DOUBLE));
    terms->rank = code->written->rank + 1;
    terms->role = WEFT_ROLE_OUT_;
    return terms;
}

static const wf_path *place_of_term(wf_code *code, uint32_t term, const offset *back)
{
    const wf_path *path = wf_path_index(code, NULL, wf_constant_atom(WF_LONG_INT, term), 0);
    for (uint32_t d = 0; d < code->written->rank; d++) {
        wf_atom index = wf_operate_on_longs(code, WF_SUBTRACT, wf_atom_of(code->indices[d]),
                                            wf_size_atom(code, WF_SOURCE_RANGE_START, 0, d));
        index.integer -= back->of[d];
        path = wf_path_index(code, path, index, 0);
    }
    return path;
}

void wf_add_adjoint_with_terms(wf_code *code, const wf_block *copy)
{
    const wf_instructions all = wf_list_instructions(code, copy, 1);
    for (uint32_t k = 0; k < all.count; k++)
        if (all.at[k]->is_gathered)
            all.at[k]->term = wf_new_object(code, WF_LOCAL_OBJECT, wf_basic_type(WF_DOUBLE));
    wf_add_adjoint(code, copy, false);
    for (uint32_t k = 0, count = 0; k < all.count; k++) {
        wf_object *const term = all.at[k]->term;
        if (!term)
            continue;
        const wf_atom value = wf_add_load(code, term, NULL, term->type);
        wf_add_store(code, terms_of(code), place_of_term(code, count++, &(offset){{0}}), value);
    }
}

/* The load's path at the iteration that reads element q. */
static const wf_path *centred(wf_code *code, const wf_path *path)
{
    if (!path)
        return NULL;
    wf_path *const made = WF_NEW(&code->workspace, wf_path, 1);
    *made = *path;
    made->parent = centred(code, path->parent);
    made->index.integer = path->index.object ? 0 : path->index.integer;
    return made;
}

/* The body may have skipped a load that would be outside its array. With `is_new`, the tests of the
 * indices are made too, and not only those of the constants. */
static wf_atom is_in_array(wf_code *code, wf_atom holds, const wf_instruction *load, bool is_new)
{
    for (const wf_path *step = centred(code, load->path); step; step = step->parent) {
        if (step->length > load->object->rank || (step->index.object && !is_new))
            continue;
        holds = both(
            code, holds, "$0 < $1", step->index,
            wf_size_atom(code, WF_SOURCE_EXTENT, load->object->source.parameter, step->length - 1));
        holds = both(code, holds, "$0 >= 0", step->index, (wf_atom){0});
    }
    return holds;
}

static void add_term(wf_code *code, const wf_instruction *load, uint32_t term, const offset *own)
{
    const wf_atom value =
        wf_add_load(code, terms_of(code), place_of_term(code, term, own), wf_basic_type(WF_DOUBLE));
    wf_add_instruction(code, (wf_instruction){.kind = WF_DO_ADD,
                                              .object = wf_derivative_of(code, load->object),
                                              .path = centred(code, load->path),
                                              .operand = {value}});
}

static bool have_same_indices(const wf_path *a, const wf_path *b)
{
    for (; a && b && a->index.object == b->index.object; a = a->parent)
        b = b->parent;
    return !a && !b;
}

uint32_t wf_add_gather_of_terms(wf_code *code, const struct weft_interval *margins)
{
    const wf_instructions all = wf_list_instructions(code, &code->lowered, 1);
    wf_instructions loads = {0, all.at};
    for (uint32_t k = 0; k < all.count; k++) {
        for (const wf_path *step = all.at[k]->path; step && all.at[k]->is_gathered;
             step = step->parent)
            if (code->written->rank == WEFT_MAX_RANK || (step->stride && step->index.object))
                return 0;
        if (all.at[k]->is_gathered)
            loads.at[loads.count++] = all.at[k];
    }
    offset least = {{0}};
    offset greatest = {{0}};
    for (uint32_t d = 0; d < code->written->rank; d++) {
        least.of[d] = margins[d].lo;
        greatest.of[d] = margins[d].hi;
    }
    wf_atom holds = is_in_range(code, &least, &greatest, margins);
    for (uint32_t k = 0, first = 0; k < loads.count; k++, first = 0) {
        while (loads.at[first]->object != loads.at[k]->object ||
               !have_same_indices(loads.at[first]->path, loads.at[k]->path))
            first++;
        holds = is_in_array(code, holds, loads.at[k], first == k);
    }
    wf_instruction *const is_inner = begin_if(code, holds);
    wf_block *const outer = code->block;
    for (uint32_t k = 0; k < loads.count; k++) {
        offset own;
        (void)find_offset(code, loads.at[k], &own);
        code->block = &is_inner->blocks[WF_THEN];
        add_term(code, loads.at[k], k, &own);
        code->block = &is_inner->blocks[WF_ELSE];
        holds = is_in_array(code, is_in_range(code, &own, &own, margins), loads.at[k], true);
        code->block = &begin_if(code, holds)->blocks[WF_THEN];
        add_term(code, loads.at[k], k, &own);
    }
    code->block = outer;
    return loads.count;
}
