/* The log. An adjoint sees the arrays as they were before the launch. So if it needs a value that
 * the iteration read after writing it, or that an atomic update gave, the forward launch must keep
 * that value. Each iteration has one column of the log, and fills it in order. */
#ifndef WF_COMPILER_DERIVE_LOG_H
#define WF_COMPILER_DERIVE_LOG_H

#include "compiler/derive/code.h"

/* Sets `follows_write` in the lowered code. Returns a bit for each parameter that has such an
 * access. */
uint32_t wf_find_accesses_after_writes(wf_code *code);

/* `adjoint` is pruned, and was made without a log. Gives a position to each value that it needs
 * from one, and returns whether there is any. */
bool wf_plan_log(wf_code *code, const wf_block *adjoint);

/* Adds the block, together with the writing of its logged values. */
void wf_add_logging(wf_code *code, const wf_block *block);

/* Sets the instruction's result from the log. */
void wf_add_reading_of_log(wf_code *code, const wf_instruction *instruction);

/* A double cannot hold every integer of 64 bits. */
static inline int64_t wf_log_positions(const wf_type *type)
{
    return wf_is_integer(type) && wf_size_of(type) > 4 ? 2 : 1;
}

#endif
