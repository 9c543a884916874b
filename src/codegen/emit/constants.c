/* Numbers, strings, and the initializers of constants. */
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "codegen/emit/emitter.h"
#include "compiler/fold.h"

static void emit_integer(wf_emitter *e, const wf_type *type, wf_wide value)
{
    static const char *const suffixes[] = {"", "U", "L", "UL", "LL", "ULL"};
    const bool has_suffix = type->kind >= WF_INT && type->kind <= WF_UNSIGNED_LONG_LONG;
    if (has_suffix && value >= 0) {
        wf_emit(e, "%" PRIu64 "%s", (uint64_t)value, suffixes[type->kind - WF_INT]);
    } else if (has_suffix && value > wf_least_of(type)) {
        wf_emit(e, "(%" PRId64 "%s)", (int64_t)value, suffixes[type->kind - WF_INT]);
    } else {
        wf_emit(e, "((");
        wf_emit_type(e, wf_basic_type(type->kind));
        if (wf_size_of(type) > 8)
            wf_emit(e, ")((unsigned __int128)%" PRIu64 "UL << 64 | %" PRIu64 "UL))",
                    (uint64_t)(value >> 64), (uint64_t)value);
        else
            wf_emit(e, ")%" PRIu64 "UL)", (uint64_t)value);
    }
}

/* printf writes the decimal point of the program's locale, which is replaced. */
static void emit_real(wf_emitter *e, bool is_float, double value)
{
    wf_emit(e, "%s", signbit(value) ? "(-" : "");
    if (isnan(value) || isinf(value)) {
        wf_emit(e, isnan(value) ? "__builtin_nan%s(\"\")" : "__builtin_inf%s()",
                is_float ? "f" : "");
    } else {
        char text[64];
        (void)snprintf(text, sizeof text, "%.*g", is_float ? 6 : 15, fabs(value));
        if (islessgreater(is_float ? (double)strtof(text, NULL) : strtod(text, NULL), fabs(value)))
            (void)snprintf(text, sizeof text, "%.*g", is_float ? 9 : 17, fabs(value));
        const size_t whole = strspn(text, "0123456789");
        const char *const rest = text + whole + strcspn(text + whole, "0123456789e");
        wf_emit(e, "%.*s.%s%s%s", (int)whole, text, *rest && *rest != 'e' ? "" : "0", rest,
                is_float ? "f" : "");
    }
    wf_emit(e, "%s", signbit(value) ? ")" : "");
}

void wf_emit_number(wf_emitter *e, const wf_expr *number)
{
    const bool is_float = wf_real_type(number->type)->kind == WF_FLOAT;
    if (number->kind == WF_EXPR_INTEGER) {
        emit_integer(e, number->type, number->integer);
    } else if (wf_is_complex(number->type)) {
        wf_emit(e, "WEFT_COMPLEX(%s, 0, ", is_float ? "float" : "double");
        emit_real(e, is_float, (double)number->real);
        wf_emit(e, ")");
    } else {
        emit_real(e, is_float, (double)number->real);
    }
}

/* A GPU's printf lacks the lengths z, t and j, which are all those of a long. */
void wf_emit_string(wf_emitter *e, const wf_expr *string, bool is_format)
{
    bool is_in_conversion = false;
    wf_emit(e, "\"");
    for (int64_t k = 0; k + 1 < string->type->length; k++) {
        const unsigned char letter = (unsigned char)string->text[k];
        if (is_in_conversion && letter && strchr("ztj", letter))
            wf_emit(e, "l");
        else if (letter < ' ' || letter > '~' || strchr("\"\\?", letter))
            wf_emit(e, "\\%03o", letter);
        else
            wf_emit(e, "%c", letter);
        is_in_conversion = is_in_conversion ? letter && strchr("0123456789.*#+- hl", letter)
                                            : is_format && letter == '%';
    }
    wf_emit(e, "\"");
}

/* The leaves of one constant that are not yet written, in the order of their places. */
typedef struct {
    const wf_leaf *next, *end;
} leaves;

static uint8_t byte_of(const wf_leaf *leaf, int64_t offset)
{
    uint8_t bytes[sizeof(wf_wide) + 1] = {0};
    const wf_expr *const value = leaf->value;
    const uint32_t parts = wf_is_complex(value->type) ? 2 : 1;
    for (uint32_t k = 0; k < parts && !wf_is_integer(value->type); k++) {
        const double real = (double)(parts > 1 ? value->operand[k] : value)->real;
        const float narrow = (float)real;
        const size_t size = (size_t)wf_size_of(value->type) / parts;
        memcpy(bytes + k * size, size == sizeof real ? (const void *)&real : &narrow, size);
    }
    wf_unsigned_wide bits = (wf_unsigned_wide)value->integer;
    if (leaf->bit_field)
        bits = (bits & (((wf_unsigned_wide)1 << wf_min(leaf->bit_field->width, 64)) - 1))
               << leaf->bit_field->first_bit;
    if (wf_is_integer(value->type))
        memcpy(bytes, &bits, leaf->bit_field ? sizeof bits : (size_t)wf_size_of(value->type));
    return offset >= leaf->offset && offset - leaf->offset < (int64_t)sizeof bytes
               ? bytes[offset - leaf->offset]
               : 0;
}

static void emit_union(wf_emitter *e, leaves *left, int64_t offset, int64_t end)
{
    wf_emit(e, "{{");
    for (; offset < end && left->next < left->end && left->next->offset < end; offset++) {
        uint8_t byte = 0;
        for (const wf_leaf *leaf = left->next; leaf < left->end && leaf->offset <= offset; leaf++)
            byte |= byte_of(leaf, offset);
        wf_emit(e, "%u, ", byte);
        while (left->next < left->end && left->next->offset + (int64_t)sizeof(wf_wide) < offset)
            left->next++;
    }
    while (left->next < left->end && left->next->offset < end)
        left->next++;
    wf_emit(e, "}}");
}

static void emit_initializer(wf_emitter *e, leaves *left, const wf_type *type, int64_t offset,
                             const wf_field *bit_field)
{
    const int64_t end = offset + wf_size_of(type);
    const bool has_more = left->next < left->end && left->next->offset < end;
    if (!wf_is_aggregate(type)) {
        if (has_more && left->next->offset == offset && left->next->bit_field == bit_field)
            wf_emit_expr(e, left->next++->value, WF_ARGUMENT);
        else
            wf_emit(e, "%s", wf_is_complex(type) && e->options->is_for_gpu ? "{}" : "0");
        return;
    }
    if (has_more && type->record && type->record->is_union) {
        emit_union(e, left, offset, end);
        return;
    }
    wf_emit(e, "{%s", has_more || e->options->is_for_gpu ? "" : "0");
    const wf_field *member = type->record ? type->record->members : NULL;
    for (int64_t k = 0;
         left->next < left->end && left->next->offset < end && (member || k < type->length); k++) {
        if (!member)
            emit_initializer(e, left, type->base, offset + k * wf_size_of(type->base), NULL);
        else if (member->name || !member->is_bit_field)
            emit_initializer(e, left, member->type, offset + member->offset,
                             member->is_bit_field ? member : NULL);
        wf_emit(e, "%s",
                member && !member->name && member->is_bit_field ? ""
                : k % 8 == 7                                    ? ",\n"
                                                                : ", ");
        member = member ? member->next : NULL;
    }
    wf_emit(e, "}");
}

void wf_emit_constants(wf_emitter *e)
{
    e->is_static = true;
    for (const wf_variable *constant = e->program->constants; constant; constant = constant->next) {
        if (!wf_needs_storage(constant))
            continue;
        wf_emit(e, "typedef ");
        wf_emit_type_start(e, constant->type);
        wf_emit(e, "%s_table_%u", e->prefix, constant->id);
        wf_emit_type_end(e, constant->type);
        wf_emit(e, ";\nstatic const %s_table_%u ", e->prefix, constant->id);
        wf_emit_variable_name(e, constant);
        const uint32_t alignment = wf_declared_alignment(constant->type, constant->alignment);
        if (alignment)
            wf_emit(e, " __attribute__((aligned(%u)))", alignment);
        wf_emit(e, " = ");
        emit_initializer(e, &(leaves){constant->leaves, constant->leaves + constant->leaf_count},
                         constant->type, 0, NULL);
        wf_emit(e, ";\n");
    }
    e->is_static = false;
}
