/* Types and names. `const` is left out: the host's compiler has checked it, and C++ would ask more.
 */
#include <inttypes.h>
#include <string.h>

#include "codegen/emit/emitter.h"

static const char *basic_name(const wf_type *type)
{
    switch (type->kind) {
    case WF_BOOL:
        return "bool";
    case WF_CHAR: /* a GPU's own char may have another sign than the host's */
        return wf_is_signed(type) ? "signed char" : "unsigned char";
    case WF_COMPLEX_FLOAT:
        return "weft_complex_float";
    case WF_COMPLEX_DOUBLE:
        return "weft_complex_double";
    default:
        return wf_basic_type_name(type->kind);
    }
}

static void emit_tag(wf_emitter *e, const wf_struct *record)
{
    wf_emit(e, " %s_record_", e->prefix);
    wf_emit_name(e, record->name, record->id);
}

static void emit_record_name(wf_emitter *e, const wf_struct *record)
{
    wf_emit(e, "%s", record->is_union ? "union" : "struct");
    emit_tag(e, record);
}

static bool needs_parentheses(const wf_type *pointer)
{
    const wf_type *const target = pointer->base;
    return target && (target->kind == WF_ARRAY || target->kind == WF_FUNCTION);
}

void wf_emit_type_start(wf_emitter *e, const wf_type *type)
{
    if (type->base)
        wf_emit_type_start(e, type->base);
    if (type->kind == WF_POINTER)
        wf_emit(e, "%s*", needs_parentheses(type) ? "(" : "");
    if (type->is_volatile && !wf_is_complex(type) && wf_is_scalar(type))
        wf_emit(e, "volatile ");
    if (type->base)
        return;
    if (type->record && type->record->is_complete)
        emit_record_name(e, type->record);
    else
        wf_emit(e, "%s", type->record ? "void" : basic_name(type));
    wf_emit(e, " ");
}

void wf_emit_type_end(wf_emitter *e, const wf_type *type)
{
    if (type->kind == WF_POINTER && needs_parentheses(type))
        wf_emit(e, ")");
    if (type->kind == WF_ARRAY)
        wf_emit(e, "[%" PRId64 "]", type->length);
    if (type->kind == WF_FUNCTION) {
        wf_emit(e, "(struct %s_state *", e->prefix);
        for (int64_t k = 0; k < type->length; k++) {
            wf_emit(e, ", ");
            wf_emit_type(e, type->parameters[k]);
        }
        wf_emit(e, ")");
    }
    if (type->base)
        wf_emit_type_end(e, type->base);
}

void wf_emit_type(wf_emitter *e, const wf_type *type)
{
    wf_emit_type_start(e, type);
    if (!e->out->failed && e->out->data[e->out->length - 1] == ' ')
        e->out->data[--e->out->length] = '\0';
    wf_emit_type_end(e, type);
}

void wf_emit_cast(wf_emitter *e, const wf_type *type)
{
    wf_emit(e, "(");
    wf_emit_type(e, type);
    wf_emit(e, ")");
}

void wf_emit_name(wf_emitter *e, const char *name, uint32_t number)
{
    static const char plain[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_";
    const bool is_plain = name && name[0] != '_' && !name[strspn(name, plain)];
    wf_emit(e, "%s_%u", is_plain ? name : "unnamed", number);
}

void wf_emit_variable_name(wf_emitter *e, const wf_variable *variable)
{
    if (variable->storage == WF_CONSTANT_STORAGE)
        wf_emit(e, "%s_constant_", e->prefix);
    wf_emit_name(e, variable->name, variable->id);
}

void wf_emit_function_name(wf_emitter *e, const wf_function *function)
{
    wf_emit(e, "%s_", e->prefix);
    if (function == e->program->body) {
        wf_emit(e, "run");
        return;
    }
    wf_emit(e, "helper_");
    wf_emit_name(e, function->name, function->id);
}

uint32_t wf_declared_alignment(const wf_type *type, uint32_t asked)
{
    return wf_is_aligned_by_typedef(type) ? (uint32_t)wf_max(asked, wf_alignment_of(type)) : asked;
}

static void emit_attributes(wf_emitter *e, bool is_packed, uint32_t alignment)
{
    if (is_packed)
        wf_emit(e, " __attribute__((packed))");
    if (alignment)
        wf_emit(e, " __attribute__((aligned(%u)))", alignment);
}

void wf_emit_declaration(wf_emitter *e, const wf_variable *variable)
{
    wf_emit_type_start(e, variable->type);
    wf_emit_variable_name(e, variable);
    wf_emit_type_end(e, variable->type);
    emit_attributes(e, false, wf_declared_alignment(variable->type, variable->alignment));
}

/* A constant union is initialized through its bytes, since C++ can initialize only the first
 * member. NVRTC ignores attributes after the closing brace. */
static void emit_record(wf_emitter *e, const wf_struct *record)
{
    wf_emit(e, "%s", record->is_union ? "union" : "struct");
    emit_attributes(e, record->is_packed, record->asked_alignment);
    emit_tag(e, record);
    wf_emit(e, " {\n");
    if (record->is_union)
        wf_emit(e, "    unsigned char bytes[%" PRId64 "];\n", record->size);
    for (const wf_field *member = record->members; member; member = member->next) {
        wf_emit(e, "    ");
        wf_emit_type_start(e, member->type);
        if (member->name || !member->is_bit_field)
            wf_emit_name(e, member->name, member->place);
        wf_emit_type_end(e, member->type);
        if (member->is_bit_field)
            wf_emit(e, " : %d", member->width);
        /* A typedef may also ask for less than the natural alignment. */
        const bool is_packed = member->is_packed || record->is_packed;
        emit_attributes(e, member->is_packed || wf_is_aligned_by_typedef(member->type),
                        is_packed ? member->alignment
                                  : wf_declared_alignment(member->type, member->alignment));
        wf_emit(e, ";\n");
    }
    wf_emit(e, "};\nWEFT_ASSERT(sizeof(");
    emit_record_name(e, record);
    wf_emit(e, ") == %" PRId64 " && __alignof__(", record->size);
    emit_record_name(e, record);
    wf_emit(e, ") == %u);\n", record->alignment);
}

void wf_emit_records(wf_emitter *e)
{
    for (const wf_struct *record = e->program->records; record; record = record->next) {
        if (!record->is_used)
            continue;
        emit_record_name(e, record);
        wf_emit(e, ";\n");
    }
    for (const wf_struct *record = e->program->records; record; record = record->next)
        if (record->is_used)
            emit_record(e, record);
}
