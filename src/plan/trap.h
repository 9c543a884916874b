/* Evaluating a kernel's expressions where they may divide by zero. C gives no way to ask first
 * unless the library can work out the divisor from the text. */
#ifndef WF_PLAN_TRAP_H
#define WF_PLAN_TRAP_H

#include <stdbool.h>

/* Calls `run`, which must hold no lock or memory, and returns whether an arithmetic trap ended it.
 * The program's own action for SIGFPE is replaced only meanwhile, and still gets other threads'. */
bool wf_traps(void (*run)(void *), void *argument);

#endif
