/* The host's code knows only row-major arrays. So each strided array is copied into a row-major
 * one, in address space that is reserved for its whole slice. Only the pages of the footprint are
 * ever touched. */
#include "device/host/strided.h"

#include <string.h>
#include <sys/mman.h>

#include "device/host/host.h"
#include "util/error.h"

typedef struct {
    weft_box box, slice;
    int64_t size, stride[WEFT_MAX_RANK];
    uintptr_t base;
    char *row_major;
    bool is_joined, is_written;
} array;

static size_t row_major_size(const array *of)
{
    return (size_t)(wf_box_volume(&of->slice) * of->size);
}

static void copy_pieces(const array *of, bool back)
{
    int64_t rows[WEFT_MAX_RANK] = {0};
    wf_dense_strides(&of->slice, 0, rows);
    for (uint32_t nth = 0; nth < wf_wrap_count(&of->box, &of->slice); nth++) {
        weft_box piece;
        weft_box unwrapped;
        wf_wrap_piece(&of->box, &of->slice, nth, &piece, &unwrapped);
        int64_t row_major = 0;
        int64_t own = 0;
        for (int32_t d = 0; d < piece.rank; d++) {
            row_major += piece.dim[d].lo * rows[d];
            own += (of->is_joined ? of->box.dim[d].lo + unwrapped.dim[d].lo : piece.dim[d].lo) *
                   of->stride[d];
        }
        char *const at[] = {of->row_major + row_major * of->size,
                            (char *)(of->base + (uint64_t)(own * of->size))};
        wf_move_op move = {.element_size = of->size, .to = at[back], .from = at[!back]};
        wf_move_lay_out(&move, &piece, back ? of->stride : rows, back ? rows : of->stride);
        wf_host_move(&move);
    }
}

/* Reads an array's argument, and replaces its strides with the pitches of the whole slice. */
static array read_argument(const wf_kernel_op *launch, const weft_parameter_ *parameter,
                           const struct weft_interval *box)
{
    char *const argument = (char *)launch->args + parameter->offset;
    int64_t *const extent = (int64_t *)(void *)(argument + sizeof(void *));
    array taken = {.size = (int64_t)parameter->type.size};
    memcpy(&taken.base, argument, sizeof taken.base);
    taken.box.rank = taken.slice.rank = (int32_t)parameter->rank;
    for (uint32_t d = 0; d < parameter->rank; d++) {
        taken.box.dim[d] = box[d];
        taken.stride[d] = extent[parameter->rank + d];
        taken.slice.dim[d].hi = extent[parameter->rank + d] = extent[d];
    }
    return taken;
}

/* Two parameters that are the same slice must share one copy. */
static weft_status find_or_copy(array *arrays, uint32_t *count, array **found)
{
    array *const next = &arrays[*count];
    for (*found = arrays; *found < next; ++*found)
        if ((*found)->base == next->base && (*found)->box.rank == next->box.rank &&
            wf_box_equal(&(*found)->box, &next->box) &&
            wf_box_equal(&(*found)->slice, &next->slice))
            return WEFT_OK;
    next->row_major = mmap(NULL, row_major_size(next), PROT_READ | PROT_WRITE,
                           MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (next->row_major == MAP_FAILED)
        return wf_no_memory();
    copy_pieces(next, false);
    ++*count;
    return WEFT_OK;
}

static weft_status copy_all_in(const wf_kernel_op *launch, array *arrays, uint32_t *count)
{
    const struct weft_interval *box = launch->boxes;
    for (uint32_t n = 0, k = 0; n < launch->kernel->parameter_count; n++) {
        const weft_parameter_ *const parameter = &launch->kernel->parameters[n];
        if (parameter->role == WEFT_ROLE_VALUE_)
            continue;
        const uint32_t bit = 1U << k++;
        box += parameter->rank;
        if (!(launch->strided & bit))
            continue;
        arrays[*count] = read_argument(launch, parameter, box - parameter->rank);
        arrays[*count].is_joined = launch->joined & bit;
        if (wf_box_empty(&arrays[*count].box))
            continue;
        array *found = NULL;
        WF_TRY(find_or_copy(arrays, count, &found));
        found->is_written |= parameter->role != WEFT_ROLE_IN_;
        memcpy((char *)launch->args + parameter->offset, (void *)&found->row_major,
               sizeof found->row_major);
    }
    return WEFT_OK;
}

weft_status wf_host_run_strided(const wf_op *op)
{
    array arrays[WF_MAX_PARAMETERS];
    uint32_t count = 0;
    weft_status status = copy_all_in(op->payload, arrays, &count);
    if (status == WEFT_OK)
        status = wf_host_run(op);
    while (count--) {
        if (arrays[count].is_written)
            copy_pieces(&arrays[count], true);
        (void)munmap(arrays[count].row_major, row_major_size(&arrays[count]));
    }
    return status;
}
