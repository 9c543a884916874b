/* The specifiers of structs, unions and enums. */
#include <limits.h>

#include "compiler/compiler.h"
#include "compiler/parse/parser.h"

const wf_field *wf_find_member(const wf_struct *record, const char *name)
{
    for (const wf_field *member = record->members; member; member = member->next)
        if (member->name ? member->name == name
                         : !member->is_bit_field && wf_find_member(member->type->record, name))
            return member;
    return NULL;
}

/* member: declarator [ : width ] attributes */
static wf_field *parse_member(wf_parser *p, wf_specifiers specifiers)
{
    const wf_declarator declarator = wf_parse_declarator(p, &specifiers);
    wf_field *const member = WF_NEW(p->workspace, wf_field, 1);
    member->name = declarator.name ? declarator.name->name->text : NULL;
    member->type = declarator.type;
    member->is_bit_field = wf_accept(p, ":");
    if (member->is_bit_field) {
        const wf_wide width = wf_parse_constant(p);
        if (!wf_is_integer(member->type) || width < 0 || width > 8 * wf_size_of(member->type))
            wf_syntax_error(p, "a bit-field that fits its type");
        member->width = (int32_t)width;
        if (member->type->is_unsigned_enum)
            member->type = wf_basic_type(WF_UNSIGNED);
        wf_parse_attributes(p, &specifiers);
    }
    wf_need_size(p, member->type, member->name);
    member->alignment = specifiers.alignment;
    member->is_packed = specifiers.is_packed;
    return member;
}

/* { { specifiers member, ... ; } } */
static void parse_members(wf_parser *p, wf_struct *record)
{
    wf_field **last = &record->members;
    uint32_t count = 0;
    while (!wf_accept(p, "}")) {
        if (wf_accept_keyword(p, WF_KEY_STATIC_ASSERT))
            wf_skip_balanced(p);
        if (wf_accept(p, ";"))
            continue;
        const wf_specifiers specifiers = wf_parse_specifiers(p);
        do {
            wf_field *const member = parse_member(p, specifiers);
            const bool is_anonymous =
                member->type->kind == WF_RECORD && !member->type->record->name;
            if (!member->name && !member->is_bit_field && !is_anonymous)
                continue; /* it only declares a tag */
            record->name_count +=
                1 + (member->name || member->is_bit_field ? 0 : member->type->record->name_count);
            if (record->name_count > WF_MAX_MEMBERS)
                wf_refuse_text(p, "a struct has too many members: the limit is %d", WF_MAX_MEMBERS);
            member->place = count++;
            *last = member;
            last = &member->next;
        } while (wf_accept(p, ","));
        wf_expect(p, ";");
    }
}

/* Spells the pragma `pack` as attributes. Returns the alignment that the record must ask for, since
 * a packed bit-field gives it none. */
static uint32_t pack_members(wf_struct *record, uint32_t packing)
{
    int64_t widest = 0;
    for (wf_field *member = record->members; member; member = member->next) {
        const int64_t own = member->is_packed ? 1 : wf_alignment_of(member->type);
        const int64_t alignment = wf_min(wf_max(own, member->alignment), packing);
        member->is_packed = true;
        member->alignment = member->is_bit_field ? 0 : (uint32_t)alignment;
        widest = wf_max(widest, member->name ? alignment : 0);
    }
    return (uint32_t)widest;
}

static const wf_type *new_record(wf_parser *p, wf_name *tag, bool is_union)
{
    wf_type *const type = WF_NEW(p->workspace, wf_type, 1);
    *type = (wf_type){.kind = WF_RECORD, .record = WF_NEW(p->workspace, wf_struct, 1)};
    *type->record = (wf_struct){.id = p->record_count++, .is_union = is_union};
    if (tag) {
        wf_declare(p, &tag->tag, WF_SYMBOL_TYPE)->type = type;
        wf_name_record(p, tag, type, true);
    }
    return type;
}

const wf_type *wf_unknown_type(wf_parser *p, const char *name)
{
    const wf_type *const type = new_record(p, NULL, false);
    type->record->name = name;
    return type;
}

/* attributes [ tag ] [ { members } attributes ] */
const wf_type *wf_parse_record(wf_parser *p, bool is_union)
{
    wf_specifiers attributes = {0};
    wf_parse_attributes(p, &attributes);
    while (wf_accept_keyword(p, WF_KEY_ALIGNAS))
        wf_parse_alignas(p, &attributes);
    wf_name *const tag = wf_is_identifier(p->at) ? p->at++->name : NULL;
    const wf_symbol *known = tag ? wf_look_up(p, tag->tag) : NULL;
    known = known && known->type->kind == WF_RECORD ? known : NULL;
    if (!wf_accept(p, "{")) {
        if (!tag)
            wf_syntax_error(p, "a tag");
        return known ? known->type : new_record(p, tag, is_union);
    }
    const bool completes = known && known->scope_depth == p->scope_depth &&
                           !known->type->record->is_complete && !known->type->record->members;
    const wf_type *const type = completes ? known->type : new_record(p, tag, is_union);
    wf_struct *const record = type->record;
    wf_struct draft = {0};
    const uint32_t packing = p->at->packing;
    parse_members(p, &draft);
    wf_parse_attributes(p, &attributes);
    if (packing && !attributes.is_packed)
        attributes.alignment =
            (uint32_t)wf_max(attributes.alignment, pack_members(&draft, packing));
    if (record->is_complete)
        wf_syntax_error(p, "one definition of the struct");
    record->members = draft.members;
    record->name_count = draft.name_count;
    record->is_packed = attributes.is_packed;
    record->asked_alignment = attributes.alignment;
    if (!wf_record_lay_out(record) || !record->size) {
        record->is_complete = false;
        wf_refuse_text(p, "a struct is empty, or larger than 2^56 bytes");
    }
    *p->last_record = record;
    p->last_record = &record->next;
    return type;
}

static wf_type_kind smallest_kind(wf_type_kind first, wf_wide least, wf_wide greatest)
{
    wf_type_kind kind = first + (least >= 0);
    while (kind < WF_LONG_INT && (least < wf_least_of(wf_basic_type(kind)) ||
                                  greatest > wf_greatest_of(wf_basic_type(kind))))
        kind += 2;
    return kind;
}

/* enumerators: name [ = constant ], ... Gives the least and the greatest value. `type` is NULL
 * unless the text names one. */
static void parse_enumerators(wf_parser *p, const wf_type *type, wf_wide *least, wf_wide *greatest)
{
    wf_specifiers ignored = {0};
    for (wf_wide value = 0; !wf_accept(p, "}"); value++) {
        wf_name *const name = wf_expect_name(p);
        wf_parse_attributes(p, &ignored);
        value = wf_accept(p, "=") ? wf_parse_constant(p) : value;
        if (value < INT64_MIN || value > UINT64_MAX)
            wf_refuse_text(p, "the constant '%s' needs more than 64 bits", name->text);
        const bool fits = value >= INT_MIN && value <= INT_MAX;
        wf_expr *const constant = wf_integer(p,
                                             type   ? type->kind
                                             : fits ? WF_INT
                                                    : smallest_kind(WF_INT, value, value),
                                             value);
        wf_declare(p, &name->symbol, WF_SYMBOL_ALIAS)->expr = constant;
        *least = value < *least ? value : *least;
        *greatest = value > *greatest ? value : *greatest;
        if (!wf_token_is(p->at, "}"))
            wf_expect(p, ",");
    }
}

/* As in gcc and clang, an enum without negative constants is unsigned. C++ promotes it to int. */
static const wf_type *type_of_enum(const wf_parser *p, bool is_packed, wf_wide least,
                                   wf_wide greatest)
{
    static const wf_type promoted = {.kind = WF_INT, .is_unsigned_enum = true};
    if (p->lexer.is_cxx && least >= 0 && greatest <= INT_MAX && !is_packed)
        return &promoted;
    return wf_basic_type(smallest_kind(is_packed ? WF_SIGNED_CHAR : WF_INT, least, greatest));
}

/* attributes [ tag ] [ [ : type ] { enumerators } attributes ] */
const wf_type *wf_parse_enum(wf_parser *p)
{
    wf_specifiers attributes = {0};
    wf_parse_attributes(p, &attributes);
    wf_name *const tag = wf_is_identifier(p->at) ? p->at++->name : NULL;
    const wf_type *type = NULL;
    if (wf_token_is(p->at, ":") && wf_starts_type(p, p->at + 1)) {
        p->at++;
        type = wf_parse_specifiers(p).type;
        if (!type || !wf_is_integer(type))
            wf_syntax_error(p, "an integer type before this");
    }
    if (!wf_accept(p, "{")) {
        const wf_symbol *const known = tag ? wf_look_up(p, tag->tag) : NULL;
        if (!known)
            wf_refuse_text(p, "'enum %s' is not declared in WEFT_COMMON", tag ? tag->text : "");
        return known->type;
    }
    wf_wide least = 0;
    wf_wide greatest = 0;
    parse_enumerators(p, type, &least, &greatest);
    wf_parse_attributes(p, &attributes);
    type = type ? type : type_of_enum(p, attributes.is_packed, least, greatest);
    if (tag)
        wf_declare(p, &tag->tag, WF_SYMBOL_TYPE)->type = type;
    return type;
}
