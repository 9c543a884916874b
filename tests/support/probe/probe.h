/* The probe injects faults and delays into the library, and tracks its resources. It is for
 * programs that are linked from the library's own objects with the linker's --wrap. So the code
 * under test is the released code, and needs no hooks. */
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

/* The nth call of this kind from now fails. With `lasts`, so do all calls of that kind after it. */
typedef struct {
    call_kind kind;
    int64_t nth;
    bool lasts;
} fault;

void fail_nth(fault planned);
void stop_failing(void);
bool has_failed_a_call(void);

/* Counts a call, and returns whether it should fail. */
bool is_due_to_fail(call_kind kind);

/* ---- resources.c */

/* Starts to track the allocations and threads of the library. */
void start_tracking(void);

/* Returns how many allocations and threads have not been released. With `tells`, also prints where
 * they were created. */
int64_t stop_tracking(bool tells);

void track_resource(const void *what, const void *caller);
void untrack_resource(const void *what);

/* ---- host.c */

/* A calloc for the test itself, which is not counted, failed or tracked. */
void *unwatched_calloc(size_t size);

/* ---- delays.c */

/* Delays work at random, from this seed. The seed 0 turns the delays off. */
void delay_at_random(uint64_t seed);

/* next_delay returns the nanoseconds of the next delay, which are mostly 0. delay_for waits that
 * long. */
int64_t next_delay(void);
void delay_for(int64_t nanoseconds);

/* Declares the wrapper that --wrap=name calls in place of `name`, and the real function. */
#define WRAP(name) extern __typeof__(name) __real_##name, __wrap_##name

#endif
