/* Random time loops, and what they must compute. */
#ifndef TESTS_TIMETILE_PROGRAMS_H
#define TESTS_TIMETILE_PROGRAMS_H

#include "../support/numbers.h"

enum { FIELDS = 3, COARSE = FIELDS, ARRAYS, SUMS = 4, MOST_STEPS = 120 };

typedef struct {
    int kind, to, from;
    weft_box range;
    int64_t a, b, c;
} step;

/* The fields have one shape. At rank 2 the array COARSE has half their extents. */
typedef struct {
    uint64_t random;
    weft_box shapes[ARRAYS];
    int count;
    step steps[MOST_STEPS];
} program;

/* The arrays of a program, for Weft or for the plain loops. */
typedef struct {
    weft_buffer arrays[ARRAYS], exact, rounded;
} buffers;

typedef struct {
    uint32_t *arrays[ARRAYS], exact[SUMS];
} memory;

static inline int64_t between(uint64_t *random, int64_t lo, int64_t hi)
{
    return lo + (int64_t)(next_random(random) % (uint64_t)(hi - lo + 1));
}

void make_program(program *made, uint64_t seed, bool may_fail);

/* The memory is scratch. */
memory initial_memory(const program *code);

weft_event submit_step(weft_queue *queue, const program *code, const step *one, const buffers *in);

/* A step that would fail runs as if it did not. */
void run_plainly(const program *code, const step *one, memory *in);

#endif
