#include <stdlib.h>
#include <string.h>

#include "mpi/post.h"

wf_errand *wf_errand_new(wf_post *post, const wf_step *steps, int32_t count)
{
    wf_errand *const errand = calloc(1, sizeof *errand + (size_t)count * sizeof *steps);
    if (!errand) {
        (void)wf_mpi_no_memory();
        return NULL;
    }
    errand->node.start = wf_post_start_node;
    errand->post = post;
    errand->source = errand->target = WF_NO_VIEW;
    errand->step_count = count;
    if (count)
        memcpy(errand->steps, steps, (size_t)count * sizeof *steps);
    return errand;
}

void wf_errand_free(wf_errand *errand)
{
    free(errand->message);
    free(errand->packed);
    free(errand->theirs);
    free(errand);
}

void wf_errand_fail(wf_errand *errand, weft_status status, int code, const char *message)
{
    if (errand->status != WEFT_OK)
        return;
    errand->status = status;
    errand->code = code;
    errand->message = strdup(message);
}

static char *take_memory(wf_errand *errand, int64_t bytes)
{
    char *const memory = malloc((size_t)bytes + 1);
    if (!memory)
        wf_errand_fail(errand, WEFT_ERR_NO_MEMORY, 0, "the host has no memory to pack a message");
    return memory;
}

static const weft_view *view_at(const wf_errand *errand, int32_t nth)
{
    return nth == WF_NO_VIEW ? NULL : &errand->node.view[nth];
}

/* The steps work in the target if they can, or in the source of what only sends. */
static void find_data(wf_errand *errand)
{
    const weft_view *const source = view_at(errand, errand->source);
    const weft_view *const home =
        errand->target == WF_NO_VIEW && !errand->combine ? source : view_at(errand, errand->target);
    if (home && wf_view_is_dense(home))
        errand->data = home->ptr;
    else if (!errand->data)
        errand->data = errand->packed = take_memory(errand, errand->bytes);
    if (!errand->data || !source || errand->data == source->ptr)
        return;
    const weft_view dense = wf_view_like(source, errand->data);
    if (errand->reduction)
        wf_services()->reduce(errand->reduction, source->ptr, source->extent[0], errand->data);
    else
        wf_view_copy(&dense, source, errand->element_size);
}

static void make_room_for_theirs(wf_errand *errand)
{
    int64_t most = -1;
    for (const wf_step *step = errand->steps; step < errand->steps + errand->step_count; step++)
        if (step->merging != WF_REPLACE)
            most = wf_max(most, step->received.hi - step->received.lo);
    if (most >= 0)
        errand->theirs = take_memory(errand, most);
}

char *wf_errand_landing(const wf_errand *errand)
{
    const wf_step *const step = wf_errand_step(errand);
    if (errand->status != WEFT_OK || !errand->data)
        return NULL;
    return step->merging == WF_REPLACE ? errand->data + step->received.lo : errand->theirs;
}

static void merge(const wf_errand *errand, const wf_step *step)
{
    const int64_t count = (step->received.hi - step->received.lo) / (int64_t)errand->element_size;
    if (!count)
        return;
    char *const mine = errand->data + step->received.lo;
    const bool is_first = step->merging == WF_MINE_FIRST;
    errand->combine(errand, mine, is_first ? mine : errand->theirs,
                    is_first ? errand->theirs : mine, count);
}

static void end(wf_errand *errand)
{
    const weft_view *const target = view_at(errand, errand->target);
    if (errand->status == WEFT_OK && target && errand->packed) {
        const weft_view dense = wf_view_like(target, errand->packed);
        wf_view_copy(target, &dense, errand->element_size);
    }
    errand->next = errand->post->done;
    errand->post->done = errand;
}

/* While a step is being begun it waits for that too, so that it cannot end halfway. */
void wf_errand_count_down(wf_errand *errand)
{
    while (--errand->pending == 0) {
        if (errand->steps_begun && errand->status == WEFT_OK &&
            wf_errand_step(errand)->merging != WF_REPLACE)
            merge(errand, wf_errand_step(errand));
        if (errand->steps_begun == errand->step_count) {
            end(errand);
            return;
        }
        const wf_step *const step = &errand->steps[errand->steps_begun++];
        errand->address.phase = step->phase;
        errand->pending = 1;
        if (step->to != WF_NO_PEER)
            wf_wire_send(errand);
        if (step->from != WF_NO_PEER)
            wf_mailbox_expect(errand);
    }
}

void wf_errand_begin(wf_errand *errand)
{
    if (errand->node.status != WEFT_OK)
        wf_errand_fail(errand, errand->node.status, errand->node.code, errand->node.message);
    if (errand->status == WEFT_OK && errand->bytes) {
        find_data(errand);
        make_room_for_theirs(errand);
    }
    errand->pending = 1;
    wf_errand_count_down(errand);
}
