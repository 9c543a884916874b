/* Guards: the functions that check an access against the slice and the declaration, and end the
 * iteration with a fault if it strays. */
#include <inttypes.h>

#include "codegen/emit/emitter.h"
#include "kernel/fault.h"

bool wf_is_guarded(const wf_emitter *e, const wf_expr *site)
{
    const uint32_t guard = e->summary->sites[site->id].guard;
    return guard && e->kernel->proof.guarded >> (guard - 1) & 1;
}

/* A combiner has no state when it merges partial results, so it cannot report a fault then. */
static void emit_faults(wf_emitter *e)
{
    const char *const prefix = e->prefix;
    wf_emit(e,
            "WEFT_INLINE void %s_fault(%s_state *weft, long kind, long subject, long i0, long i1, "
            "long i2, long i3, long i4, long i5)\n"
            "{\n    WEFT_FAULT(weft->faults, kind, subject",
            prefix, prefix);
    for (uint32_t d = 0; d < WEFT_MAX_RANK; d++)
        wf_emit(e, d < e->program->rank ? ", weft->at[%u]" : ", 0", d);
    wf_emit(e, ", i0, i1, i2, i3, i4, i5);\n}\n");
    if (e->program->has_assertion)
        wf_emit(e,
                "WEFT_INLINE void %s_fail(%s_state *weft, long assertion)\n"
                "{\n    if (weft)\n        %s_fault(weft, %d, assertion, 0, 0, 0, 0, 0, 0);\n}\n",
                prefix, prefix, prefix, WF_FAILED_ASSERTION);
    if (e->summary->has_fixed_guards)
        wf_emit(e,
                "WEFT_INLINE long %s_guarded_dimension(%s_state *weft, long array, "
                "unsigned long rank, long d)\n"
                "{\n    if (WEFT_UNLIKELY((unsigned long)d >= rank))\n"
                "        %s_fault(weft, %d, array, d, 0, 0, 0, 0, 0);\n    return d;\n}\n",
                prefix, prefix, prefix, WF_STRAY_DIMENSION);
}

static void find_guarded_index(void *self, const wf_expr *expr)
{
    wf_emitter **const unless_found = (wf_emitter **)self;
    wf_emitter *const e = *unless_found;
    if (!e || expr->kind != WF_EXPR_INDEX || !wf_is_guarded(e, expr))
        return;
    *unless_found = NULL;
    wf_emit(e,
            "WEFT_INLINE long %s_guarded_index(%s_state *weft, int writes, long site, "
            "unsigned long limit, long index)\n"
            "{\n    if (WEFT_UNLIKELY((unsigned long)index >= limit) && weft)\n"
            "        %s_fault(weft, %d, site, index, writes, 0, 0, 0, 0);\n    return index;\n}\n",
            e->prefix, e->prefix, e->prefix, WF_STRAY_INDEX);
}

static void emit_index_guard(wf_emitter *e)
{
    wf_emitter *unless_found = e;
    for (const wf_function *function = e->program->functions; function; function = function->next)
        wf_visit_stmts(&(wf_visitor){(void *)&unless_found, find_guarded_index, NULL},
                       function->body);
}

void wf_emit_inner_index(wf_emitter *e, const wf_expr *index, bool writes, bool is_address)
{
    const int64_t length = index->operand[0]->type->length;
    const bool is_guarded = wf_is_guarded(e, index);
    if (is_guarded)
        wf_emit(e, "%s_guarded_index(weft, %d, %u, %" PRId64 ", ", e->prefix, writes, index->id,
                length + is_address);
    wf_emit_expr(e, index->operand[1], WF_ARGUMENT);
    wf_emit(e, "%s", is_guarded ? ")" : "");
}

/* Defines nD as the extent, and loD and hiD as the declared bounds. */
static void emit_bounds(wf_emitter *e, const wf_array *array, uint32_t d)
{
    const wf_declared *const declared = &array->declared[d];
    if (array->is_scratch)
        wf_emit(e, "    const long n%u = weft->extent%u[%u];\n", d,
                wf_array_number(e->program, array), d);
    else
        wf_emit(e, "    const long n%u = weft->args->p%u.extent[%u];\n", d, array->parameter, d);
    if (!declared->first || declared->unreadable) {
        wf_emit(e, "    long lo%u = 0, hi%u = n%u;\n", d, d, d);
        return;
    }
    wf_emit(e, "    long lo%u = ", d);
    wf_emit_expr(e, declared->first, WF_ARGUMENT);
    wf_emit(e, ", hi%u = ", d);
    if (declared->second)
        wf_emit_expr(e, declared->second, WF_ARGUMENT);
    else
        wf_emit(e, "lo%u + 1", d);
    wf_emit(e, ";\n");
    if (declared->second && declared->form != WF_SPAN)
        wf_emit(e, "    lo%u -= hi%u;\n    hi%u = lo%u + 2 * hi%u + 1;\n", d, d, d, d, d);
}

static void emit_element_guard(wf_emitter *e, const wf_array *array)
{
    wf_emit_accessor_head(e, array, "guarded", ", int writes");
    for (uint32_t d = 0; d < array->rank; d++)
        emit_bounds(e, array, d);
    wf_emit(e, "    if (WEFT_UNLIKELY(");
    for (uint32_t d = 0; d < array->rank; d++) {
        const wf_form form = array->declared[d].form;
        wf_emit(e, "%s(unsigned long)i%u >= (unsigned long)n%u", d ? "\n        || " : "", d, d);
        if (form != WF_ALL)
            wf_emit(e, " || ((i%u < lo%u || i%u >= hi%u)", d, d, d, d);
        if (form == WF_PERIODIC)
            wf_emit(e, " && !weft_is_in_ring(i%u, lo%u, hi%u, n%u)", d, d, d, d);
        wf_emit(e, "%s", form != WF_ALL ? ")" : "");
    }
    wf_emit(e, "))\n        %s_fault(weft, writes ? %d : %d, %u", e->prefix, WF_STRAY_WRITE,
            WF_STRAY_READ, wf_array_number(e->program, array));
    for (uint32_t d = 0; d < WEFT_MAX_RANK; d++)
        wf_emit(e, d < array->rank ? ", i%u" : ", 0", d);
    wf_emit(e, ");\n    return ");
    wf_emit_accessor_call(e, array, "element", "");
    wf_emit(e, ";\n}\n");
}

/* For memcpy and its kin. If both ends are declared then so is all between them, except in a ring.
 * A huge count must not wrap round to an element that is allowed. */
static void emit_bytes_guard(wf_emitter *e, const wf_array *array)
{
    const uint32_t last = array->rank - 1;
    wf_emit_accessor_head(e, array, "guarded_bytes", ", int writes, unsigned long bytes");
    wf_emit(e,
            "    const unsigned long more = (bytes - 1) / %" PRId64 ";\n"
            "    const long first = i%u, rest = more >> 62 ? 1L << 62 : (long)more;\n"
            "    for (; bytes; i%u += %s) {\n        ",
            wf_size_of(array->element), last, last,
            array->declared[last].form == WF_PERIODIC ? "1" : "rest");
    wf_emit_accessor_call(e, array, "guarded", ", writes");
    wf_emit(e,
            ";\n        if (i%u - first == rest)\n            break;\n    }\n"
            "    i%u = first;\n    return ",
            last, last);
    wf_emit_accessor_call(e, array, "element", "");
    wf_emit(e, ";\n}\n");
}

static void find_byte_counts(void *self, const wf_expr *expr)
{
    const wf_array **const sought = (const wf_array **)self;
    for (uint32_t k = 0; expr->builtin == WF_BUILTIN_MEMORY && k < expr->count; k++) {
        const wf_expr *const element = wf_element_addressed(expr->operand[k]);
        *sought = element && element->array == *sought ? NULL : *sought;
    }
}

static bool is_copied_by_bytes(const wf_program *program, const wf_array *array)
{
    for (const wf_function *function = program->functions; function; function = function->next)
        wf_visit_stmts(&(wf_visitor){(void *)&array, find_byte_counts, NULL}, function->body);
    return !array;
}

/* Defines iD and countD for the declared box, clipped to the slice. Where a ring wraps, the box has
 * all of the ring that is in memory. */
static void emit_declared_box(wf_emitter *e, const wf_array *array, uint32_t first_subscript)
{
    for (uint32_t d = 0; d < array->rank; d++) {
        const bool is_ring = array->declared[d].form == WF_PERIODIC;
        emit_bounds(e, array, d);
        if (is_ring && e->options->crosses_boundary) {
            wf_emit(e,
                    "    const long i%u = weft->boundary[%u].lo, "
                    "count%u = weft->boundary[%u].hi - i%u;\n",
                    d, first_subscript + d, d, first_subscript + d, d);
            continue;
        }
        if (is_ring)
            wf_emit(e, "    if (lo%u < 0 || hi%u > n%u)\n        lo%u = 0, hi%u = n%u;\n", d, d, d,
                    d, d, d);
        wf_emit(e,
                "    const long i%u = lo%u < 0 ? 0 : lo%u, "
                "count%u = (hi%u < n%u ? hi%u : n%u) - i%u;\n",
                d, d, d, d, d, d, d, d, d);
        wf_emit(e, "    if (count%u <= 0)\n        return 0;\n", d);
    }
}

/* The order of the strides is not known here, so each round takes the longest that is left. */
static void emit_search_by_strides(wf_emitter *e, const wf_array *array)
{
    wf_emit(e, "    long counts[] = {");
    for (uint32_t d = 0; d < array->rank; d++)
        wf_emit(e, "count%u, ", d);
    wf_emit(e,
            "};\n    const long *const stride = weft->args->p%u.pitch;\n"
            "    for (int round = 0; round < %u; round++) {\n        int d = -1;\n"
            "        for (int k = 0; k < %u; k++)\n"
            "            d = counts[k] && (d < 0 || stride[k] > stride[d]) ? k : d;\n"
            "        const unsigned long steps = offset / stride[d], most = counts[d] - 1;\n"
            "        offset -= (steps < most ? steps : most) * stride[d];\n"
            "        counts[d] = 0;\n    }\n    return offset == 0;\n}\n",
            array->parameter, array->rank, array->rank);
}

static void emit_search_by_pitches(wf_emitter *e, const wf_array *array)
{
    for (uint32_t d = array->rank - 1; d > 0; d--) {
        if (array->is_scratch)
            wf_emit(e, "    const unsigned long pitch%u = n%u;\n", d, d);
        else
            wf_emit(e, "    const unsigned long pitch%u = weft->args->p%u.pitch[%u];\n", d,
                    array->parameter, d);
        wf_emit(e,
                "    if (offset %% pitch%u >= (unsigned long)count%u)\n        return 0;\n"
                "    offset /= pitch%u;\n",
                d, d, d);
    }
    wf_emit(e, "    return offset < (unsigned long)count0;\n}\n");
}

/* The declared box lies in one allocation, so an address gives its indices from the corner. */
static void emit_containment(wf_emitter *e, const wf_array *array, uint32_t first_subscript)
{
    const uint32_t number = wf_array_number(e->program, array);
    wf_emit(e, "WEFT_INLINE bool %s_contains_%u(%s_state *weft, unsigned long address)\n{\n",
            e->prefix, number, e->prefix);
    emit_declared_box(e, array, first_subscript);
    wf_emit(e, "    unsigned long offset = (address - (unsigned long)");
    wf_emit_accessor_call(e, array, "element", "");
    wf_emit(e, ") / %" PRId64 ";\n", wf_size_of(array->element));
    if (!array->is_scratch && (e->options->unit[number] || e->options->crosses_boundary))
        emit_search_by_strides(e, array);
    else
        emit_search_by_pitches(e, array);
}

static void emit_pointer_guard(wf_emitter *e)
{
    const wf_program *const program = e->program;
    uint32_t arrays = 0;
    for (uint32_t k = 0; k < program->expr_count; k++)
        arrays |= e->summary->sites[k].escaped_arrays;
    if (!arrays)
        return;
    for (uint32_t k = 0, s = 0; k < program->array_count; s += program->arrays[k++].rank)
        if (arrays >> k & 1)
            emit_containment(e, &program->arrays[k], s);
    wf_emit(e,
            "WEFT_INLINE void *%s_guarded_pointer(%s_state *weft, int writes, unsigned arrays, "
            "unsigned long bytes, const volatile void *address)\n"
            "{\n    const unsigned long first = (unsigned long)address, last = first + bytes - 1;\n"
            "    if (WEFT_UNLIKELY(bytes && (last < first || !(0",
            e->prefix, e->prefix);
    for (uint32_t k = 0; k < program->array_count; k++)
        if (arrays >> k & 1)
            wf_emit(e,
                    "\n        || (arrays >> %u & 1 && %s_contains_%u(weft, first) && "
                    "%s_contains_%u(weft, last))",
                    k, e->prefix, k, e->prefix, k);
    wf_emit(e,
            "))))\n        %s_fault(weft, %d, arrays, writes, 0, 0, 0, 0, 0);\n"
            "    return (void *)address;\n}\n",
            e->prefix, WF_STRAY_POINTER);
}

void wf_emit_checked_pointer(wf_emitter *e, const wf_expr *site, const wf_expr *pointer,
                             bool writes, const wf_expr *bytes)
{
    const uint32_t arrays = e->summary->sites[site->id].escaped_arrays;
    if (!arrays) {
        wf_emit_expr(e, pointer, WF_PREFIX);
        return;
    }
    wf_emit(e, "(");
    wf_emit_type(e, pointer->type);
    wf_emit(e, ")%s_guarded_pointer(weft, %d, %#xU, ", e->prefix, writes, arrays);
    if (bytes)
        wf_emit_expr(e, bytes, WF_ARGUMENT);
    else
        wf_emit(e, "%" PRId64, wf_max(wf_size_of(pointer->type->base), 1));
    wf_emit(e, ", ");
    wf_emit_expr(e, pointer, WF_ARGUMENT);
    wf_emit(e, ")");
}

void wf_emit_guards(wf_emitter *e)
{
    const wf_body_summary *const summary = e->summary;
    uint32_t guarded = 0;
    for (const wf_element_access *access = summary->accesses;
         access < summary->accesses + summary->access_count; access++)
        guarded |= (uint32_t)wf_is_guarded(e, access->site)
                   << wf_array_number(e->program, access->array);
    emit_faults(e);
    emit_index_guard(e);
    for (uint32_t k = 0; k < e->program->array_count; k++) {
        if (!(guarded >> k & 1))
            continue;
        emit_element_guard(e, &e->program->arrays[k]);
        if (is_copied_by_bytes(e->program, &e->program->arrays[k]))
            emit_bytes_guard(e, &e->program->arrays[k]);
    }
    emit_pointer_guard(e);
}
