/* The kernels of examples/edges. Each function only submits work. The queue's next wait reports any
 * failure or refusal. */
#ifndef EDGES_FILTER_H
#define EDGES_FILTER_H

#include <weft.h>

typedef struct edge_buffers {
    weft_buffer photo; /* rows of pixels, each three bytes: red, green, blue */
    weft_buffer mask;  /* rows of uint8_t: 255 on an edge, else 0 */
    weft_buffer peak;  /* one int32_t: the largest slope */
    weft_buffer count; /* one int64_t: how many pixels are edges */
} edge_buffers;

/* The memory that a picture needs while it is in flight, including temporary buffers. */
enum { EDGE_BYTES_PER_PIXEL = 10 };

edge_buffers edge_buffers_create(weft_context *context, int64_t width, int64_t height);
void edge_buffers_release(const edge_buffers *buffers);

/* Paints a piece of woven cloth into `photo`. */
void draw_weave(weft_queue *queue, weft_buffer photo);

/* Computes `mask`, `peak` and `count` from `photo`. */
void find_edges(weft_context *context, weft_queue *queue, const edge_buffers *buffers);

#endif
