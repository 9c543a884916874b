/* The kernel compiler's front end. It reads the text that WEFT_KERNEL and WEFT_COMMON keep, and
 * gives a typed tree: see ir.h. The analyses in analysis/ and the emitters in codegen/ work on that
 * tree.
 *
 * It knows no context, buffer or device, takes no lock, and may call only util/. */
#ifndef WF_COMPILER_COMPILER_H
#define WF_COMPILER_COMPILER_H

#include "compiler/ir.h"

/* The limits of a kernel's text. They bound the stack, the memory and the time that it may take. */
enum {
    WF_MAX_TEXT_BYTES = 1 << 22, /* with macros expanded, and with all of WEFT_COMMON */
    WF_MAX_NODES = 1 << 20,      /* of expressions */
    WF_MAX_NESTING = 1000,       /* of blocks, brackets and calls of helpers */
    /* A sum of n terms is n deep, and a call is as deep as the helper that it calls. */
    WF_MAX_EXPRESSION_DEPTH = 1 << 12,
    WF_MAX_MEMBERS = 1 << 12,        /* of a struct, with those of its anonymous members */
    WF_MAX_CONSTANT_BYTES = 1 << 24, /* of all the tables that a kernel uses */
};

/* Fails with WEFT_ERR_COMPILE, and says why, if the kernel cannot run on every device. The program
 * starts zeroed, and its arena must be freed even after a failure. It points into the kernel's
 * texts.
 *
 * Of a kernel that is only for the host, this reads just the types and the subscripts. */
weft_status wf_parse_kernel(const weft_kernel_ *kernel, wf_program *program);

#endif
