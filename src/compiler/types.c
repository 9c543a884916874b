#include "compiler/types.h"

#include <limits.h>
#include <string.h>

#define LARGEST_OBJECT (INT64_C(1) << 56)

#define BASIC(kind_, T, is_signed) [kind_] = {{.kind = kind_}, #T, sizeof(T), alignof(T), is_signed}

__extension__ static const struct {
    wf_type type;
    const char *name;
    int64_t size;
    uint32_t alignment;
    bool is_signed;
} basics[] = {
    [WF_VOID] = {{.kind = WF_VOID}, "void", 1, 1, false},
    BASIC(WF_BOOL, _Bool, false),
    BASIC(WF_CHAR, char, CHAR_MIN < 0),
    BASIC(WF_SIGNED_CHAR, signed char, true),
    BASIC(WF_UNSIGNED_CHAR, unsigned char, false),
    BASIC(WF_SHORT_INT, short, true),
    BASIC(WF_UNSIGNED_SHORT, unsigned short, false),
    BASIC(WF_INT, int, true),
    BASIC(WF_UNSIGNED, unsigned, false),
    BASIC(WF_LONG_INT, long, true),
    BASIC(WF_UNSIGNED_LONG, unsigned long, false),
    BASIC(WF_LONG_LONG, long long, true),
    BASIC(WF_UNSIGNED_LONG_LONG, unsigned long long, false),
    BASIC(WF_INT128, __int128, true),
    BASIC(WF_UNSIGNED_INT128, unsigned __int128, false),
    BASIC(WF_FLOAT, float, true),
    BASIC(WF_DOUBLE, double, true),
    BASIC(WF_LONG_DOUBLE, long double, true),
    BASIC(WF_COMPLEX_FLOAT, float _Complex, true),
    BASIC(WF_COMPLEX_DOUBLE, double _Complex, true),
};

const wf_type *wf_basic_type(wf_type_kind kind)
{
    return &basics[kind].type;
}

const char *wf_basic_type_name(wf_type_kind kind)
{
    return basics[kind].name;
}

bool wf_is_signed(const wf_type *type)
{
    return wf_is_arithmetic(type) && basics[type->kind].is_signed;
}

uint32_t wf_element_kind(const wf_type *type)
{
    const char *const name = type->record && type->record->name ? type->record->name : "";
    if (type->kind == WF_RECORD)
        return strcmp(name, "weft_half") == 0       ? WEFT_KIND_HALF_
               : strcmp(name, "weft_bfloat16") == 0 ? WEFT_KIND_BFLOAT_
                                                    : WEFT_KIND_OTHER_;
    if (wf_is_complex(type))
        return WEFT_KIND_COMPLEX_;
    if (type->kind > WF_DOUBLE || wf_size_of(type) > 8)
        return WEFT_KIND_OTHER_;
    return wf_is_real(type)     ? WEFT_KIND_FLOAT_
           : wf_is_signed(type) ? WEFT_KIND_SIGNED_
                                : WEFT_KIND_UNSIGNED_;
}

int64_t wf_size_of(const wf_type *type)
{
    switch (type->kind) {
    case WF_POINTER:
        return sizeof(void *);
    case WF_ARRAY: {
        const int64_t each = wf_size_of(type->base);
        return each < 0 || type->length < 0 || (each && type->length > LARGEST_OBJECT / each)
                   ? -1
                   : each * type->length;
    }
    case WF_RECORD:
        return type->record->is_complete ? type->record->size : -1;
    case WF_FUNCTION:
        return -1;
    default:
        return basics[type->kind].size;
    }
}

uint32_t wf_alignment_of(const wf_type *type)
{
    while (type->kind == WF_ARRAY && !type->alignment)
        type = type->base;
    if (type->alignment)
        return type->alignment;
    if (type->kind == WF_RECORD)
        return type->record->is_complete ? type->record->alignment : 1;
    return type->kind >= WF_POINTER ? alignof(void *) : basics[type->kind].alignment;
}

bool wf_is_aligned_by_typedef(const wf_type *type)
{
    return type->alignment || (type->kind == WF_ARRAY && wf_is_aligned_by_typedef(type->base));
}

wf_wide wf_greatest_of(const wf_type *type)
{
    const int64_t bits = 8 * wf_size_of(type) - wf_is_signed(type);
    return type->kind == WF_BOOL ? 1 : (wf_wide)(((wf_unsigned_wide)1 << wf_min(bits, 127)) - 1);
}

wf_wide wf_least_of(const wf_type *type)
{
    return wf_is_signed(type) ? -wf_greatest_of(type) - 1 : 0;
}

wf_wide wf_wrap_to(const wf_type *type, wf_wide value)
{
    if (type->kind == WF_BOOL)
        return value != 0;
    const int64_t unused = 128 - 8 * wf_size_of(type);
    const wf_unsigned_wide top = (wf_unsigned_wide)value << unused;
    return wf_is_signed(type) ? (wf_wide)top >> unused : (wf_wide)(top >> unused);
}

const wf_type *wf_promoted(const wf_type *type)
{
    if (!wf_is_arithmetic(type))
        return type;
    return wf_basic_type(type->kind < WF_INT ? WF_INT : type->kind);
}

const wf_type *wf_real_type(const wf_type *type)
{
    if (!wf_is_complex(type))
        return type;
    return wf_basic_type(type->kind == WF_COMPLEX_FLOAT ? WF_FLOAT : WF_DOUBLE);
}

const wf_type *wf_common_type(const wf_type *a, const wf_type *b)
{
    const wf_type *const one = wf_promoted(wf_real_type(a));
    const wf_type *const other = wf_promoted(wf_real_type(b));
    const wf_type *const higher = one->kind > other->kind ? one : other;
    const wf_type *const lower = higher == one ? other : one;
    if (wf_is_complex(a) || wf_is_complex(b))
        return wf_basic_type(higher->kind == WF_FLOAT ? WF_COMPLEX_FLOAT : WF_COMPLEX_DOUBLE);
    /* A signed type that cannot hold the other's values gives way to its unsigned twin. */
    if (wf_is_integer(higher) && wf_is_signed(higher) && !wf_is_signed(lower) &&
        wf_size_of(higher) == wf_size_of(lower))
        return wf_basic_type(higher->kind + 1);
    return higher;
}

static bool same_types(const wf_type *a, const wf_type *b, bool qualifiers_count)
{
    if (a->kind != b->kind || a->record != b->record)
        return false;
    if (a->kind == WF_ARRAY && a->length >= 0 && b->length >= 0 && a->length != b->length)
        return false;
    if (!a->base)
        return true;
    if (qualifiers_count &&
        (a->base->is_const != b->base->is_const || a->base->is_volatile != b->base->is_volatile))
        return false;
    return same_types(a->base, b->base, qualifiers_count);
}

bool wf_types_equal(const wf_type *a, const wf_type *b)
{
    return same_types(a, b, false);
}

bool wf_types_compatible(const wf_type *a, const wf_type *b)
{
    return same_types(a, b, true);
}

static int64_t round_up(int64_t value, int64_t multiple)
{
    return wf_divide_up(value, multiple) * multiple;
}

/* The rules are those of the System V ABI. Returns the bit at which the member ends. */
static int64_t place_member(wf_struct *record, wf_field *member, int64_t bit)
{
    const bool is_packed = record->is_packed || member->is_packed;
    const int64_t unit = 8 * wf_max(wf_size_of(member->type), 1);
    const uint32_t natural = wf_alignment_of(member->type);
    const int64_t alignment = wf_max(member->alignment, is_packed ? 1 : natural);
    if (!member->is_bit_field || member->alignment)
        bit = round_up(bit, 8 * (member->is_bit_field ? member->alignment : alignment));
    if (member->is_bit_field &&
        (!member->width || (!is_packed && bit / unit != (bit + member->width - 1) / unit)))
        bit = round_up(bit, 8 * (int64_t)natural);
    member->offset = bit / 8;
    member->first_bit = (int32_t)(bit % 8);
    if (member->name || !member->is_bit_field)
        record->alignment = (uint32_t)wf_max(record->alignment, alignment);
    return bit + (member->is_bit_field ? member->width : unit);
}

bool wf_record_lay_out(wf_struct *record)
{
    int64_t end = 0;
    record->alignment = (uint32_t)wf_max(record->asked_alignment, 1);
    for (wf_field *member = record->members; member; member = member->next) {
        end = wf_max(end, place_member(record, member, record->is_union ? 0 : end));
        if (end / 8 > LARGEST_OBJECT)
            return false;
    }
    record->size = round_up(wf_divide_up(end, 8), record->alignment);
    record->is_complete = true;
    return true;
}
