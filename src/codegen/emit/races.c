/* The functions that note an access in a shadow, and report a race: see kernel/races.h. */
#include "kernel/races.h"

#include <inttypes.h>

#include "codegen/emit/emitter.h"
#include "kernel/fault.h"

/* Constants get their bits in the order in which the summary first has them. */
static uint32_t kind_of_constant(const wf_body_summary *summary, const wf_element_access *store)
{
    const wf_term *earlier[WF_NOTED_BITS];
    uint32_t count = 0;
    for (const wf_element_access *access = summary->accesses;
         (WF_NOTED_CONSTANT << count) < WF_NOTED_SOME_CONSTANT; access++) {
        if (access->array != store->array || !access->constant)
            continue;
        if (access->constant == store->constant)
            break;
        uint32_t k = 0;
        while (k < count && earlier[k] != access->constant)
            k++;
        earlier[k] = access->constant;
        count += k == count;
    }
    return (uint32_t)WF_NOTED_CONSTANT << count;
}

/* A helper may be called with several constants. */
static uint32_t kind_of_store(const wf_body_summary *summary, const wf_expr *site)
{
    const wf_element_access *first = NULL;
    bool has_several = false;
    for (const wf_element_access *access = summary->accesses;
         access < summary->accesses + summary->access_count; access++) {
        if (access->site != site || !access->writes)
            continue;
        if (!access->constant)
            return WF_NOTED_WRITE;
        first = first ? first : access;
        has_several |= access->constant != first->constant;
    }
    return !first        ? WF_NOTED_WRITE
           : has_several ? WF_NOTED_SOME_CONSTANT
                         : kind_of_constant(summary, first);
}

static uint32_t kind_of_update(const wf_emitter *e, const wf_expr *update)
{
    if (update->is_atomic)
        return WF_NOTED_ATOMIC;
    return !wf_is_made_atomic(e, update) ? WF_NOTED_WRITE
           : update->op == WF_MULTIPLY   ? WF_NOTED_PRODUCT
           : update->op == WF_BIT_AND    ? WF_NOTED_AND
           : update->op == WF_BIT_OR     ? WF_NOTED_OR
           : update->op == WF_BIT_XOR    ? WF_NOTED_XOR
                                         : WF_NOTED_SUM;
}

/* An access is noted through its address. A bit-field has none, and a GPU cannot use a pointer to
 * a member of a packed struct. */
static bool has_usable_address(const wf_expr *lvalue)
{
    for (; lvalue != wf_lvalue_root(lvalue); lvalue = lvalue->operand[0])
        if (lvalue->member && (lvalue->member->is_bit_field || lvalue->member->is_packed ||
                               lvalue->operand[0]->type->record->is_packed))
            return false;
    return true;
}

uint32_t wf_noted_kind(const wf_emitter *e, const wf_expr *lvalue, const wf_expr *change)
{
    const wf_expr *const root = wf_lvalue_root(lvalue);
    if (root->kind != WF_EXPR_ELEMENT ||
        !(e->kernel->watched >> wf_array_number(e->program, root->array) & 1) ||
        !has_usable_address(lvalue))
        return 0;
    if (!change)
        return WF_NOTED_READ;
    return change->kind == WF_EXPR_ASSIGN ? kind_of_store(e->summary, root)
                                          : kind_of_update(e, change);
}

/* A write is nearly always the first access to its word, so it swaps without loading first. A load
 * would cost a second page fault in a new shadow. */
static void emit_check(wf_emitter *e, uint32_t array, size_t shadow)
{
    const char *const prefix = e->prefix;
    const size_t first = (e->kernel->races_at - e->kernel->written->args_size) / sizeof(int64_t);
    const int64_t granule = wf_granule_of(e->summary, &e->program->arrays[array]);
    wf_emit(e,
            "WEFT_INLINE void *%s_noted_%u(%s_state *weft, unsigned long kind, unsigned long "
            "conflicts, unsigned long bytes, const volatile void *address)\n"
            "{\n    typedef unsigned long number;\n    const long *const box = weft->args->derived "
            "+ %zu, *const shadow = box + %zu;\n    number self = 0;\n",
            prefix, array, prefix, first,
            (sizeof(wf_race_numbers) + shadow * sizeof(wf_shadow)) / sizeof(int64_t));
    for (uint32_t d = 0; d < e->program->rank; d++)
        wf_emit(e, "    self = self * box[%u] + (weft->at[%u] - box[%u]);\n", WEFT_MAX_RANK + d, d,
                d);
    wf_emit(e,
            "    const number first = ((number)address - shadow[1]) / %" PRId64 ";\n"
            "    for (number n = first; n < first + bytes / %" PRId64
            " && n < (number)shadow[2]; n++) {\n",
            granule, granule);
    wf_emit(e,
            "        number *const word = (number *)shadow[0] + n;\n"
            "        number old = kind == %d ? 0 : WEFT_LOAD(word), next;\n        do {\n"
            "            const bool is_shared = old && (old >> %d != self + 1 || old & %d);\n"
            "            if (WEFT_UNLIKELY(is_shared && old & conflicts))\n"
            "                %s_fault(weft, kind == %d ? %d : %d, %u + %d * old",
            WF_NOTED_WRITE, WF_NOTED_BITS, WF_NOTED_SHARED, prefix, WF_NOTED_READ, WF_RACING_READ,
            WF_RACING_WRITE, array, WF_MAX_PARAMETERS);
    for (uint32_t d = 0; d < WEFT_MAX_RANK; d++)
        wf_emit(e, d < e->program->arrays[array].rank ? ", weft->noted%u[%u]" : ", 0", array, d);
    wf_emit(e,
            ");\n            next = (old ? old : (self + 1) << %d) | kind | (is_shared ? %d : 0);\n"
            "        } while (next != old && !WEFT_SWAP(word, &old, next));\n    }\n    return "
            "(void *)address;\n}\n",
            WF_NOTED_BITS, WF_NOTED_SHARED);
}

void wf_emit_race_checks(wf_emitter *e)
{
    size_t shadows = 0;
    for (uint32_t k = 0; k < e->program->array_count; k++)
        if (e->kernel->watched >> k & 1)
            emit_check(e, k, shadows++);
}
