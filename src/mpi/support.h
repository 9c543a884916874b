/* What all of libweft-mpi uses: libweft's services, messages for failures, and lists. */
#ifndef WF_MPI_SUPPORT_H
#define WF_MPI_SUPPORT_H

#include <weft.h>
#include <weft/detail/extension.h>

#include "region/box.h" /* only its inline functions: libweft exports none of the others */

/* NULL if libweft is of another release. weft_mpi_open has ruled that out for all that follows it.
 */
const weft_services_ *wf_services(void);

/* Sets weft_error(). The arguments may include weft_error() itself. */
WF_PRINTF(1, 2) void wf_mpi_say(const char *format, ...);

#define wf_mpi_fail(status, ...) (wf_mpi_say(__VA_ARGS__), (weft_status)(status))
#define wf_mpi_invalid(...) wf_mpi_fail(WEFT_ERR_INVALID, __VA_ARGS__)
#define wf_mpi_no_memory() wf_mpi_fail(WEFT_ERR_NO_MEMORY, "out of host memory")

/* Puts the function's name before the message of a failure. */
weft_status wf_mpi_blame(const char *function, weft_status status);

/* Zero is empty. */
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

/* ---- boxes.c */

typedef WF_LIST(weft_box) wf_boxes;

weft_status wf_boxes_add(wf_boxes *boxes, const weft_box *box);

/* Takes the elements of `gone` out. The outcome's order depends on nothing else. */
weft_status wf_boxes_subtract(wf_boxes *boxes, const weft_box *gone);

/* The nth of the wf_wrap_count boxes that a footprint on a slice names in the buffer. */
weft_box wf_piece_of(const weft_box *footprint, const weft_box *slice, uint32_t nth);

/* Adds the corner of `slice` to a box, or with a `sign` of -1 takes it away. */
weft_box wf_box_shifted(weft_box box, const weft_box *slice, int64_t sign);

/* Goes through the points of a box that is not empty in row-major order, from its corner. */
void wf_point_first(int64_t *at, const weft_box *box);
bool wf_point_next(int64_t *at, const weft_box *box);

/* ---- views.c */

bool wf_view_is_dense(const weft_view *view);

/* The views have one shape, and do not overlap. */
void wf_view_copy(const weft_view *to, const weft_view *from, size_t element_size);

/* The view of dense memory with the shape of another. */
weft_view wf_view_like(const weft_view *shape, void *memory);

#endif
