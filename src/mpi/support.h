/* What all of libweft-mpi uses: libweft's services, error messages, and lists. */
#ifndef WF_MPI_SUPPORT_H
#define WF_MPI_SUPPORT_H

#include <weft.h>
#include <weft/detail/extension.h>

#include "region/box.h" /* Only its inline functions: libweft exports no others. */

/* Returns NULL if libweft is of another release. weft_mpi_open checks that, so code that runs
 * after it need not. */
const weft_services_ *wf_services(void);

/* Sets weft_error(). The arguments may include weft_error() itself. */
WF_PRINTF(1, 2) void wf_mpi_set_message(const char *format, ...);

#define wf_mpi_fail(status, ...) (wf_mpi_set_message(__VA_ARGS__), (weft_status)(status))
#define wf_mpi_invalid(...) wf_mpi_fail(WEFT_ERR_INVALID, __VA_ARGS__)
#define wf_mpi_no_memory() wf_mpi_fail(WEFT_ERR_NO_MEMORY, "out of host memory")

/* Puts the function's name before the message of a failure. */
weft_status wf_mpi_prefix_message(const char *function, weft_status status);

/* A growable array. A zeroed list is empty. */
#define WF_LIST(T)                                                                                 \
    struct {                                                                                       \
        T *items;                                                                                  \
        size_t count, capacity;                                                                    \
    }

/* Makes room for one more item. `items` is the address of the list's pointer. */
weft_status wf_mpi_list_grow(void *items, size_t *capacity, size_t item_size);

#define wf_list_make_room(list)                                                                    \
    ((list)->count < (list)->capacity                                                              \
         ? WEFT_OK                                                                                 \
         : wf_mpi_list_grow((void *)&(list)->items, &(list)->capacity, sizeof *(list)->items))

/* ---- plan/boxes.c */

typedef WF_LIST(weft_box) wf_boxes;

weft_status wf_boxes_add(wf_boxes *boxes, const weft_box *box);

/* Removes the elements of `gone` from the boxes. The order of the result depends only on the
 * arguments, so it is the same on all ranks. */
weft_status wf_boxes_subtract(wf_boxes *boxes, const weft_box *gone);

/* A footprint that wraps round a slice consists of wf_wrap_count boxes. Returns the nth of them,
 * in the buffer's indices. */
weft_box wf_piece_of(const weft_box *footprint, const weft_box *slice, uint32_t nth);

/* Adds the corner of `slice` to a box, or subtracts it if `sign` is -1. */
weft_box wf_box_shifted(weft_box box, const weft_box *slice, int64_t sign);

/* These visit the points of a box in row-major order. The box must not be empty. */
void wf_point_first(int64_t *at, const weft_box *box);
bool wf_point_next(int64_t *at, const weft_box *box);

/* ---- transport/packing.c */

bool wf_view_is_dense(const weft_view *view);

/* The views must have the same shape, and must not overlap. */
void wf_view_copy(const weft_view *to, const weft_view *from, size_t element_size);

/* Returns a view of dense `memory` with the shape of another view. */
weft_view wf_view_like(const weft_view *shape, void *memory);

#endif
