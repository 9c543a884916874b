/* Analyses a kernel that is given as text, and says in a line what was proved of one launch. */
#ifndef TESTS_COMPILER_ANALYSIS_FINDINGS_H
#define TESTS_COMPILER_ANALYSIS_FINDINGS_H

#include "../../support/harness.h"

/* The text with its macros expanded, as WEFT_KERNEL would keep it. */
#define TEXT(...) TEXT_OF(__VA_ARGS__)
#define TEXT_OF(...) #__VA_ARGS__

/* The launch is a list such as "i=1:63; out double v[64]; in int u[64|weft_near_(i, 1)]; long
 * n=64". A subscript is WEFT_ALL unless it follows the extent. `scratch` makes a team kernel, as in
 * "scratch double; tile[16];", and must come last.
 *
 * The findings name each array with its derived footprint, such as "u[i-1:1][*]" for the rows i - 1
 * to i + 1. "~" marks a periodic dimension. The words "guarded", "races", "sum", "team sum" and
 * "overwritten" may follow. After a refusal they are "refused". */
const char *findings(const char *launch, const char *common, const char *body);

#define CHECK_FINDINGS(wanted, launch, ...)                                                        \
    check_string(SITE("the findings"), findings(launch, common, TEXT(__VA_ARGS__)), wanted)

#endif
