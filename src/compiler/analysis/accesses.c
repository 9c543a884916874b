/* Records what the interpreter meets, and keeps track of what an iteration has written so far. */
#include <string.h>

#include "compiler/analysis/interpreter.h"

enum { MAX_ACCESSES = 4096, GUARD_BITS = 64, PARTS = 64, RECENT = 32 };

static int64_t part_size(int64_t bytes)
{
    int64_t size = 1;
    while (size * PARTS < bytes)
        size *= 2;
    return size;
}

/* The parts that lie wholly in the bytes, or else all that have any of them. */
static uint64_t parts_in(const wf_type *element, int64_t offset, int64_t size, bool wholly)
{
    const int64_t bytes = wf_size_of(element);
    const int64_t part = part_size(bytes);
    const bool ends_element = offset + size == bytes;
    const int64_t first = (offset + (wholly ? part - 1 : 0)) / part;
    const int64_t end = (offset + size + (wholly && !ends_element ? 0 : part - 1)) / part;
    return first < end && end <= PARTS ? UINT64_MAX >> (PARTS - (end - first)) << first : 0;
}

uint64_t wf_parts_of(const wf_type *element)
{
    uint64_t parts = 0;
    for (const wf_field *member = element->record ? element->record->members : NULL; member;
         member = member->next) {
        if (member->is_bit_field || wf_size_of(member->type) <= 0)
            return parts_in(element, 0, wf_size_of(element), false);
        parts |= parts_in(element, member->offset, wf_size_of(member->type), false);
    }
    return parts ? parts : parts_in(element, 0, wf_size_of(element), false);
}

static uint64_t parts_written(wf_interpreter *in, const wf_written *list, const wf_array *array,
                              const wf_term *const *index)
{
    uint64_t parts = 0;
    wf_spend(in, list ? list->length / 16 : 0);
    for (; list; list = list->next)
        if (list->array == array && memcmp(list->index, index, sizeof list->index) == 0)
            parts |= list->parts;
    return parts;
}

static const wf_written *with_written(wf_interpreter *in, const wf_written *list,
                                      const wf_array *array, const wf_term *const *index,
                                      uint64_t parts)
{
    wf_written *const written = WF_NEW(in->workspace, wf_written, 1);
    *written = (wf_written){list, list ? list->length + 1 : 1, array, .parts = parts};
    memcpy((void *)written->index, (const void *)index, sizeof written->index);
    return written;
}

bool wf_has_written(wf_interpreter *in, const wf_array *array, const wf_term *const *index)
{
    return !(in->all_parts[wf_array_number(in->program, array)] &
             ~parts_written(in, in->now.written, array, index));
}

/* The two lists end with what was written before their paths parted. */
const wf_written *wf_written_on_both(wf_interpreter *in, const wf_written *a, const wf_written *b)
{
    const wf_written *shared = a;
    for (const wf_written *other = b; shared != other; wf_spend(in, 1)) {
        if (!other || (shared && shared->length > other->length))
            shared = shared->next;
        else
            other = other->next;
    }
    const wf_written *common = shared;
    for (; a != shared; a = a->next) {
        const uint64_t parts = a->parts & parts_written(in, b, a->array, a->index);
        common = parts ? with_written(in, common, a->array, a->index, parts) : common;
    }
    return common;
}

static bool is_same_access(const wf_element_access *a, const wf_element_access *b)
{
    return a->site == b->site && a->path == b->path && a->offset == b->offset &&
           a->size == b->size && a->writes == b->writes && a->update == b->update &&
           a->constant == b->constant && a->is_whole_write == b->is_whole_write &&
           memcmp(a->index, b->index, sizeof a->index) == 0 &&
           memcmp(a->team_counters, b->team_counters, sizeof a->team_counters) == 0;
}

static uint64_t give_guard(wf_interpreter *in, const wf_expr *node)
{
    wf_site *const site = &in->summary->sites[node->id];
    site->guard = site->guard ? site->guard : 1 + in->guard_count++ % GUARD_BITS;
    return UINT64_C(1) << (site->guard - 1);
}

static void add_access(wf_interpreter *in, const wf_element_access *access)
{
    wf_body_summary *const summary = in->summary;
    const uint32_t bit = 1U << wf_array_number(in->program, access->array);
    (void)give_guard(in, access->site);
    summary->used |= bit;
    summary->written |= access->writes ? bit : 0;
    summary->updated |= access->update ? bit : 0;
    summary->with_atomics |= access->update && access->update->is_atomic ? bit : 0;
    summary->plainly_updated |= access->update && !access->update->is_atomic ? bit : 0;
    for (uint32_t k = summary->access_count; k-- > 0 && k + RECENT > summary->access_count;)
        if (is_same_access(&summary->accesses[k], access))
            return;
    summary->accesses =
        wf_workspace_grow(in->workspace, summary->accesses, summary->access_count, sizeof *access);
    summary->accesses[summary->access_count++] = *access;
}

void wf_record_access(wf_interpreter *in, wf_element_access access, bool is_exact)
{
    if (in->is_dry || !wf_is_reached(in))
        return;
    if (in->summary->access_count >= (in->unrolled > 1 ? in->most_accesses : MAX_ACCESSES))
        wf_give_up(in);
    /* Where it is not certain which bytes it has, nor is a conflict. */
    access.path = is_exact ? in->now.path : wf_and(in, in->now.path, wf_perhaps(in));
    memcpy((void *)access.team_counters, (const void *)in->team_counters, sizeof in->team_counters);
    access.shared_counter_count = in->shared_counter_count;
    access.shared_counters = in->shared_counters;
    const uint32_t number = wf_array_number(in->program, access.array);
    const wf_type *const element = access.array->element;
    const uint64_t missing =
        access.array->is_input ? UINT64_MAX
                               : in->all_parts[number] & ~parts_written(in, in->now.written,
                                                                        access.array, access.index);
    if (access.reads && missing & parts_in(element, access.offset, access.size, false))
        in->summary->reads_old |= 1U << number;
    const uint64_t stored =
        access.is_whole_write && is_exact ? parts_in(element, access.offset, access.size, true) : 0;
    access.is_whole_write = stored && !(missing & ~stored);
    add_access(in, &access);
    if (stored & missing)
        in->now.written = with_written(in, in->now.written, access.array, access.index, stored);
}

void wf_record_inner_index(wf_interpreter *in, const wf_expr *site, const wf_term *index,
                           bool is_in_buffer)
{
    wf_body_summary *const summary = in->summary;
    const int64_t length = site->operand[0]->type->length;
    if (in->is_dry || !wf_is_reached(in) || length <= 0 ||
        (index->least >= 0 && index->greatest < length))
        return;
    const uint64_t bit = give_guard(in, site);
    if (!is_in_buffer) {
        summary->private_guards |= bit;
        return;
    }
    for (uint32_t k = summary->inner_count; k-- > 0 && k + RECENT > summary->inner_count;)
        if (summary->inner[k].site == site && summary->inner[k].index == index &&
            summary->inner[k].path == in->now.path)
            return;
    summary->inner = wf_workspace_grow(in->workspace, summary->inner, summary->inner_count,
                                       sizeof(wf_inner_index));
    summary->inner[summary->inner_count++] = (wf_inner_index){site, index, in->now.path};
}

void wf_record_division(wf_interpreter *in, const wf_term *dividend, const wf_term *divisor)
{
    wf_body_summary *const summary = in->summary;
    if (!in->described || !wf_is_reached(in) || divisor->least > 0)
        return;
    summary->divisions = wf_workspace_grow(in->workspace, summary->divisions,
                                           summary->division_count, sizeof(wf_division));
    summary->divisions[summary->division_count++] = (wf_division){
        in->described, in->described_dimension, divisor, in->now.path, dividend->indices != 0};
}

/* The access of a node that the interpreter did not get to. An update's target is visited after it.
 */
static void assume_worst(void *interpreter, const wf_expr *expr)
{
    wf_interpreter *const in = interpreter;
    const bool is_update = expr->kind == WF_EXPR_UPDATE;
    const wf_expr *const root =
        wf_lvalue_root(is_update || expr->kind == WF_EXPR_ASSIGN || expr->kind == WF_EXPR_ADDRESS
                           ? expr->operand[0]
                           : expr);
    in->summary->has_fixed_guards |= expr->kind == WF_EXPR_EXTENT;
    if (expr->kind == WF_EXPR_DEREF)
        wf_record_dereference(in, expr, expr->type, wf_unknown(in, NULL), false);
    if (expr->kind == WF_EXPR_INDEX)
        wf_record_inner_index(in, expr, wf_unknown(in, NULL),
                              root->kind == WF_EXPR_ELEMENT || root->kind == WF_EXPR_DEREF);
    if (root->kind != WF_EXPR_ELEMENT || expr->is_escape || expr->kind == WF_EXPR_MEMBER ||
        expr->kind == WF_EXPR_INDEX || (expr == root && in->summary->sites[root->id].guard))
        return;
    wf_element_access access = {
        .site = root,
        .array = root->array,
        .path = wf_perhaps(in),
        .size = wf_size_of(root->type),
        .reads = true,
        .writes = expr != root && !root->array->is_input,
        .update = is_update ? expr : NULL,
        .team_counters = {in->program->is_team ? wf_term_counter(&in->terms) : NULL}};
    for (uint32_t d = 0; d < root->count; d++)
        access.index[d] = wf_unknown(in, wf_basic_type(WF_LONG_INT));
    add_access(in, &access);
}

void wf_assume_worst(wf_interpreter *in)
{
    for (const wf_function *function = in->program->functions; function; function = function->next)
        wf_visit_stmts(&(wf_visitor){in, assume_worst, NULL}, function->body);
    in->summary->has_loop = in->summary->has_long_loop = true;
    in->summary->reads_old = in->summary->used;
}
