/* Why something failed, in words that can be printed later and by another thread. */
#ifndef EDGES_PROBLEM_H
#define EDGES_PROBLEM_H

#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>

typedef struct problem {
    char text[1024];
} problem;

static inline bool has_problem(const problem *why)
{
    return why->text[0] != '\0';
}

/* Stores the message, unless an earlier one is already stored. */
__attribute__((format(printf, 2, 3))) static inline void note_problem(problem *why,
                                                                      const char *format, ...)
{
    if (has_problem(why))
        return;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(why->text, sizeof why->text, format, arguments);
    va_end(arguments);
}

#endif
