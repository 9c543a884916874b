#include "device/cuda/assembler_bug.h"

#include <ctype.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

enum { FIRST_AFFECTED = 90, MAX_COPIES = 3 };

/* Finds the next instruction with this name from *at on, and moves *at past it. Returns its
 * operands, or NULL if there is none. */
static const char *next_instruction(const char **at, const char *name)
{
    const char *const found = strstr(*at, name);
    if (!found)
        return NULL;
    const char *const operands = found + strlen(name);
    *at = operands + strcspn(operands, ";");
    return operands + strspn(operands, " \t");
}

/* Both strings are lists of operands, whose first is the register written. Returns whether
 * `operands` reads the register that `source` writes. */
static bool reads(const char *operands, const char *source)
{
    const size_t length = strcspn(source, ",");
    for (const char *at = operands + strcspn(operands, ","); *at && *at != ';'; at++)
        if (strncmp(at, source, length) == 0 && !isalnum((unsigned char)at[length]))
            return true;
    return false;
}

static bool reaches_min_or_max(const char *ptx, const char *source, int32_t copies_left)
{
    static const char *const names[] = {"max.s32", "min.s32", "max.u32",
                                        "min.u32", "mov.b32", "mov.u32"};
    for (size_t k = 0; k < sizeof names / sizeof *names; k++) {
        const bool copies = names[k][1] == 'o';
        for (const char *at = ptx, *operands; (operands = next_instruction(&at, names[k]));)
            if (reads(operands, source) &&
                (!copies || (copies_left && reaches_min_or_max(ptx, operands, copies_left - 1))))
                return true;
    }
    return false;
}

bool wf_cuda_may_lose_a_negation(const char *ptx, const char *target)
{
    if (strtol(target + strcspn(target, "0123456789"), NULL, 10) < FIRST_AFFECTED)
        return false;
    for (const char *at = ptx, *negated; (negated = next_instruction(&at, "neg.s32"));)
        if (reaches_min_or_max(ptx, negated, MAX_COPIES))
            return true;
    return false;
}
