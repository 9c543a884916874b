/* What the files that count operations share. */
#ifndef WF_COMPILER_COUNT_COUNTER_H
#define WF_COMPILER_COUNT_COUNTER_H

#include "compiler/count/flops.h"

typedef struct {
    int64_t integer;
    /* For a struct or an array that is a copy of a constant or of a value parameter: that variable.
     * `integer` is then the offset in it. */
    const wf_variable *source;
    bool is_known;    /* it is an integer, and `integer` is its value */
    bool varies;      /* between iterations, or between the rounds of a long loop */
    bool from_launch; /* it depends on the range or on the arguments */
} wf_counted_value;

typedef enum { WF_GOES_ON, WF_CONTINUES, WF_BREAKS, WF_RETURNS } wf_counted_flow;

/* A count runs on the submitting thread, whose stack may be small. */
enum { WF_DEEPEST_COUNT = 256 };

typedef struct {
    const weft_kernel_ *kernel;
    const char *args;
    const weft_box *range;
    wf_counted_value *variables; /* by id */
    uint32_t variable_count;
    wf_counted_value
        returned; /* by the latest return, or the latest statement that is an expression */
    uint32_t varying_jumps; /* how many choices with a jump may go either way */
    wf_flop_count count;
    double repeats;   /* how often one iteration gets to this point */
    int64_t unrolled; /* the product of the lengths of the loops that are run round by round */
    int32_t budget, depth;
} wf_flop_counter;

#define WF_VARYING ((wf_counted_value){.varies = true})

static inline void wf_count_doubt(wf_flop_counter *counter, wf_count_accuracy accuracy)
{
    if (accuracy > counter->count.accuracy)
        counter->count.accuracy = accuracy;
}

/* Returns false if the count has been given up. Otherwise the caller lowers `depth` afterwards. */
static inline bool wf_count_descend(wf_flop_counter *counter)
{

    if (--counter->budget < 0 || counter->depth == WF_DEEPEST_COUNT)
        wf_count_doubt(counter, WF_NOT_COUNTED);
    if (counter->count.accuracy == WF_NOT_COUNTED)
        return false;
    counter->depth++;
    return true;
}

/* ---- expressions.c */

wf_counted_value wf_count_expr(wf_flop_counter *counter, const wf_expr *expr);

/* Sets the variable from its initializers. */
void wf_count_inits(wf_flop_counter *counter, const wf_variable *variable, const wf_init *init);

/* ---- statements.c */

wf_counted_flow wf_count_stmts(wf_flop_counter *counter, const wf_stmt *first);

/* Counts one of two lists of statements. If the condition is unknown, that is the one with more
 * operations. */
wf_counted_flow wf_count_choice(wf_flop_counter *counter, wf_counted_value condition,
                                const wf_stmt *yes, const wf_stmt *no);

/* Makes unknown all variables that the statements assign. */
void wf_count_forget(wf_flop_counter *counter, const wf_stmt *first);

/* Whether the statements may have an operation that counts. */
bool wf_has_flops(wf_flop_counter *counter, const wf_stmt *first);

/* ---- loops.c */

wf_counted_flow wf_count_loop(wf_flop_counter *counter, const wf_stmt *loop);

#endif
