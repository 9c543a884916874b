/* Atomics in helper functions. A long launch on a GPU may keep elements in private copies, and an
 * atomic on a private copy faults. An atomic affects every kernel of its file, so these cases have
 * their own file. */
#include <dirent.h>
#include <stdlib.h>

#include "../support/harness.h"

enum { LONG = (1 << 20) + 3 };

/* clang-format off */
WEFT_COMMON(
    typedef struct { int32_t of[1]; } cell;
    static inline void bump(int32_t *p) { WEFT_ATOMIC_ADD(*p, 1); }
)

WEFT_KERNEL(bump_element, (i), (WEFT_INOUT(int32_t, x, i)), { bump(&x[i]); })

/* An address leaves this body, although the body has no `&`. */
WEFT_KERNEL(bump_member, (i), (WEFT_INOUT(cell, x, i)), { bump(x[i].of); })
/* clang-format on */

static int64_t count_other_than(weft_buffer buffer, int32_t wanted)
{
    int32_t *const values = scratch(LONG * sizeof *values);
    CHECK_OK(weft_get(buffer, values));
    int64_t count = 0;
    for (int64_t k = 0; k < LONG; k++)
        count += values[k] != wanted;
    return count;
}

static void bump_twice(void)
{
    const weft_box all = weft_shape(LONG);
    const weft_buffer numbers = weft_buffer_create(ctx, "numbers", WEFT_TYPE(int32_t), all);
    const weft_buffer cells = weft_buffer_create(ctx, "cells", WEFT_TYPE(cell), all);
    for (int round = 0; round < 2; round++) {
        bump_element(q, all, numbers);
        bump_member(q, all, cells);
    }
    CHECK_EQ(count_other_than(numbers, 2), 0);
    CHECK_EQ(count_other_than(cells, 2), 0);
}

TEST_EVERYWHERE(an_atomic_in_a_helper_reaches_the_array_in_a_long_launch)
{
    bump_twice();
}

/* Looks for the pointers to a thread's private copies, which only the entry point declares. */
static bool is_packed(const char *path)
{
    FILE *const file = fopen(path, "r");
    if (!CHECK(file != NULL))
        return false;
    bool found = false;
    char *line = NULL;
    for (size_t size = 0; getline(&line, &size, file) >= 0;)
        found |= strstr(line, "*weft_element_0") != NULL;
    free(line);
    (void)fclose(file);
    return found;
}

TEST_SIM(the_source_for_a_gpu_has_no_private_copies_where_a_helper_has_atomics)
{
    char folder[] = "tests/kernel/atomic-helpers-XXXXXX";
    if (!CHECK(mkdtemp(folder) != NULL))
        return;
    reopen(formatted("sources=%s", folder));
    bump_twice();
    CHECK_OK(close_context());
    struct dirent **entries = NULL;
    const int count = scandir(folder, &entries, NULL, NULL);
    int sources = 0;
    for (int k = 0; k < count; k++) {
        const char *const path = formatted("%s/%s", folder, entries[k]->d_name);
        if (entries[k]->d_name[0] != '.') {
            sources += strstr(entries[k]->d_name, "bump_") != NULL;
            CHECK(!is_packed(path));
            CHECK_EQ(remove(path), 0);
        }
        free(entries[k]);
    }
    free((void *)entries);
    CHECK_EQ(remove(folder), 0);
    CHECK(sources >= 4); /* a short and a long form of each kernel */
}
