/* The search for races that depend on data, under the option `check`.
 *
 * An array is watched if the compiler could not rule out a conflict in it. While a launch runs,
 * such an array has a shadow: one word for each of its granules, which are as large as the body's
 * accesses allow. Each access notes itself in those words. Zero means that nothing has
 * touched the granule. Otherwise a word is
 *
 *     (1 + the number of the first iteration that touched it) << 16 | shared << 15 | kinds of
 * access
 *
 * where `shared` says that another iteration has touched it too. */
#ifndef WF_KERNEL_RACES_H
#define WF_KERNEL_RACES_H

#include "kernel/kernel.h"

enum {
    WF_NOTED_READ = 1 << 0,
    WF_NOTED_WRITE = 1 << 1,
    /* An update that the text makes atomic, so the author may look at its results. */
    WF_NOTED_ATOMIC = 1 << 2,
    /* Updates that the generated code makes atomic. Only those with one operator commute. */
    WF_NOTED_SUM = 1 << 3,
    WF_NOTED_PRODUCT = 1 << 4,
    WF_NOTED_AND = 1 << 5,
    WF_NOTED_OR = 1 << 6,
    WF_NOTED_XOR = 1 << 7,
    /* Stores of a value that is the same in every iteration. The first few such values of an array
     * each have a bit, from the first of these up. The second is for any other. */
    WF_NOTED_CONSTANT = 1 << 8,
    WF_NOTED_SOME_CONSTANT = 1 << 14,
    WF_NOTED_SHARED = 1 << 15,
    WF_NOTED_BITS = 16,
};

/* The kinds of access by other iterations with which one of this kind conflicts. */
static inline uint32_t wf_conflicts_of(uint32_t kind)
{
    const uint32_t updates = WF_NOTED_CONSTANT - WF_NOTED_SUM;
    const uint32_t constants = WF_NOTED_SHARED - WF_NOTED_CONSTANT;
    const uint32_t compatible = kind == WF_NOTED_WRITE           ? 0
                                : kind == WF_NOTED_ATOMIC        ? kind | WF_NOTED_READ | updates
                                : kind == WF_NOTED_SOME_CONSTANT ? constants
                                : kind & constants               ? kind | WF_NOTED_SOME_CONSTANT
                                                                 : kind | WF_NOTED_ATOMIC;
    return (WF_NOTED_SHARED - 1) & ~compatible;
}

/* Word n of `words` is for the granule at origin + n * the granule's size. */
typedef struct {
    uint64_t *words;
    uint64_t origin, count;
} wf_shadow;

/* It follows a launch's arguments, and the device fills it in. Iterations are numbered in row-major
 * order within this box. There is a shadow for each watched array. */
typedef struct {
    int64_t lo[WEFT_MAX_RANK], extent[WEFT_MAX_RANK];
    wf_shadow shadows[];
} wf_race_numbers;

/* In bytes. Every access to the array covers whole granules. */
int64_t wf_granule_of(const wf_body_summary *summary, const wf_array *array);

/* Fills in the numbers for arguments whose arrays are bound, and returns how many bytes of zeros
 * the shadows need at `memory`. That may be NULL for a first call, which only measures. `strided`
 * and `joined` are as in wf_kernel_op. */
size_t wf_shadows_lay_out(const wf_kernel *kernel, void *args, const weft_box *range,
                          uint32_t strided, uint32_t joined, void *memory);

/* Sets `at` to the first iteration in a shadow's word. */
void wf_iteration_in_word(const wf_kernel *kernel, const void *args, uint64_t word, int64_t *at);

#endif
