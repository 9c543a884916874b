/* weft-compile --explain. The library writes the explanations, under the option `sources`. */
#ifndef WF_TOOLS_COMPILE_EXPLAIN_H
#define WF_TOOLS_COMPILE_EXPLAIN_H

#include <stdbool.h>

/* The words end with NULL. They are saved files and folders, or a program and its arguments.
 * Returns false, after a message, if anything fails or there is nothing to explain. */
bool explain(char *const *words);

#endif
