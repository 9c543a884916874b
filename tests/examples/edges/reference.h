/* The edge pipeline in plain loops, sharing no code with the example. */
#ifndef EDGES_REFERENCE_H
#define EDGES_REFERENCE_H

#include <stdint.h>

typedef struct edge_result {
    int32_t peak;
    int64_t count;
    uint8_t *mask; /* the caller frees it */
} edge_result;

edge_result reference_edges(const uint8_t *rgb, int32_t width, int32_t height);

/* Zeroed memory. Exits when there is none. */
void *allocate(int64_t bytes);

#endif
