/* What the generated files and the program that compares them share. */
#ifndef TESTS_BODIES_H
#define TESTS_BODIES_H

#include <weft.h>

#ifdef __cplusplus
extern "C" {
#endif

/* A reduction is cut into 16 blocks. With this count, each block fills vectors of every width, and
 * leaves a remainder. */
enum { ITERATIONS = 1211, TABLE_LENGTH = 8 };

/* Every body has these arrays, of one type. SUM and MOST have one element. */
enum { ARRAY_A, ARRAY_B, ARRAY_TABLE, ARRAY_Y, ARRAY_SUM, ARRAY_MOST, ARRAY_COUNT };

typedef enum { OF_FLOAT, OF_DOUBLE, OF_INT32, OF_INT64, TYPE_COUNT } element_type;

typedef struct {
    element_type type;
    const char *text;
    weft_event (*launch)(weft_queue *queue, const weft_buffer *arrays);
    void (*plain_loop)(void *const *arrays);
} generated_body;

/* The list ends with an entry whose text is NULL. */
extern const generated_body generated_bodies[];

/* The generated kernels call this in place of weft_launch_kernel. It chooses the vector width. */
weft_event launch_at_width(weft_queue *queue, const weft_kernel_ *kernel, const weft_box *range,
                           void *args, const weft_buffer *buffers);

#ifdef __cplusplus
}
#endif

#endif
