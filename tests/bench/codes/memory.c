#include "memory.h"

#include <sys/mman.h>

#include "../common/bench.h"

enum { MOST_ALLOCATIONS = 64, HUGE_PAGE = 2 << 20, STAGGER = 4096 + 5 * 64 };

static struct {
    void *start;
    size_t length;
} mappings[MOST_ALLOCATIONS];
static size_t mapping_count;

/* The peers get huge pages, as Weft's own memory does. Each array starts at a different offset, or
 * the same elements of all the arrays would compete for one set of the cache. */
void *allocate(size_t bytes)
{
    require(mapping_count < MOST_ALLOCATIONS, "too many allocations");
    const size_t offset = mapping_count * STAGGER, length = bytes + offset + 2 * HUGE_PAGE;
    char *const start =
        mmap(NULL, length, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    require(start != MAP_FAILED, "out of memory");
    (void)madvise(start, length, MADV_HUGEPAGE);
    mappings[mapping_count].start = start;
    mappings[mapping_count++].length = length;
    return start + -(uintptr_t)start % HUGE_PAGE + offset;
}

void free_allocations(void)
{
    for (size_t k = 0; k < mapping_count; k++)
        (void)munmap(mappings[k].start, mappings[k].length);
    mapping_count = 0;
}
