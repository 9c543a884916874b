/* Types, constants and tables. The members of a struct are called m0, m1 and so on. */
#include <inttypes.h>
#include <math.h>
#include <stdio.h>

#include "compiler/derive/print.h"
#include "util/error.h"

static const char *record_name(const wf_declarations *declarations, uint32_t number)
{
    enum { ROOM = 32 };
    char *const name = WF_NEW(declarations->workspace, char, ROOM);
    (void)snprintf(name, ROOM, "weft_record_%u", number);
    return name;
}

static void print_attributes(wf_text *out, bool is_packed, uint32_t alignment)
{
    if (is_packed)
        wf_text_add(out, " __attribute__((packed))");
    if (alignment)
        wf_text_format(out, " __attribute__((aligned(%u)))", alignment);
}

static void print_member(wf_declarations *declarations, const wf_struct *record,
                         const wf_field *member)
{
    char name[16] = "";
    if (member->name || !member->is_bit_field)
        (void)snprintf(name, sizeof name, "m%u", member->place);
    wf_print_declarator(declarations, &declarations->text, member->type, name);
    if (member->is_bit_field)
        wf_text_format(&declarations->text, " : %d", member->width);
    /* A typedef may ask for more or for less than the natural alignment. */
    const bool by_typedef = wf_is_aligned_by_typedef(member->type);
    print_attributes(&declarations->text, member->is_packed || by_typedef,
                     by_typedef && !member->is_packed && !record->is_packed
                         ? (uint32_t)wf_max(member->alignment, wf_alignment_of(member->type))
                         : member->alignment);
    wf_text_add(&declarations->text, "; ");
}

static const char *declare_record(wf_declarations *declarations, const wf_struct *record)
{
    for (uint32_t k = 0; k < declarations->record_count; k++)
        if (declarations->records[k] == record)
            return record_name(declarations, k);
    for (const wf_field *member = record->members; member; member = member->next)
        (void)wf_type_text(declarations, member->type);
    declarations->records = (const wf_struct **)wf_workspace_grow(
        declarations->workspace, (void *)declarations->records, declarations->record_count,
        sizeof(wf_struct *));
    declarations->records[declarations->record_count] = record;
    const char *const name = record_name(declarations, declarations->record_count++);
    wf_text_format(&declarations->text, "typedef %s", record->is_union ? "union" : "struct");
    print_attributes(&declarations->text, record->is_packed, record->asked_alignment);
    wf_text_add(&declarations->text, " { ");
    for (const wf_field *member = record->members; member; member = member->next)
        print_member(declarations, record, member);
    wf_text_format(&declarations->text, "} %s;\n", name);
    return name;
}

const char *wf_type_text(wf_declarations *declarations, const wf_type *type)
{
    while (type->kind == WF_ARRAY)
        type = type->base;
    if (wf_is_complex(type))
        return type->kind == WF_COMPLEX_FLOAT ? "weft_float_pair_" : "weft_double_pair_";
    if (type->kind == WF_POINTER)
        return "unsigned long";
    return type->record ? declare_record(declarations, type->record)
                        : wf_basic_type_name(type->kind);
}

void wf_print_declarator(wf_declarations *declarations, wf_text *out, const wf_type *type,
                         const char *name)
{
    wf_text_format(out, "%s %s", wf_type_text(declarations, type), name);
    for (; type->kind == WF_ARRAY; type = type->base)
        wf_text_format(out, "[%" PRId64 "]", type->length);
}

/* A whole number of bits needs no decimal point, which would depend on the locale. */
static void print_real(wf_text *out, const char *suffix, double real)
{
    enum { BITS = 53, LARGEST_WHOLE = 1000000 };
    int exponent = 0;
    const double size = fabs(real);
    const double fraction = isfinite(real) ? frexp(size, &exponent) : 0;
    wf_text_add(out, signbit(real) ? "(-" : "");
    if (!isfinite(real))
        wf_text_format(out, isnan(real) ? "__builtin_nan%s(\"\")" : "__builtin_inf%s()", suffix);
    else if (size < LARGEST_WHOLE && !isgreater(size, floor(size)))
        wf_text_format(out, "%d.0%s", (int)size, suffix);
    else
        wf_text_format(out, "0x%" PRIx64 "p%d%s", (uint64_t)ldexp(fraction, BITS), exponent - BITS,
                       suffix);
    wf_text_add(out, signbit(real) ? ")" : "");
}

void wf_print_constant(wf_declarations *declarations, wf_text *out, wf_atom constant)
{
    const wf_type *const type = constant.type;
    const char *const name = wf_type_text(declarations, type);
    const wf_wide integer = constant.integer;
    if (wf_is_real(type))
        print_real(out, type->kind == WF_FLOAT ? "f" : "", constant.real);
    else if (type->kind == WF_RECORD || wf_is_complex(type))
        wf_text_format(out, "((%s){0})", name);
    else if ((type->kind == WF_INT || type->kind == WF_LONG_INT) && integer > INT32_MIN &&
             integer <= INT32_MAX)
        wf_text_format(out, integer < 0 ? "(%d%s)" : "%d%s", (int)integer,
                       type->kind == WF_INT ? "" : "L");
    else if (wf_size_of(type) <= 8)
        wf_text_format(out, "((%s)%" PRIu64 "UL)", name, (uint64_t)integer);
    else
        wf_text_format(out, "((%s)((unsigned __int128)%" PRIu64 "UL << 64 | %" PRIu64 "UL))", name,
                       (uint64_t)(integer >> 64), (uint64_t)integer);
}

typedef struct {
    wf_declarations *declarations;
    const wf_leaf *next, *end;
} table_printer;

static void print_number(const table_printer *p, const wf_expr *number)
{
    wf_print_constant(p->declarations, &p->declarations->text,
                      (wf_atom){NULL, number->type, number->integer, (double)number->real});
    wf_text_add(&p->declarations->text, ", ");
}

/* Every number is printed, so the table needs no inner braces. */
static bool print_entries(table_printer *p, const wf_type *type, int64_t offset)
{
    bool is_plain = type->kind != WF_POINTER && !(type->record && type->record->is_union);
    for (int64_t k = 0; type->kind == WF_ARRAY && k < type->length && is_plain; k++)
        is_plain = print_entries(p, type->base, offset + k * wf_size_of(type->base));
    for (const wf_field *member = type->record ? type->record->members : NULL; member && is_plain;
         member = member->next)
        is_plain = !member->is_bit_field && print_entries(p, member->type, offset + member->offset);
    if (!wf_is_arithmetic(type))
        return is_plain;
    const wf_expr *const value =
        p->next < p->end && p->next->offset == offset ? p->next++->value : NULL;
    for (uint32_t k = 0; k <= wf_is_complex(type); k++) {
        if (value)
            print_number(p, wf_is_complex(type) ? value->operand[k] : value);
        else
            wf_text_add(&p->declarations->text, "0, ");
    }
    return true;
}

bool wf_declare_table(wf_declarations *declarations, const wf_variable *table, const char *name)
{
    (void)wf_type_text(declarations, table->type);
    wf_text_add(&declarations->text, "static const ");
    wf_print_declarator(declarations, &declarations->text, table->type, name);
    wf_text_add(&declarations->text, " = {");
    table_printer p = {declarations, table->leaves,
                       table->leaves ? table->leaves + table->leaf_count : NULL};
    const bool is_plain = print_entries(&p, table->type, 0);
    wf_text_add(&declarations->text, "};\n");
    return is_plain;
}

typedef struct {
    wf_declarations declarations;
    const wf_type *type;
    const char *name;
} type_job;

static void declare_type(void *self)
{
    type_job *const job = self;
    wf_text_add(&job->declarations.text, wf_pair_declarations);
    (void)wf_type_text(&job->declarations, job->type);
    /* An array is wrapped in a struct, so that it can be assigned. */
    const bool is_array = job->type->kind == WF_ARRAY;
    wf_text_add(&job->declarations.text, is_array ? "typedef struct { " : "typedef ");
    wf_print_declarator(&job->declarations, &job->declarations.text, job->type,
                        is_array ? "m0" : job->name);
    wf_text_format(&job->declarations.text, is_array ? "; } %s;\n" : ";\n%.0s", job->name);
}

const char wf_pair_declarations[] = "typedef struct { float m0, m1; } weft_float_pair_;\n"
                                    "typedef struct { double m0, m1; } weft_double_pair_;\n";

weft_status wf_declare_type(wf_text *common, const wf_type *type, const char *name)
{
    wf_arena arena = {0};
    wf_workspace workspace = {.arena = &arena};
    type_job job = {{.workspace = &workspace, .text = *common}, type, name};
    const weft_status status = wf_workspace_run(&workspace, declare_type, &job);
    *common = job.declarations.text;
    wf_arena_free(&arena);
    return status == WEFT_OK && common->failed ? wf_no_memory() : status;
}
