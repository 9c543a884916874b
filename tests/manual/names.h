/* Declares the names that the manual's excerpts use without declaring them. */
#include <stdio.h>
#include <weft.h>

extern weft_context *ctx;
extern weft_queue *q, *queue, *background;
extern weft_buffer u, v, x, y, sum, total, tile, contribution[], picture, light, soft;
extern weft_buffer offsets, lengths, keys, cell_of, particles;
extern weft_box all, range;
extern weft_event event, factored, loaded, parsed;
extern const weft_task accumulate, factorise, report;
extern int64_t n, count, rows, columns, elements, lda;
extern size_t workspace_bytes;
extern double dt, factor, *fortran_array;
extern void *pointer;
extern int argc;
extern char **argv;

weft_event relax(weft_queue *, weft_box, weft_buffer, weft_buffer);
weft_event brighten(weft_queue *, weft_box, weft_buffer, weft_buffer);
weft_event blur(weft_queue *, weft_box, weft_buffer, weft_buffer);
weft_event find_flux(weft_queue *, weft_box, weft_buffer, weft_buffer);
weft_event advance(weft_queue *, weft_box, double, weft_buffer, weft_buffer);
weft_body clear_on_cpu;
int hipMemsetAsync(void *, int, size_t, void *);

#ifdef PAGE_patterns
extern weft_buffer alive, moved, survives, tallies;
weft_event fly(weft_queue *, weft_box, weft_buffer, weft_buffer, weft_buffer, weft_buffer);
#endif

#ifdef PAGE_model
weft_body scale_with_cublas;
#endif

#ifdef PAGE_derivatives
weft_body multiply, multiply_tangents, multiply_transposed;
double iterate(double mean, double e);
#endif
