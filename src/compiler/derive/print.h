/* What the files that print three-address code as C share. */
#ifndef WF_COMPILER_DERIVE_PRINT_H
#define WF_COMPILER_DERIVE_PRINT_H

#include "compiler/derive/code.h"

/* The declarations that a text needs. A struct is declared when it is first named. */
typedef struct {
    wf_workspace *workspace;
    wf_text text;
    uint32_t record_count;
    const wf_struct **records;
} wf_declarations;

/* Every text starts with these, which stand for the complex types. */
extern const char wf_pair_declarations[];

/* The name of a type, or of its elements if it is an array. A pointer is only ever copied, so it is
 * an integer. */
const char *wf_type_text(wf_declarations *declarations, const wf_type *type);

/* Appends "T name[...]". */
void wf_print_declarator(wf_declarations *declarations, wf_text *out, const wf_type *type,
                         const char *name);

void wf_print_constant(wf_declarations *declarations, wf_text *out, wf_atom constant);

/* Declares a table. Returns false if it has a union, a bit-field or a pointer. */
bool wf_declare_table(wf_declarations *declarations, const wf_variable *table, const char *name);

#endif
