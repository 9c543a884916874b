/* What one iteration of a kernel may read and write, found once from its tree.
 *
 * The body is interpreted with terms in place of numbers. Calls are followed, short loops are
 * unrolled, and a longer loop is run once for an arbitrary round. Whatever cannot be followed
 * becomes an unknown. So the summary has every access that can happen, and one whose terms evaluate
 * without an unknown does happen. proof.h holds a summary against one launch. */
#ifndef WF_COMPILER_ANALYSIS_SUMMARY_H
#define WF_COMPILER_ANALYSIS_SUMMARY_H

#include "compiler/analysis/terms.h"

enum { WF_MAX_TEAM_LOOPS = 2 };

typedef struct {
    const wf_expr *site; /* a WF_EXPR_ELEMENT */
    const wf_array *array;
    const wf_term *index[WEFT_MAX_RANK];
    const wf_term *path;  /* the condition under which it happens */
    int64_t offset, size; /* the bytes within the element */
    bool reads, writes;
    bool is_whole_write; /* it is a store, and after it the iteration has stored all of the element
                          */
    /* For each dimension, 0 or how far back an access has the same index, and happens if this does.
     */
    uint8_t twin[WEFT_MAX_RANK];
    const wf_term *constant; /* what it stores, if every iteration stores the same; else NULL */
    const wf_expr *update;   /* the WF_EXPR_UPDATE whose target it is, or NULL */
    const wf_term *team_counters[WF_MAX_TEAM_LOOPS]; /* of the team's loops around it */
    uint32_t shared_counter_count; /* the loops around those, which all its threads go through */
    const wf_term *const *shared_counters;
} wf_element_access;

/* An index into an array that is a part of an element, as the k of p[i].v[k]. */
typedef struct {
    const wf_expr *site; /* a WF_EXPR_INDEX */
    const wf_term *index, *path;
} wf_inner_index;

/* An integer on which a proof may depend: an argument, or a small term made of arguments. */
typedef struct {
    const wf_term *term;
    uint32_t offset, size; /* of an argument; else the size is 0 */
} wf_input;

/* One dimension of an array. The bounds are those of the declaration, before it is clipped to the
 * slice, and NULL for WEFT_ALL or where its text is unreadable. */
typedef struct {
    const wf_term *extent;
    const wf_term *lo, *hi;
} wf_dimension;

/* A division in a subscript or in an extent of scratch memory. The host's code for those would trap
 * on a zero, so each launch evaluates the divisor first. */
typedef struct {
    const wf_array *array;
    uint32_t d;
    const wf_term *divisor, *path;
    bool divides_index; /* so a negative divisor is refused too */
} wf_division;

/* `count` numbers of an element that the body only combines values into, all by one operator. A
 * complex number counts as two real ones. */
typedef struct {
    int64_t offset, count;
    const wf_type *type;
    wf_operator op; /* never WF_SUBTRACT */
} wf_sum_field;

enum { WF_MAX_SUM_FIELDS = 8 };

/* An array that the body neither reads nor overwrites, but only updates. Iterations may then work
 * on private copies of it, which start from the identity and are merged afterwards. */
typedef struct {
    uint32_t field_count;
    wf_sum_field fields[WF_MAX_SUM_FIELDS];
    uint32_t updates; /* how many accesses it has */
    /* These have a bit for each index of the range: those that a subscript uses, and those by whose
     * values alone the elements of two iterations are sure to differ. */
    uint32_t indices, kept;
    bool is_by_data; /* a subscript depends on data */
    bool is_shifted; /* all accesses are to one element, whose subscripts are uniform or kept */
} wf_sum;

/* One evaluation of a wrap: a remainder, a mask or a comparison that goes into a subscript, as in
 * (i + 1) % n or i > 0 ? i - 1 : 0, or a comparison on which an access depends. Away from the ends
 * of the range it may do nothing. */
typedef struct {
    const wf_expr *site;
    const wf_term *a, *b, *value, *path;
} wf_index_wrap;

enum { WF_MAX_WRAP_SITES = 32, WF_MAX_HALVINGS = 32 };

/* How the generated code has to treat a node, whatever the launch. */
typedef struct {
    uint32_t guard;          /* 0, or 1 + the bit that asks for its guard */
    uint32_t escaped_arrays; /* of a WF_EXPR_DEREF: it is in one of these arrays */
    uint32_t inner_arrays;   /* of one that is updated: it may be inside an element of these */
    uint8_t wrap;            /* 0, or 1 + its number among the sites of wraps */
    bool is_no_wrap;         /* one of its evaluations could not be followed */

    /* For halvings.c. The dividend is the same in all evaluations of a halving. */
    uint8_t halving; /* 0, or 1 + its place in the summary's list */
    bool is_no_halving;
    const wf_term *dividend;
} wf_site;

typedef struct {
    const wf_program *program;
    uint32_t term_count, access_count;
    wf_element_access *accesses;
    uint32_t inner_count;
    wf_inner_index *inner;
    uint64_t private_guards; /* of indices into variables, which only the option `check` asks for */
    wf_dimension dimensions[WF_MAX_PARAMETERS][WEFT_MAX_RANK];
    wf_site *sites; /* by expression */

    /* These have a bit for each of the program's arrays. */
    uint32_t used, written, updated;
    uint32_t reads_old;          /* an element may be read before this iteration has written it */
    uint32_t always_written;     /* on every path, at the exact subscripts that it declares */
    uint32_t only_own;           /* every access is at those subscripts */
    uint32_t with_atomics;       /* the text's own */
    uint32_t plainly_updated;    /* by an update that the text does not make atomic */
    uint32_t updated_by_pointer; /* through the address of a part of an element */

    uint32_t summable; /* `sums` describes it */
    wf_sum sums[WF_MAX_PARAMETERS];

    uint32_t wrap_count;
    wf_index_wrap *wraps;
    uint32_t subscript_wrap_count; /* of sites; the sites after these are tests for a boundary */

    uint32_t halving_count;
    const wf_expr *halvings[WF_MAX_HALVINGS];

    bool has_loop;
    bool has_long_loop;    /* one that was not unrolled, a recursion or a backward jump */
    bool has_fixed_guards; /* which no proof removes */
    bool is_complete;      /* else it took too long, and every index is unknown */
    uint32_t operations;   /* a rough count for one iteration, without its loops' repeats */

    uint32_t division_count, division_term_count;
    wf_division *divisions;

    uint32_t input_count;
    wf_input *inputs;
} wf_body_summary;

/* The summary lives in the program's arena. Fails with WEFT_ERR_COMPILE if the body reads or writes
 * through a pointer that came in a value. For a kernel that is only for the host, it has only the
 * dimensions. */
weft_status wf_summarize(const weft_kernel_ *kernel, wf_program *program, wf_body_summary *summary);

/* Returns the first division that the arguments make invalid, or NULL. `known` has zeroed room for
 * `division_term_count` terms. */
const wf_division *wf_find_bad_division(const wf_body_summary *summary, const void *args,
                                        struct wf_known_value *known);

static inline uint32_t wf_array_number(const wf_program *program, const wf_array *array)
{
    return (uint32_t)(array - program->arrays);
}

#endif
