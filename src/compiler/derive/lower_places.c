/* Loads, stores and pointers, and what is known of each place. */
#include "compiler/derive/lower.h"

/* A struct is copied number by number, and a search for what a place holds is bounded. */
enum { MAX_COPIED_BYTES = 1 << 15, MAX_CLEARED_BY_PARTS = 512, LONGEST_SEARCH = 1 << 13 };

static wf_atom number(int64_t value)
{
    return wf_constant_atom(WF_LONG_INT, value);
}

wf_place wf_new_local(wf_lowerer *l, const wf_type *type)
{
    const bool is_array = type->kind == WF_ARRAY;
    wf_object *const object =
        wf_new_object(l->code, WF_LOCAL_OBJECT,
                      is_array ? wf_wrapped_array(l->code, type->base, type->length) : type);
    wf_add_instruction(l->code, (wf_instruction){.kind = WF_DO_DECLARE, .object = object});
    const wf_place whole = {object, NULL, object->type};
    return is_array ? wf_member_of(l, whole, object->type->record->members) : whole;
}

wf_place wf_element_of(wf_lowerer *l, wf_place array, wf_atom index)
{
    const wf_type *const type = array.type->base;
    return (wf_place){array.object, wf_path_index(l->code, array.path, index, wf_size_of(type)),
                      type};
}

wf_place wf_member_of(wf_lowerer *l, wf_place record, const wf_field *member)
{
    return (wf_place){record.object, wf_path_member(l->code, record.path, member, record.type),
                      member->type};
}

static void learn(wf_lowerer *l, wf_known entry)
{
    wf_known *const made = WF_NEW(&l->code->workspace, wf_known, 1);
    *made = entry;
    made->older = l->known;
    l->known = made;
}

void wf_forget_place(wf_lowerer *l, wf_place place)
{
    learn(l, (wf_known){.object = place.object, .path = place.path, .is_store = true});
}

void wf_merge_knowledge(wf_lowerer *l, const wf_known *before, const wf_known *since)
{
    for (; since != before; since = since->older)
        if (since->object && since->is_store)
            wf_forget_place(l, (wf_place){since->object, since->path, NULL});
}

/* Returns the newest entry for exactly this place, unless something may have changed it since.
 * *was_read says whether anything that it may be was loaded meanwhile. */
static const wf_known *recall(const wf_lowerer *l, wf_place place, bool *was_read)
{
    const wf_known *entry = place.object->is_shared ? NULL : l->known;
    for (int32_t k = 0; entry && k < LONGEST_SEARCH; k++, entry = entry->older) {
        *was_read |= entry == l->kept;
        if (!entry->object && !place.object->is_fixed)
            return NULL;
        const wf_aliasing aliasing = entry->object == place.object
                                         ? wf_compare_paths(entry->path, place.path)
                                         : WF_OTHER_PLACE;
        if (aliasing == WF_SAME_PLACE && entry->value.type)
            return entry;
        if (aliasing != WF_OTHER_PLACE && entry->is_store)
            return NULL;
        *was_read |= aliasing != WF_OTHER_PLACE;
    }
    return NULL;
}

static bool is_bits(wf_place place)
{
    return (place.path && place.path->is_in_union) ||
           (place.type->record && place.type->record->is_union);
}

static const wf_expr *leaf_at(const wf_variable *table, int64_t offset)
{
    uint32_t lo = 0;
    for (uint32_t hi = table->leaf_count; lo < hi;) {
        const uint32_t middle = lo + (hi - lo) / 2;
        if (table->leaves[middle].offset < offset)
            lo = middle + 1;
        else
            hi = middle;
    }
    return lo < table->leaf_count && table->leaves[lo].offset == offset ? table->leaves[lo].value
                                                                        : NULL;
}

static wf_atom load(wf_lowerer *l, wf_place place)
{
    wf_object *const object = place.object;
    if (!place.path && !object->rank && object->kind > WF_TABLE_OBJECT && !is_bits(place))
        return wf_atom_of(object);
    const wf_known *const known = recall(l, place, &(bool){false});
    if (known)
        return known->value;
    const wf_atom value = wf_add_load(l->code, object, place.path, place.type);
    value.object->definition->takes_bits =
        is_bits(place) && (wf_has_reals(place.type) || (place.path && place.path->is_over_reals)) &&
        !l->may_take_bits;
    learn(l, (wf_known){.object = object, .path = place.path, .value = value});
    return value;
}

/* A store that nothing has read is removed, so that y = 0; y += a; y += b writes only once. */
static void store(wf_lowerer *l, wf_place place, wf_atom value)
{
    bool was_read = false;
    const wf_known *const earlier = recall(l, place, &was_read);
    if (earlier && earlier->store && earlier->block == l->code->block && !was_read)
        earlier->store->kind = WF_DO_NOTHING;
    wf_add_store(l->code, place.object, place.path, value);
    wf_instruction *const made = l->code->block->last;
    made->takes_bits = is_bits(place) && !l->may_take_bits;
    const bool is_cut = place.path && place.path->member && place.path->member->is_bit_field;
    learn(l,
          (wf_known){NULL, place.object, place.path,
                     is_cut || is_bits(place) ? (wf_atom){0} : value, true, made, l->code->block});
}

static bool has_parts(const wf_type *type)
{
    return wf_is_complex(type) || type->kind == WF_ARRAY ||
           (type->kind == WF_RECORD && !type->record->is_union);
}

/* Moves *part, which starts with no object, to the next part of the whole. */
static bool next_part(wf_lowerer *l, wf_place whole, wf_place *part)
{
    const wf_path *const last = part->object ? part->path : NULL;
    const wf_type *const type = whole.type;
    if (type->kind == WF_ARRAY) {
        const int64_t k = last ? (int64_t)last->index.integer + 1 : 0;
        *part = wf_element_of(l, whole, number(k));
        return k < type->length;
    }
    const wf_field *member = NULL;
    if (wf_is_complex(type))
        member = last && last->member->place ? NULL : wf_complex_part(type, last != NULL);
    else
        member = last ? last->member->next : type->record->members;
    while (member && member->is_bit_field && !member->name)
        member = member->next;
    if (member)
        *part = wf_member_of(l, whole, member);
    return member != NULL;
}

static bool is_known_entry(wf_place place)
{
    return place.object->kind == WF_TABLE_OBJECT && wf_path_offset(place.path) >= 0 &&
           !is_bits(place) &&
           !(place.path && place.path->member && place.path->member->is_bit_field);
}

wf_lowered wf_read_place(wf_lowerer *l, wf_place place)
{
    if (wf_is_aggregate(place.type))
        return (wf_lowered){.place = place};
    const wf_atom zero = {.type = wf_real_type(place.type)};
    if (is_known_entry(place)) {
        const wf_expr *const leaf = leaf_at(place.object->table, wf_path_offset(place.path));
        return leaf ? wf_lower_expr(l, leaf)
                    : (wf_lowered){.part = {zero, wf_is_complex(place.type) ? zero : (wf_atom){0}}};
    }
    if (place.type->kind == WF_POINTER)
        wf_refuse_derivative(l->code, "it keeps a pointer in a struct or an array");
    if (!wf_is_complex(place.type))
        return wf_lowered_number(load(l, place));
    wf_lowered value = {0};
    for (uint32_t k = 0; k < 2; k++)
        value.part[k] = load(l, wf_member_of(l, place, wf_complex_part(place.type, k)));
    return value;
}

static void copy(wf_lowerer *l, wf_place to, wf_place from)
{
    if (wf_is_arithmetic(to.type)) {
        wf_write_place(l, to, wf_read_place(l, from));
    } else if (!has_parts(to.type)) {
        store(l, to, load(l, from));
    } else {
        wf_place source = {0};
        for (wf_place part = {0};
             next_part(l, to, &part) && next_part(l, from, &source) && source.object;)
            copy(l, part, source);
    }
}

void wf_write_place(wf_lowerer *l, wf_place place, wf_lowered value)
{
    if (wf_size_of(place.type) > MAX_COPIED_BYTES)
        wf_refuse_derivative(l->code, "it copies a struct of more than %d bytes", MAX_COPIED_BYTES);
    if (place.type->kind == WF_POINTER && (value.place.object || value.function))
        wf_refuse_derivative(l->code, "it keeps a pointer in a struct or an array");
    if (wf_is_aggregate(place.type))
        copy(l, place, value.place);
    else if (place.type->kind == WF_POINTER)
        wf_clear_place(l, place);
    else if (!wf_is_complex(place.type))
        store(l, place, value.part[0]);
    for (uint32_t k = 0; wf_is_complex(place.type) && k < 2; k++)
        store(l, wf_member_of(l, place, wf_complex_part(place.type, k)), value.part[k]);
}

void wf_clear_place(wf_lowerer *l, wf_place place)
{
    wf_object *const object = place.object;
    if (object->kind == WF_LOCAL_OBJECT && wf_size_of(place.type) > MAX_CLEARED_BY_PARTS &&
        wf_size_of(place.type) == wf_size_of(object->type)) {
        store(l, (wf_place){object, NULL, object->type}, (wf_atom){.type = object->type});
        return;
    }
    if (!has_parts(place.type))
        store(l, place, (wf_atom){.type = place.type});
    for (wf_place part = {0}; has_parts(place.type) && next_part(l, place, &part);)
        wf_clear_place(l, part);
}

wf_binding *wf_new_binding(wf_lowerer *l, const wf_type *type)
{
    wf_binding *const binding = WF_NEW(&l->code->workspace, wf_binding, 1);
    binding->type = type;
    binding->loop_depth = l->loop_depth;
    if (type->kind != WF_VOID)
        binding->place =
            wf_new_local(l, type->kind == WF_POINTER ? wf_basic_type(WF_LONG_INT) : type);
    return binding;
}

static bool can_move(wf_lowered pointer)
{
    return pointer.place.path && !pointer.place.path->member;
}

wf_lowered wf_read_binding(wf_lowerer *l, const wf_binding *binding)
{
    if (binding->type->kind == WF_VOID)
        return (wf_lowered){0};
    if (binding->type->kind != WF_POINTER)
        return wf_read_place(l, binding->place);
    if (!binding->is_aimed)
        wf_refuse_derivative(l->code, "it uses a pointer that Weft cannot follow");
    wf_lowered pointer = binding->pointer;
    const wf_path *const last = pointer.place.path;
    if (can_move(pointer))
        pointer.place.path =
            wf_path_index(l->code, last->parent, load(l, binding->place), last->stride);
    return pointer;
}

static bool are_in_one_row(wf_lowered a, wf_lowered b)
{
    const bool moves = can_move(a) && can_move(b);
    return a.function == b.function && a.place.object == b.place.object &&
           wf_compare_paths(moves ? a.place.path->parent : a.place.path,
                            moves ? b.place.path->parent : b.place.path) == WF_SAME_PLACE;
}

/* A binding keeps only the last index in a variable. A later round would change the others. */
static bool outlives_its_row(const wf_lowerer *l, const wf_binding *binding, wf_lowered pointer)
{
    const wf_path *step = can_move(pointer) ? pointer.place.path->parent : pointer.place.path;
    while (step && !(step->index.object && step->index.object->kind == WF_TEMPORARY_OBJECT))
        step = step->parent;
    return step && !binding->is_aimed && l->loop_depth > binding->loop_depth;
}

void wf_write_binding(wf_lowerer *l, wf_binding *binding, wf_lowered value)
{
    if (binding->type->kind != WF_POINTER) {
        if (binding->type->kind != WF_VOID)
            wf_write_place(l, binding->place, value);
        return;
    }
    if (outlives_its_row(l, binding, value) ||
        (binding->is_aimed && !are_in_one_row(binding->pointer, value)))
        wf_refuse_derivative(l->code, "it aims one pointer at several objects in turn");
    binding->is_aimed = true;
    binding->pointer = value;
    if (can_move(value))
        store(l, binding->place, value.place.path->index);
}

/* A pointer to an array is kept as one to its first element. */
static wf_place pointed_to(wf_lowerer *l, wf_lowered pointer, const wf_type *type)
{
    wf_place place = pointer.place;
    if (place.object && type->kind == WF_ARRAY && wf_types_equal(type->base, place.type) &&
        can_move(pointer) && place.path->stride &&
        wf_path_offset(&(wf_path){.index = place.path->index, .stride = 1}) == 0)
        return (wf_place){place.object, place.path->parent, type};
    if (!place.object || !wf_types_equal(type, place.type))
        wf_refuse_derivative(l->code, "it casts a pointer to another type, or uses a null one");
    return place;
}

/* A pointer to the numbers of a local matrix may have been moved into another row. */
static const wf_path *carry_into_rows(wf_code *code, const wf_path *last)
{
    const wf_path *const row = last ? last->parent : NULL;
    if (!row || !last->stride || !row->stride)
        return last;
    const int64_t length = row->stride / last->stride;
    const wf_atom index = last->index;
    const wf_atom rows =
        index.object
            ? wf_add_compute(code, index.type, "$0 / $1 - ($0 % $1 < 0)", index, number(length))
            : number((int64_t)(index.integer / length - (index.integer % length < 0)));
    const wf_atom moved = wf_operate_on_longs(code, WF_ADD, row->index, rows);
    const wf_atom passed = wf_operate_on_longs(code, WF_MULTIPLY, rows, number(length));
    return wf_path_index(
        code, carry_into_rows(code, wf_path_index(code, row->parent, moved, row->stride)),
        wf_operate_on_longs(code, WF_SUBTRACT, index, passed), last->stride);
}

wf_place wf_dereference(wf_lowerer *l, wf_lowered pointer, const wf_type *type)
{
    wf_place place = pointed_to(l, pointer, type);
    place.path = carry_into_rows(l->code, place.path);
    return place;
}

/* The length of the local or inner array that a path ends in. It is -1 where a pointer may go on,
 * as into the next row of a local matrix. */
static int64_t length_of_row(const wf_object *object, const wf_path *last)
{
    const wf_path *start = last;
    while (start && start->stride)
        start = start->parent;
    const wf_type *type = start && start->member ? start->member->type : object->type;
    for (uint32_t k = start ? start->length + 1 : 1; k < last->length; k++)
        type = type->base;
    return last->stride && !(last->parent && last->parent->stride) ? type->length : -1;
}

wf_lowered wf_move_pointer(wf_lowerer *l, wf_lowered pointer, const wf_type *type, wf_operator op,
                           wf_atom by)
{
    if (!by.object && !by.integer)
        return pointer;
    pointer.place = pointed_to(l, pointer, type->base);
    const wf_path *const last = pointer.place.path;
    const wf_atom index =
        can_move(pointer) ? wf_operate_on_longs(l->code, op, last->index, by) : by;
    const int64_t length = can_move(pointer) ? length_of_row(pointer.place.object, last) : 0;
    if (!length || (length > 0 && !index.object && (index.integer < 0 || index.integer > length)))
        wf_refuse_derivative(l->code,
                             "it moves a pointer out of the array or number that it is in");
    pointer.place.path = wf_path_index(l->code, last->parent, index, last->stride);
    return pointer;
}
