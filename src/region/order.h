/* The order of an array's dimensions in memory. */
#ifndef WF_REGION_ORDER_H
#define WF_REGION_ORDER_H

#include "util/basics.h"

/* A permutation of the dimensions. It has three bits for each place, starting with the outermost.
 * They hold the number of the dimension at that place, XOR the number of the place. So zero means
 * row-major at any rank. */
typedef uint32_t wf_order;

static inline int32_t wf_order_at(wf_order order, int32_t place)
{
    return (int32_t)(order >> 3 * (place & 7) & 7) ^ place;
}

static inline wf_order wf_order_with(wf_order order, int32_t place, int32_t d)
{
    return order | (uint32_t)(d ^ place) << 3 * place;
}

static inline wf_order wf_column_major(int32_t rank)
{
    wf_order order = 0;
    for (int32_t place = 0; place < rank && place < WEFT_MAX_RANK; place++)
        order = wf_order_with(order, place, (rank - 1 - place) & 7);
    return order;
}

/* The order that these strides imply. Dimensions with equal strides stay in row-major order. */
static inline wf_order wf_order_of(const int64_t *stride, int32_t rank)
{
    wf_order order = 0;
    for (int32_t d = 0; d < rank; d++) {
        int32_t place = 0;
        for (int32_t other = 0; other < rank; other++)
            place += stride[other] > stride[d] || (stride[other] == stride[d] && other < d);
        order = wf_order_with(order, place, d);
    }
    return order;
}

/* The strides, in elements, of a dense array of the box's extents. */
static inline void wf_dense_strides(const weft_box *box, wf_order order, int64_t *stride)
{
    int64_t step = 1;
    for (int32_t place = box->rank - 1; place >= 0; place--) {
        const int32_t d = wf_order_at(order, place);
        stride[d] = step;
        step *= wf_max(box->dim[d].hi - box->dim[d].lo, 1);
    }
}

#endif
