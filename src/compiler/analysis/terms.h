/* Terms: the values of a kernel's integers, as expressions in its indices and arguments.
 *
 * Equal terms are one object, so they are compared by address. Their arithmetic is exact. Where C
 * wraps round, the term says so with WF_TERM_WRAP. */
#ifndef WF_COMPILER_ANALYSIS_TERMS_H
#define WF_COMPILER_ANALYSIS_TERMS_H

#include "compiler/ir.h"
#include "compiler/workspace.h"

typedef enum {
    WF_TERM_CONSTANT,
    WF_TERM_INDEX,    /* `value` is the dimension of the range */
    WF_TERM_ARGUMENT, /* what lies `value` bytes into the launch's arguments */
    WF_TERM_COUNTER,  /* how often a loop has gone round */
    WF_TERM_UNKNOWN,  /* it depends on data */
    WF_TERM_OPERATION,
    WF_TERM_WRAP, /* to `type` */
    WF_TERM_SELECT,

    /* The values of pointers, structs and arrays. Only the interpreter meets these. */
    WF_TERM_PRIVATE_POINTER, /* into a variable, or inside one element of the arrays in `value` */
    WF_TERM_ESCAPED_POINTER, /* into one of the arrays whose bits are set in `value` */
    WF_TERM_FIXED_POINTER,   /* to byte `value` of operand[0], a `type` that never changes */
    WF_TERM_TABLE,           /* the constant `variable` */
    WF_TERM_PART,            /* of operand[0], from byte `value` on */
    WF_TERM_STORE,           /* operand[0], with operand[1] of `type` at byte `value` */
} wf_term_kind;

typedef struct wf_term {
    struct wf_term *next; /* in its bucket */
    wf_term_kind kind;
    wf_operator op;
    uint32_t id; /* counts from 0 */
    uint32_t depth;
    uint32_t indices; /* a bit for each index that it depends on */
    uint32_t age;     /* how many terms there were once its last counter or unknown was made */
    bool has_counter, has_unknown;
    wf_wide value;
    wf_wide least, greatest; /* of an integer, in any launch */
    const wf_type *type;
    const wf_variable *variable;
    const struct wf_term *operand[3];
} wf_term;

enum { WF_TERM_BUCKETS = 1024 };

/* A bound that is this far out stands for none. */
#define WF_UNBOUNDED ((wf_wide)1 << 100)

/* One iteration would need years for more rounds of a loop than this. */
#define WF_MOST_ROUNDS ((wf_wide)1 << 56)

static inline wf_wide wf_lesser(wf_wide a, wf_wide b)
{
    return a < b ? a : b;
}

static inline wf_wide wf_greater(wf_wide a, wf_wide b)
{
    return a > b ? a : b;
}

typedef struct {
    wf_workspace *workspace;
    uint32_t count;
    wf_term *buckets[WF_TERM_BUCKETS];
    const wf_term *small[64]; /* the constants from 0 on, once they have been made */
} wf_terms;

/* Gives the one term like this. A term that would be too deep to walk becomes an unknown. */
const wf_term *wf_term_intern(wf_terms *terms, wf_term like);
const wf_term *wf_term_constant(wf_terms *terms, wf_wide value);

/* Each call gives a new one. An unknown of a type that is no integer may have any value. */
const wf_term *wf_term_unknown(wf_terms *terms, const wf_type *type);
const wf_term *wf_term_between(wf_terms *terms, wf_wide least, wf_wide greatest);
const wf_term *wf_term_counter(wf_terms *terms);

/* These simplify what they can. WF_AND, WF_OR and WF_NOT take 0 or 1; `b` is NULL for a unary
 * operator. */
const wf_term *wf_term_operation(wf_terms *terms, wf_operator op, const wf_term *a,
                                 const wf_term *b);
const wf_term *wf_term_wrap(wf_terms *terms, const wf_type *type, const wf_term *a);
const wf_term *wf_term_select(wf_terms *terms, const wf_term *condition, const wf_term *yes,
                              const wf_term *no);

static inline bool wf_term_is(const wf_term *term, wf_wide value)
{
    return term->kind == WF_TERM_CONSTANT && term->value == value;
}

/* Whether it has one value for a whole launch, which the arguments give. */
static inline bool wf_term_is_uniform(const wf_term *term)
{
    return !term->indices && !term->has_counter && !term->has_unknown;
}

/* The bit of the one index that a term is, apart from its sign and from uniform terms; else 0. */
uint32_t wf_shifted_index(const wf_term *term);

/* Values for the leaves of terms, and the results so far. */
typedef struct {
    const void *args;
    const int64_t *at; /* may be NULL for uniform terms */
    bool (*counter)(const void *self, const wf_term *counter, wf_wide *value); /* may be NULL */
    const void *self;
    struct wf_known_value {
        uint32_t stamp;
        bool is_known;
        wf_wide value;
    } * known;      /* by term; may be NULL for a small term */
    uint32_t stamp; /* to be raised when `at` or the counters change; uniform results stay */
} wf_valuation;

/* Returns false if the result depends on an unknown, or is undefined. */
bool wf_term_evaluate(wf_valuation *valuation, const wf_term *term, wf_wide *value);

/* Reads an integer of the type, at any alignment. */
wf_wide wf_read_integer(const void *address, const wf_type *type);

#endif
