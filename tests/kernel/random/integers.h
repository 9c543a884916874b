/* What the file that generate-integers prints and the program that compares its bodies share. */
#ifndef TESTS_INTEGERS_H
#define TESTS_INTEGERS_H

#include <stdbool.h>
#include <stdint.h>

enum { ITERATIONS = 64, INPUTS = 16, OUTPUTS = 16 };

/* clang-format off */
#define INTEGERS_COMMON                                                                            \
    enum level { LOW, HIGH = 200 };                                                                \
    struct fields { unsigned small : 3; int negative : 5; uint64_t flags : 20; unsigned whole : 32; }; \
    static inline int64_t hashed(unsigned __int128 x) { return (int64_t)((uint64_t)x ^ (uint64_t)(x >> 64) * 3); }
/* clang-format on */

typedef struct {
    const char *text;
    void (*iteration)(int64_t i, int64_t (*in)[INPUTS], int64_t (*out)[OUTPUTS]);
} integer_body;

/* The list ends with an entry whose text is NULL. */
extern const integer_body integer_bodies[];

#define QUOTED(...) #__VA_ARGS__
#define DEFINE_BODY(number, ...)                                                                   \
    static const char text_##number[] = QUOTED(__VA_ARGS__);                                       \
    static void iteration_##number(int64_t i, int64_t(*in)[INPUTS], int64_t(*out)[OUTPUTS])        \
    {                                                                                              \
        __VA_ARGS__                                                                                \
    }

#endif
