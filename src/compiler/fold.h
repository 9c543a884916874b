/* C's arithmetic on constants, for the parser and for the analyses. */
#ifndef WF_COMPILER_FOLD_H
#define WF_COMPILER_FOLD_H

#include "compiler/ir.h"

/* Applies an operator to two integers, in exact arithmetic: the caller wraps the result to its
 * type. A unary operator ignores `b`. Returns false where C gives no result, as for a division by
 * zero, and where the result does not fit in wf_wide. */
bool wf_fold_operator(wf_operator op, wf_wide a, wf_wide b, wf_wide *result);

/* Return false unless the expression is a constant of an integer type, or of a real or an integer
 * type. A const variable with a constant value counts, as it does in C++. */
bool wf_fold_integer(const wf_expr *expr, wf_wide *value);
bool wf_fold_real(const wf_expr *expr, long double *value);

/* Of an lvalue in a variable, whose indices are constants: its place in that variable. */
bool wf_fold_offset(const wf_expr *lvalue, int64_t *offset);

#endif
