/* Host memory that lasts until the measurement of a code has ended. */
#ifndef BENCH_CODES_MEMORY_H
#define BENCH_CODES_MEMORY_H

#include <stddef.h>

/* The memory is zero but untouched, so each page goes to the thread that uses it first. */
void *allocate(size_t bytes);
void free_allocations(void);

#endif
