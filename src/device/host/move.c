/* Copies and fills on the calling thread. */
#include <string.h>

#include "device/host/host.h"

/* A row is filled by repeating at most this much of its start, which stays in the cache. */
enum { FILL_SOURCE_BYTES = 4096 };
enum { STRIP = 32 };

static void fill_row(char *row, size_t bytes, const char *element, size_t element_size)
{
    memcpy(row, element, element_size);
    for (size_t done = element_size, source = element_size; done < bytes;) {
        const size_t count = source < bytes - done ? source : bytes - done;
        memcpy(row + done, row, count);
        done += count;
        if (source < FILL_SOURCE_BYTES)
            source = done;
    }
}

/* This is inlined for each common size, which turns the memcpy into one instruction. */
static inline __attribute__((always_inline)) void gather(char *to, const char *from, int64_t stride,
                                                         int64_t count, size_t size)
{
    for (int64_t k = 0; k < count; k++)
        memcpy(to + (size_t)k * size, from + k * stride, size);
}

static void gather_row(char *to, const char *from, int64_t stride, int64_t count, int64_t size)
{
    if (size == sizeof(uint64_t))
        gather(to, from, stride, count, sizeof(uint64_t));
    else if (size == sizeof(uint32_t))
        gather(to, from, stride, count, sizeof(uint32_t));
    else
        gather(to, from, stride, count, (size_t)size);
}

/* Copies in strips that are narrow enough for the source's cache lines to stay cached from one row
 * to the next. */
static void transpose_box(const wf_move_op *move, const weft_box *box)
{
    const int32_t last = box->rank - 1;
    const int32_t across = wf_order_at(wf_order_of(move->from_stride, box->rank), last);
    const int64_t rows = across == last ? 1 : wf_box_extent(box, across);
    const int64_t columns = wf_box_extent(box, last);
    weft_box planes = *box;
    planes.dim[across].hi = planes.dim[across].lo + 1;
    int64_t at[WEFT_MAX_RANK] = {0};
    for (int32_t d = 0; d < box->rank; d++)
        at[d] = box->dim[d].lo;
    do {
        int64_t to = 0;
        int64_t from = 0;
        wf_move_offsets(move, at, &to, &from);
        for (int64_t column = 0; column < columns; column += STRIP)
            for (int64_t row = 0; row < rows; row++)
                gather_row(
                    move->to + to + row * move->to_stride[across] + column * move->element_size,
                    move->from + from + row * move->from_stride[across] +
                        column * move->from_stride[last],
                    move->from_stride[last], wf_min(STRIP, columns - column), move->element_size);
    } while (weft_next_row_(at, &planes, box->rank));
}

void wf_host_move_box(const wf_move_op *move, const weft_box *box)
{
    if (move->from && move->from_stride[box->rank - 1] != move->element_size) {
        transpose_box(move, box);
        return;
    }
    const size_t bytes = (size_t)(wf_box_extent(box, box->rank - 1) * move->element_size);
    const bool uniform = !move->from && wf_move_is_uniform(move);
    int64_t at[WEFT_MAX_RANK] = {0};
    for (int32_t d = 0; d < box->rank; d++)
        at[d] = box->dim[d].lo;
    do {
        int64_t to = 0;
        int64_t from = 0;
        wf_move_offsets(move, at, &to, &from);
        if (move->from)
            /* Not memcpy: the destination of weft_get may be the buffer's own wrapped memory. */
            memmove(move->to + to, move->from + from, bytes);
        else if (uniform)
            memset(move->to + to, move->element[0], bytes);
        else
            fill_row(move->to + to, bytes, move->element, (size_t)move->element_size);
    } while (weft_next_row_(at, box, box->rank));
}

void wf_host_move_block(const wf_move_op *move, int64_t block)
{
    weft_box box;
    wf_cut_run(move->cut, &move->shape, block, 1, &box);
    wf_host_move_box(move, &box);
}

void wf_host_move(const wf_move_op *move)
{
    wf_host_move_box(move, &move->shape);
}
