/* What the rounds of a loop do to the variables. */
#ifndef WF_COMPILER_DERIVE_LOOPS_H
#define WF_COMPILER_DERIVE_LOOPS_H

#include "compiler/derive/code.h"

typedef enum {
    WF_PRIVATE_VARIABLE,   /* no round reads what an earlier one has left in it */
    WF_INVARIANT_VARIABLE, /* no round stores to it */
    WF_INDUCTION_VARIABLE, /* each round adds `step` to it */
    WF_CARRIED_VARIABLE,
} wf_loop_role;

typedef struct {
    wf_object *object;
    wf_loop_role role;
    wf_wide step;
    const wf_object *at_start; /* of an induction: a temporary with its value in the body */
    wf_object *saved;          /* an adjoint's copy of it, from before the loop */
} wf_loop_variable;

typedef struct wf_loop_state {
    uint32_t count;
    wf_loop_variable *variables;
    wf_atom rounds; /* set by an adjoint */
} wf_loop_state;

wf_loop_state *wf_analyse_loop(wf_code *code, wf_instruction *loop);

bool wf_is_inside(const wf_instruction *instruction, const wf_instruction *loop);

/* Whether the loop's count follows from its first test. If so, the test is `counter < bound`, or
 * `counter <= bound`, and is the instruction that is returned. */
const wf_instruction *wf_counted_test(wf_code *code, wf_instruction *loop,
                                      const wf_loop_state *state);

#endif
