/* Interprets lvalues: where they are, and what the variables that are followed hold there. */
#include <string.h>

#include "compiler/analysis/interpreter.h"
#include "compiler/fold.h"

const wf_term *wf_argument_term(wf_interpreter *in, int64_t offset, const wf_type *type)
{
    if (wf_is_integer(type) ? wf_size_of(type) > 8 : wf_is_arithmetic(type))
        return wf_unknown(in, type);
    return wf_term_intern(
        &in->terms, (wf_term){.kind = WF_TERM_ARGUMENT,
                              .has_unknown = !wf_is_integer(type),
                              .value = offset,
                              .type = wf_is_integer(type) ? wf_basic_type(type->kind) : type});
}

static bool is_union(const wf_type *type, const wf_type *like)
{
    (void)like;
    return type->record && type->record->is_union;
}

/* An integer from anywhere in a table is between its least and its greatest entry. */
static const wf_term *load_from_table(wf_interpreter *in, const wf_variable *table,
                                      const wf_place *from, const wf_type *type)
{
    wf_wide least = 0;
    wf_wide greatest = 0;
    const bool has_own_type = !from->is_exact && !wf_may_hold(table->type, is_union, NULL);
    wf_spend(in, table->leaf_count / 8);
    for (const wf_leaf *leaf = table->leaves; leaf < table->leaves + table->leaf_count; leaf++) {
        wf_wide value = 0;
        if (leaf->offset + wf_size_of(leaf->value->type) <= from->offset ||
            leaf->offset >= from->offset + from->size ||
            (has_own_type && !wf_types_equal(leaf->value->type, type)))
            continue;
        if (leaf->bit_field || !wf_types_equal(leaf->value->type, type) ||
            !wf_fold_integer(leaf->value, &value))
            return wf_unknown(in, type);
        if (from->is_exact)
            return leaf->offset == from->offset ? wf_term_constant(&in->terms, value)
                                                : wf_unknown(in, type);
        least = value < least ? value : least;
        greatest = value > greatest ? value : greatest;
    }
    return least == greatest ? in->zero : wf_term_between(&in->terms, least, greatest);
}

/* The same for a local array, as long as all that was stored in it has the one type. */
static const wf_term *load_from_stores(wf_interpreter *in, const wf_term *whole,
                                       const wf_place *from, const wf_type *type)
{
    wf_wide least = WF_UNBOUNDED;
    wf_wide greatest = -WF_UNBOUNDED;
    const int64_t size = wf_size_of(type);
    uint64_t is_stored[4] = {0};
    int64_t missing = from->size / size;
    wf_spend(in, whole->depth / 8);
    for (; whole->kind == WF_TERM_STORE && missing; whole = whole->operand[0]) {
        const int64_t start = (int64_t)whole->value - from->offset;
        if (start + wf_size_of(whole->type) <= 0 || start >= from->size)
            continue;
        if (!wf_types_equal(whole->type, type) || start % size ||
            start / size >= (int64_t)sizeof is_stored * 8)
            return wf_unknown(in, type);
        missing -= !(is_stored[start / size / 64] >> start / size % 64 & 1);
        is_stored[start / size / 64] |= UINT64_C(1) << start / size % 64;
        least = wf_lesser(least, whole->operand[1]->least);
        greatest = wf_greater(greatest, whole->operand[1]->greatest);
    }
    if (missing ? whole != in->zero : least > greatest)
        return wf_unknown(in, type);
    return wf_term_between(
        &in->terms, wf_greater(missing ? wf_lesser(least, 0) : least, wf_least_of(type)),
        wf_lesser(missing ? wf_greater(greatest, 0) : greatest, wf_greatest_of(type)));
}

static const wf_term *load(wf_interpreter *in, const wf_term *whole, wf_place from,
                           const wf_type *type)
{
    wf_spend(in, 1);
    if (from.is_bit_field || (wf_is_integer(type) ? wf_size_of(type) > 8 : wf_is_arithmetic(type)))
        return wf_unknown(in, type);
    if (whole->kind == WF_TERM_PART) {
        from.offset += (int64_t)whole->value;
        return load(in, whole->operand[0], from, type);
    }
    if (whole->kind == WF_TERM_TABLE && wf_is_integer(type))
        return load_from_table(in, whole->variable, &from, type);
    if (whole == in->zero)
        return whole;
    if (!from.is_exact)
        return wf_is_integer(type) ? load_from_stores(in, whole, &from, type)
                                   : wf_unknown(in, type);
    if (wf_is_aggregate(type))
        return wf_term_intern(
            &in->terms, (wf_term){.kind = WF_TERM_PART, .value = from.offset, .operand = {whole}});
    if (whole->kind == WF_TERM_ARGUMENT)
        return wf_argument_term(in, (int64_t)whole->value + from.offset, type);
    if (whole->kind == WF_TERM_SELECT)
        return wf_term_select(&in->terms, whole->operand[0],
                              load(in, whole->operand[1], from, type),
                              load(in, whole->operand[2], from, type));
    if (whole->kind != WF_TERM_STORE)
        return wf_unknown(in, type);
    const int64_t start = (int64_t)whole->value;
    const int64_t end = start + wf_size_of(whole->type);
    if (end <= from.offset || start >= from.offset + from.size)
        return load(in, whole->operand[0], from, type);
    from.offset -= start;
    if (wf_is_aggregate(whole->type) && from.offset >= 0 && from.offset + from.size <= end - start)
        return load(in, whole->operand[1], from, type);
    return !from.offset && wf_types_equal(whole->type, type) ? whole->operand[1]
                                                             : wf_unknown(in, type);
}

void wf_set_variable(wf_interpreter *in, const wf_variable *variable, const wf_term *value)
{
    if (in->slots[variable->id] >= 0)
        in->now.values[in->slots[variable->id]] = value;
}

const wf_term *wf_value_of_variable(wf_interpreter *in, const wf_variable *variable)
{
    const int32_t slot = in->slots[variable->id];
    if (variable->storage == WF_RANGE_INDEX)
        return in->indices[variable->place];
    if (variable->storage == WF_VALUE_PARAMETER)
        return wf_argument_term(in, (int64_t)in->kernel->parameters[variable->place].offset,
                                variable->type);
    if (variable->storage == WF_CONSTANT_STORAGE && wf_is_aggregate(variable->type))
        return wf_term_intern(&in->terms, (wf_term){.kind = WF_TERM_TABLE, .variable = variable});
    if (variable->init)
        return wf_interpret(in, variable->init->value);
    return slot >= 0 && in->now.values[slot] ? in->now.values[slot]
                                             : wf_unknown(in, variable->type);
}

static bool is_in_buffer(const wf_place *at)
{
    const bool is_followed =
        at->root->kind == WF_EXPR_DEREF &&
        (at->whole->kind == WF_TERM_ESCAPED_POINTER || at->whole->kind == WF_TERM_PRIVATE_POINTER);
    return at->root->kind == WF_EXPR_ELEMENT || (is_followed && at->whole->value);
}

static void enter_part(wf_interpreter *in, const wf_expr *lvalue, wf_place *at)
{
    const int64_t size = wf_size_of(lvalue->type);
    int64_t offset = 0;
    at->is_bit_field = lvalue->member && lvalue->member->is_bit_field;
    if (lvalue->member) {
        offset = lvalue->member->offset;
    } else {
        const wf_term *const index = wf_interpret(in, lvalue->operand[1]);
        wf_record_inner_index(in, lvalue, index, is_in_buffer(at));
        at->is_exact &= index->kind == WF_TERM_CONSTANT && index->value >= 0 &&
                        index->value < lvalue->operand[0]->type->length;
        offset = at->is_exact ? (int64_t)index->value * size : 0;
    }
    if (at->is_exact) {
        at->size = size;
        at->offset += offset;
    }
}

wf_place wf_locate(wf_interpreter *in, const wf_expr *lvalue)
{
    wf_place found = {.root = lvalue, .is_exact = true, .size = wf_size_of(lvalue->type)};
    if (lvalue->kind == WF_EXPR_MEMBER || lvalue->kind == WF_EXPR_INDEX) {
        found = wf_locate(in, lvalue->operand[0]);
        enter_part(in, lvalue, &found);
    } else if (lvalue->kind == WF_EXPR_ELEMENT) {
        if (lvalue->before)
            (void)wf_interpret(in, lvalue->before);
        for (uint32_t d = 0; d < lvalue->count; d++)
            found.index[d] = wf_interpret(in, lvalue->operand[d]);
    } else if (lvalue->kind == WF_EXPR_LITERAL) {
        wf_interpret_inits(in, lvalue->variable, lvalue->init, lvalue->needs_zeros);
    } else if (lvalue->kind != WF_EXPR_VARIABLE) {
        found.whole =
            lvalue->kind == WF_EXPR_STRING
                ? wf_unknown(in, NULL)
                : wf_interpret(in, lvalue->kind == WF_EXPR_DEREF ? lvalue->operand[0] : lvalue);
    }
    return found;
}

void wf_touch(wf_interpreter *in, const wf_place *at, wf_element_access access)
{
    if (at->root->kind == WF_EXPR_DEREF)
        wf_record_dereference(in, at->root, at->root->type, at->whole, access.update != NULL);
    if (at->root->kind != WF_EXPR_ELEMENT)
        return;
    access.site = at->root;
    access.array = at->root->array;
    access.offset = at->offset;
    access.size = at->size;
    memcpy((void *)access.index, (const void *)at->index, sizeof at->index);
    wf_record_access(in, access, at->is_exact && !at->is_bit_field);
}

/* A variable whose address is taken is followed only if it is const. */
const wf_term *wf_fixed_address(wf_interpreter *in, const wf_place *at)
{
    const wf_variable *const variable = at->root->variable;
    if (!at->is_exact)
        return NULL;
    if (at->root->kind == WF_EXPR_DEREF && at->whole->kind == WF_TERM_FIXED_POINTER)
        return wf_moved_pointer(in, at->whole, wf_term_constant(&in->terms, at->offset));
    if (!variable || !wf_is_aggregate(variable->type) ||
        (variable->storage != WF_VALUE_PARAMETER && variable->storage != WF_CONSTANT_STORAGE &&
         in->slots[variable->id] < 0))
        return NULL;
    return wf_term_intern(&in->terms, (wf_term){.kind = WF_TERM_FIXED_POINTER,
                                                .has_unknown = true,
                                                .value = at->offset,
                                                .type = variable->type,
                                                .operand = {wf_value_of_variable(in, variable)}});
}

const wf_term *wf_value_at(wf_interpreter *in, const wf_place *at, const wf_expr *lvalue)
{
    if (at->root->kind == WF_EXPR_DEREF && at->whole->kind == WF_TERM_FIXED_POINTER) {
        const wf_wide offset = at->whole->value + at->offset;
        wf_place inside = *at;
        inside.offset = (int64_t)offset;
        if (offset >= 0 && offset + at->size <= wf_size_of(at->whole->type))
            return load(in, at->whole->operand[0], inside, lvalue->type);
    }
    if (at->root->kind == WF_EXPR_ELEMENT || at->root->kind == WF_EXPR_DEREF)
        return wf_unknown(in, lvalue->type);
    const wf_term *const whole =
        at->whole ? at->whole : wf_value_of_variable(in, at->root->variable);
    return lvalue == at->root ? whole : load(in, whole, *at, lvalue->type);
}

void wf_store_at(wf_interpreter *in, const wf_place *at, const wf_expr *lvalue,
                 const wf_term *value)
{
    const wf_variable *const variable = at->root->variable;
    if (!variable || in->slots[variable->id] < 0)
        return;
    if (lvalue != at->root && at->is_exact)
        value = wf_term_intern(
            &in->terms,
            (wf_term){.kind = WF_TERM_STORE,
                      .value = at->offset,
                      .type = lvalue->type,
                      .operand = {wf_value_of_variable(in, variable),
                                  at->is_bit_field ? wf_unknown(in, lvalue->type) : value}});
    wf_set_variable(in, variable, at->is_exact ? value : wf_unknown(in, NULL));
}

void wf_interpret_inits(wf_interpreter *in, const wf_variable *variable, const wf_init *init,
                        bool is_zeroed)
{
    wf_set_variable(in, variable, is_zeroed ? in->zero : wf_unknown(in, variable->type));
    for (; init; init = init->next) {
        const wf_term *const value = wf_interpret(in, init->value);
        const wf_place at = wf_locate(in, init->target);
        wf_store_at(in, &at, init->target, value);
    }
}
