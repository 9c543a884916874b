/* What the tests of guards share. */
#ifndef TESTS_KERNEL_GUARDS_H
#define TESTS_KERNEL_GUARDS_H

#include "../support/fixtures.h"

/* The indices 0, 1, 2 ... count - 1, with `where` in place of `when`. */
static inline weft_buffer indices_with(int64_t count, int64_t when, int32_t where)
{
    int32_t *const indices = ramp_memory(count);
    indices[when] = where;
    return wrap(indices, weft_shape(count));
}

static inline void check_fault(check_site site, weft_event event, weft_status wanted,
                               const char *words)
{
    if (!check_status(site, event.status, WEFT_OK))
        return;
    check_status(site, weft_event_wait(event), wanted);
    check_status(site, weft_wait(q), wanted);
    check_error_says(site, words);
}

/* These check that a submission is accepted, and then fails as it runs. */
#define CHECK_FAULT(event, words) check_fault(SITE(#event), event, WEFT_ERR_ACCESS, words)
#define CHECK_ASSERTION(event, words) check_fault(SITE(#event), event, WEFT_ERR_TASK, words)

#endif
