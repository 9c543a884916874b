#include "device/host/fused.h"

#include <string.h>

#include "device/host/loop.h"
#include "region/box.h"

/* PIECE_BYTES counts all arrays together. A piece's length is also a multiple of the SIMD lanes, so
 * that reductions keep their order. */
enum { PIECE_BYTES = 16 * 1024, LONGEST_PIECE = 2048 };
enum { SCRATCH_BYTES = WF_MAX_HELD_BYTES * WEFT_LANES_ };

static int64_t piece_length(const wf_recipe *recipe)
{
    int64_t bytes = 1;
    for (uint32_t k = 0; k < recipe->array_count; k++)
        bytes += (int64_t)wf_fused_parameter(recipe, &recipe->arrays[k])->type.size;
    return wf_clamp(PIECE_BYTES / bytes, WEFT_LANES_, LONGEST_PIECE) / WEFT_LANES_ * WEFT_LANES_;
}

static wf_cut cut_into_pieces(const weft_box *box, int64_t length)
{
    int32_t d = box->rank - 1;
    for (; d > 0 && wf_box_extent(box, d) <= length; d--)
        length /= wf_box_extent(box, d);
    return (wf_cut){d, length};
}

/* Points a temporary's argument at the scratch memory for this piece. A temporary's subscripts are
 * the indices plus constants. The constants, `corner`, were passed in place of its pitches. */
static void point_at(char *argument, const weft_parameter_ *parameter, const char *scratch,
                     const weft_box *piece, const int64_t *corner)
{
    int64_t *const pitch = (int64_t *)(void *)(argument + sizeof(void *)) + parameter->rank;
    uint64_t offset = 0;
    for (int32_t d = 0; d < piece->rank; d++) {
        pitch[d] = wf_box_extent(piece, d);
        offset = offset * (uint64_t)pitch[d] + (uint64_t)piece->dim[d].lo + (uint64_t)corner[d];
    }
    const uintptr_t base = (uintptr_t)scratch - offset * parameter->type.size;
    memcpy(argument, &base, sizeof base);
}

typedef struct {
    const wf_recipe *recipe;
    const char *given;
    char *args; /* a copy, in which temporaries point into the scratch memory */
    /* Each temporary's memory, or each reduction's SIMD lanes. */
    char *scratch[WF_MAX_PARAMETERS];
} run;

static weft_status run_member(const run *self, const wf_member *member, const weft_box *piece)
{
    const wf_kernel *const kernel = member->kernel;
    void *lanes[WF_MAX_PARAMETERS];
    uint32_t reductions = 0;
    for (uint32_t n = 0, k = 0; n < kernel->parameter_count; n++) {
        const weft_parameter_ *const parameter = &kernel->parameters[n];
        if (parameter->role == WEFT_ROLE_VALUE_)
            continue;
        const uint32_t array = member->arrays[k++];
        const size_t at = member->args_at + parameter->offset;
        if (!parameter->rank)
            lanes[reductions++] = self->scratch[array];
        else if (self->recipe->arrays[array].is_temporary)
            point_at(self->args + at, parameter, self->scratch[array], piece,
                     (const int64_t *)(const void *)(self->given + at + sizeof(void *)) +
                         parameter->rank);
    }
    return wf_host_loop(kernel, self->args + member->args_at, piece, lanes);
}

weft_status wf_host_fused_loop(const void *args, const weft_box *box, void *const *lanes)
{
    const wf_fused_head *const head = args;
    const wf_recipe *const recipe = &head->fusion->recipe;
    alignas(WF_CACHE_LINE) char copy[WF_MAX_FUSED_ARGUMENT_BYTES];
    alignas(WF_CACHE_LINE) char scratch[SCRATCH_BYTES];
    run self = {recipe, args, memcpy(copy, args, head->fusion->kernel.args_size), {NULL}};
    const int64_t length = piece_length(recipe);
    size_t bytes[WF_MAX_PARAMETERS];
    for (size_t k = 0, used = 0; k < recipe->array_count; used += bytes[k++]) {
        const weft_parameter_ *const parameter = wf_fused_parameter(recipe, &recipe->arrays[k]);
        bytes[k] = recipe->arrays[k].is_temporary ? (size_t)length * parameter->type.size : 0;
        self.scratch[k] = parameter->rank ? scratch + used : *lanes++;
    }

    const wf_cut cut = cut_into_pieces(box, length);
    for (int64_t nth = 0, count = wf_cut_count(cut, box); nth < count; nth++) {
        weft_box piece;
        wf_cut_run(cut, box, nth, 1, &piece);
        for (uint32_t k = 0; k < recipe->array_count; k++)
            if (bytes[k] && recipe->arrays[k].loads)
                memset(self.scratch[k], 0, bytes[k]);
        for (uint32_t m = 0; m < recipe->member_count; m++)
            if (!(head->skipped >> m & 1))
                WF_TRY(run_member(&self, &recipe->members[m], &piece));
    }
    return WEFT_OK;
}
