/* C's types, with the sizes and the layout that they have on the host. */
#ifndef WF_COMPILER_TYPES_H
#define WF_COMPILER_TYPES_H

#include <weft/types.h>

#include "util/arena.h"

/* It holds every integer of up to 64 bits, signed or not, and their products. */
__extension__ typedef __int128 wf_wide;
__extension__ typedef unsigned __int128 wf_unsigned_wide;

/* The integers are in the order of their conversion rank, each signed one before its unsigned. */
typedef enum {
    WF_VOID,
    WF_BOOL,
    WF_CHAR,
    WF_SIGNED_CHAR,
    WF_UNSIGNED_CHAR,
    WF_SHORT_INT,
    WF_UNSIGNED_SHORT,
    WF_INT,
    WF_UNSIGNED,
    WF_LONG_INT,
    WF_UNSIGNED_LONG,
    WF_LONG_LONG,
    WF_UNSIGNED_LONG_LONG,
    WF_INT128,
    WF_UNSIGNED_INT128,
    WF_FLOAT,
    WF_DOUBLE,
    WF_LONG_DOUBLE, /* only of constants that are converted at once, such as DBL_MAX */
    WF_COMPLEX_FLOAT,
    WF_COMPLEX_DOUBLE,
    WF_POINTER,
    WF_ARRAY,
    WF_RECORD, /* a struct or a union */
    WF_FUNCTION,
} wf_type_kind;

/* The lengths of arrays that have none, and of those whose length is known only at run time. */
enum { WF_NO_LENGTH = -1, WF_VARIABLE_LENGTH = -2 };

typedef struct wf_type wf_type;

typedef struct wf_field {
    struct wf_field *next;
    const char *name; /* NULL for an anonymous struct or union, and for padding bits */
    const wf_type *type;
    uint32_t place;     /* counts from 0 in its record */
    uint32_t alignment; /* 0 unless the text asks for one */
    int64_t offset;     /* in bytes; of a bit-field, that of the byte with its first bit */
    bool is_bit_field, is_packed;
    int32_t first_bit, width;
} wf_field;

typedef struct wf_struct {
    struct wf_struct *next;
    const char *name; /* its tag or its first typedef, for messages; may be NULL */
    uint32_t id;
    bool is_union, is_complete, is_packed;
    bool is_used;        /* the kernel's code needs it */
    uint32_t name_count; /* of its members, with those of its anonymous members */
    uint32_t asked_alignment, alignment;
    int64_t size;
    wf_field *members;
} wf_struct;

struct wf_type {
    wf_type_kind kind;
    bool is_const, is_volatile;
    bool is_unsigned_enum; /* of C++: it is promoted to int, but its bit-fields have no sign */
    uint32_t alignment;    /* 0 unless a typedef asks for one */
    const wf_type *base;   /* what is pointed to, the element, or the result */
    int64_t length;        /* of an array; or the number of a function's parameters */
    wf_struct *record;
    const wf_type *const *parameters;
};

/* For the kinds up to WF_COMPLEX_DOUBLE. */
const wf_type *wf_basic_type(wf_type_kind kind);

static inline bool wf_is_integer(const wf_type *type)
{
    return type->kind >= WF_BOOL && type->kind <= WF_UNSIGNED_INT128;
}

static inline bool wf_is_real(const wf_type *type)
{
    return type->kind >= WF_FLOAT && type->kind <= WF_LONG_DOUBLE;
}

static inline bool wf_is_complex(const wf_type *type)
{
    return type->kind == WF_COMPLEX_FLOAT || type->kind == WF_COMPLEX_DOUBLE;
}

static inline bool wf_is_arithmetic(const wf_type *type)
{
    return type->kind >= WF_BOOL && type->kind <= WF_COMPLEX_DOUBLE;
}

static inline bool wf_is_scalar(const wf_type *type)
{
    return wf_is_arithmetic(type) || type->kind == WF_POINTER;
}

static inline bool wf_is_aggregate(const wf_type *type)
{
    return type->kind == WF_ARRAY || type->kind == WF_RECORD;
}

/* WEFT_KIND_HALF_ or WEFT_KIND_BFLOAT_ for the structs of <weft/half.h>, and so on: the kind of the
 * weft_type that the program has for this type. */
uint32_t wf_element_kind(const wf_type *type);

/* Whether an element kind is that of an integer, a float or a double. */
static inline bool wf_is_plain_number(uint32_t kind)
{
    return kind >= WEFT_KIND_SIGNED_ && kind <= WEFT_KIND_FLOAT_;
}

/* A struct may stand for a complex or a 16-bit number, as __half or a pair of doubles does. */
static inline bool wf_types_match(const weft_type *a, const weft_type *b)
{
    const bool has_struct = a->kind_ == WEFT_KIND_OTHER_ || b->kind_ == WEFT_KIND_OTHER_;
    return a->size == b->size && a->alignment == b->alignment &&
           (a->kind_ == b->kind_ ||
            (has_struct && !wf_is_plain_number(a->kind_) && !wf_is_plain_number(b->kind_)));
}

bool wf_is_signed(const wf_type *type);

/* Negative if the type is incomplete, or has a variable length. */
int64_t wf_size_of(const wf_type *type);
uint32_t wf_alignment_of(const wf_type *type);

/* Whether a typedef asks for the alignment. Generated code has no typedefs of the user's, so there
 * each declaration must ask for it. */
bool wf_is_aligned_by_typedef(const wf_type *type);

/* For integers. The greatest unsigned __int128 does not fit, and is given as the greatest signed.
 */
wf_wide wf_least_of(const wf_type *type);
wf_wide wf_greatest_of(const wf_type *type);

/* The value that C's conversion to an integer type gives. */
wf_wide wf_wrap_to(const wf_type *type, wf_wide value);

/* The integer promotions, and the usual arithmetic conversions. */
const wf_type *wf_promoted(const wf_type *type);
const wf_type *wf_common_type(const wf_type *a, const wf_type *b);

/* The type of a complex number's parts, or the type itself. */
const wf_type *wf_real_type(const wf_type *type);

/* Qualifiers do not count, at any level. */
bool wf_types_equal(const wf_type *a, const wf_type *b);

/* C's compatibility, as _Generic needs it: qualifiers count below the top level. */
bool wf_types_compatible(const wf_type *a, const wf_type *b);

/* Gives the members their offsets, and completes the record. Returns false if it is too large. */
bool wf_record_lay_out(wf_struct *record);

/* C's spelling of a basic type. */
const char *wf_basic_type_name(wf_type_kind kind);

#endif
