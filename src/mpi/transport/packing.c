/* Packing slices of host memory for a message, and unpacking them. */
#include <string.h>

#include "mpi/support.h"

bool wf_view_is_dense(const weft_view *view)
{
    int64_t count = 1;
    for (int32_t d = view->rank - 1; d >= 0; count *= view->extent[d--])
        if (view->extent[d] > 1 && view->stride[d] != count)
            return false;
    return true;
}

weft_view wf_view_like(const weft_view *shape, void *memory)
{
    weft_view view = *shape;
    view.ptr = memory;
    for (int64_t d = view.rank - 1, count = 1; d >= 0; count *= view.extent[d--])
        view.stride[d] = count;
    return view;
}

/* Rows of one element are common, as in a column. A call of memcpy for each would cost more than
 * its cache miss, so the usual sizes are inlined. */
static void copy_rows(char *to, const char *from, const int64_t *steps, int64_t count, size_t bytes)
{
    for (int64_t k = 0; k < count; k++, to += steps[0], from += steps[1]) {
        if (bytes == sizeof(double))
            memcpy(to, from, sizeof(double));
        else if (bytes == sizeof(float))
            memcpy(to, from, sizeof(float));
        else
            memcpy(to, from, bytes);
    }
}

void wf_view_copy(const weft_view *to, const weft_view *from, size_t element_size)
{
    const int64_t size = (int64_t)element_size;
    const int32_t last = to->rank - 1;
    weft_box shape = {.rank = to->rank};
    for (int32_t d = 0; d <= last; d++)
        shape.dim[d].hi = to->extent[d];
    if (wf_box_empty(&shape))
        return;
    const int32_t across = last ? last - 1 : 0;
    const int64_t steps[] = {to->stride[across] * size, from->stride[across] * size};
    int64_t at[WEFT_MAX_RANK] = {0};
    do {
        char *target = to->ptr;
        const char *source = from->ptr;
        for (int32_t d = 0; d < across; d++) {
            target += at[d] * to->stride[d] * size;
            source += at[d] * from->stride[d] * size;
        }
        copy_rows(target, source, steps, last ? to->extent[across] : 1,
                  (size_t)(to->extent[last] * size));
    } while (weft_next_row_(at, &shape, last));
}
