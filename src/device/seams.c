/* The host's code cannot wrap an index, so each array with a seam is laid out in address space
 * reserved for its whole slice. Only the pages of the footprint are ever touched. */
#include "device/seams.h"

#include <string.h>
#include <sys/mman.h>

#include "device/host.h"
#include "util/error.h"

typedef struct {
    const weft_parameter_ *parameter;
    weft_box box, slice;
    char *dense, *spread;
    size_t spread_size;
} array;

/* Returns the offset, in bytes, of `at` in a dense array of this shape. */
static int64_t lay_out(const array *of, const weft_box *shape, const weft_box *at, int64_t *stride)
{
    int64_t offset = 0;
    for (int64_t d = shape->rank - 1, step = 1; d >= 0; d--) {
        stride[d] = step;
        offset += at->dim[d].lo * step;
        step *= wf_box_extent(shape, (int32_t)d);
    }
    return offset * (int64_t)of->parameter->type.size;
}

static void copy_pieces(const array *of, bool back)
{
    for (uint32_t nth = 0; nth < wf_wrap_count(&of->box, &of->slice); nth++) {
        weft_box piece;
        weft_box unwrapped;
        wf_wrap_piece(&of->box, &of->slice, nth, &piece, &unwrapped);
        int64_t stride[2][WEFT_MAX_RANK];
        char *const at[] = {of->spread + lay_out(of, &of->slice, &piece, stride[0]),
                            of->dense + lay_out(of, &of->box, &unwrapped, stride[1])};
        wf_move_op move = {
            .element_size = (int64_t)of->parameter->type.size, .to = at[back], .from = at[!back]};
        wf_move_lay_out(&move, &piece, stride[back], stride[!back]);
        wf_host_move(&move);
    }
}

static weft_status spread_out(array *of, char *argument)
{
    const int32_t rank = of->box.rank;
    int64_t *const extent = (int64_t *)(void *)(argument + sizeof(void *));
    int64_t stride[WEFT_MAX_RANK];
    uintptr_t base = 0;
    memcpy(&base, argument, sizeof base);
    of->dense = (char *)(base + (uint64_t)lay_out(of, &of->box, &of->box, stride));
    of->slice.rank = rank;
    for (int32_t d = 0; d < rank; d++)
        of->slice.dim[d].hi = extent[rank + d] = extent[d];

    of->spread_size = (size_t)wf_box_volume(&of->slice) * of->parameter->type.size;
    of->spread = mmap(NULL, of->spread_size, PROT_READ | PROT_WRITE,
                      MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (of->spread == MAP_FAILED)
        return wf_fail(WEFT_ERR_NO_MEMORY, "the host has no address space for '%s'",
                       of->parameter->name);
    memcpy(argument, (void *)&of->spread, sizeof of->spread);
    copy_pieces(of, false);
    return WEFT_OK;
}

weft_status wf_host_run_with_seams(const wf_op *op)
{
    const wf_kernel_op *const launch = op->payload;
    const struct weft_interval *seam = launch->seams;
    array arrays[WF_MAX_PARAMETERS];
    uint32_t count = 0;
    weft_status status = WEFT_OK;
    for (uint32_t k = 0; k < launch->kernel->parameter_count && status == WEFT_OK; k++) {
        const weft_parameter_ *const parameter = &launch->kernel->parameters[k];
        array *const next = &arrays[count];
        *next = (array){.parameter = parameter, .box.rank = (int32_t)parameter->rank};
        for (uint32_t d = 0; d < parameter->rank; d++)
            next->box.dim[d] = *seam++;
        if (!parameter->rank || wf_box_empty(&next->box))
            continue;
        status = spread_out(next, (char *)launch->args + parameter->offset);
        count += status == WEFT_OK;
    }
    if (status == WEFT_OK)
        status = wf_host_run(op);
    while (count--) {
        if (arrays[count].parameter->role != WEFT_ROLE_IN_)
            copy_pieces(&arrays[count], true);
        (void)munmap(arrays[count].spread, arrays[count].spread_size);
    }
    return status;
}
