/* A look inside the library, for programs that are linked from its own objects with the linker's
 * --wrap. So the code under test is the released code, and has no hooks. */
#ifndef TESTS_PROBE_H
#define TESTS_PROBE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef enum {
    HOST_MEMORY,
    THREAD_START,
    DEVICE_MEMORY,
    DEVICE_COPY,
    DEVICE_LAUNCH,
    DRIVER_OBJECT, /* streams, events, modules and graphs */
    CALL_KINDS,
} call_kind;

/* ---- faults.c */

/* The nth call of this kind from now fails and, if it lasts, so do all after it. */
typedef struct {
    call_kind kind;
    int64_t nth;
    bool lasts;
} fault;

void fail_nth(fault planned);
void stop_failing(void);
bool has_failed_a_call(void);

/* Counts a call, and says whether it is to fail. */
bool is_due_to_fail(call_kind kind);

/* ---- ledger.c */

/* From here on, what the library takes is noted. */
void ledger_open(void);

/* Returns how many allocations and threads have not been given back, and says where they were
 * taken if `tells`. */
int64_t ledger_close(bool tells);

void ledger_take(const void *what, const void *caller);
void ledger_give(const void *what);

/* ---- host.c */

/* calloc, for the test itself: it is not counted, failed or noted. */
void *unwatched_calloc(size_t size);

/* ---- delays.c */

/* Work is held up at random, as this seed says; 0 is never. */
void shake_schedule(uint64_t seed);

/* The nanoseconds of the next delay, mostly 0; and such a delay. */
int64_t next_delay(void);
void delay_for(int64_t nanoseconds);

/* Declares the function that --wrap=name puts in the way of `name`, and the one behind it. */
#define WRAP(name) extern __typeof__(name) __real_##name, __wrap_##name

#endif
