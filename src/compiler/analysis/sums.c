/* Finds the arrays that a body only combines values into. */
#include "compiler/analysis/interpreter.h"

/* The order of such updates changes only the rounding. An integer that takes a real number is
 * truncated at each step, so it is no sum. */
static bool is_reduction(const wf_expr *update)
{
    return update && update->is_unused && wf_can_be_atomic(update) && update->op < WF_EXCHANGE &&
           update->type->kind != WF_BOOL &&
           wf_is_integer(update->type) == wf_is_integer(update->computed_in);
}

/* An access whose place in the element depends on data spans a whole member, which may be a struct.
 */
static bool has_only(const wf_type *type, const wf_type *number, const wf_element_access *access,
                     int64_t offset)
{
    if (offset >= access->offset + access->size || offset + wf_size_of(type) <= access->offset)
        return true;
    if (type->kind == WF_ARRAY)
        return has_only(type->base, number, &(wf_element_access){.size = wf_size_of(type->base)},
                        0);
    for (const wf_field *member = type->record ? type->record->members : NULL; member;
         member = member->next)
        if (!has_only(member->type, number, access, offset + member->offset))
            return false;
    return type->record || type->kind == number->kind;
}

static bool add_field(wf_sum *sum, const wf_element_access *access)
{
    const wf_expr *const update = access->update;
    const wf_type *const type = wf_basic_type(wf_real_type(update->type)->kind);
    const int64_t size = wf_size_of(type);
    if (access->size != wf_size_of(update->type) &&
        !has_only(access->array->element, update->type, access, 0))
        return false;
    wf_sum_field added = {access->offset, access->size / size, type,
                          update->op == WF_SUBTRACT ? WF_ADD : update->op};
    for (uint32_t k = 0; k < sum->field_count;) {
        const wf_sum_field *const other = &sum->fields[k];
        const int64_t end = added.offset + added.count * size;
        const int64_t other_end = other->offset + other->count * wf_size_of(other->type);
        const bool is_alike = other->type == type && other->op == added.op;
        if (!is_alike && end > other->offset && other_end > added.offset)
            return false;
        if (!is_alike || end < other->offset || other_end < added.offset) {
            k++;
            continue;
        }
        added.offset = wf_min(added.offset, other->offset);
        added.count = (wf_max(end, other_end) - added.offset) / size;
        sum->fields[k] = sum->fields[--sum->field_count];
    }
    if (sum->field_count == WF_MAX_SUM_FIELDS)
        return false;
    sum->fields[sum->field_count++] = added;
    return true;
}

static bool describe_sum(const wf_body_summary *summary, const wf_array *array, wf_sum *sum)
{
    const wf_term *shared[WEFT_MAX_RANK] = {NULL};
    for (const wf_element_access *access = summary->accesses;
         access < summary->accesses + summary->access_count; access++) {
        if (access->array != array)
            continue;
        if (!is_reduction(access->update) || !add_field(sum, access))
            return false;
        for (uint32_t d = 0; d < array->rank; d++) {
            sum->indices |= access->index[d]->indices;
            sum->is_by_data |= access->index[d]->has_unknown;
            shared[d] = !sum->updates || shared[d] == access->index[d] ? access->index[d] : NULL;
        }
        sum->updates++;
    }
    sum->is_shifted = true;
    for (uint32_t d = 0; d < array->rank; d++) {
        sum->kept |= shared[d] ? wf_shifted_index(shared[d]) : 0;
        sum->is_shifted &=
            shared[d] && (wf_term_is_uniform(shared[d]) || wf_shifted_index(shared[d]));
    }
    return true;
}

void wf_find_sums(wf_body_summary *summary)
{
    for (uint32_t k = 0; k < summary->program->array_count && summary->is_complete; k++) {
        const wf_array *const array = &summary->program->arrays[k];
        if (summary->updated >> k & 1 && !array->escapes && !array->is_scratch &&
            describe_sum(summary, array, &summary->sums[k]))
            summary->summable |= 1U << k;
    }
}
