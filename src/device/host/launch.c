#include "device/host/launch.h"

#include <math.h>
#include <stdlib.h>
#include <sys/mman.h>

#include "device/host/copies.h"
#include "device/host/host.h"
#include "device/host/loop.h"
#include "kernel/footprint.h"
#include "kernel/races.h"
#include "kernel/sums.h"
#include "util/error.h"

/* A part should have this many updates, and more of them than its copies have elements. */
enum {
    FEWEST_UPDATES = 8192,
    UPDATES_PER_ELEMENT = 64,
    PARTS_PER_THREAD = 8,
    BLOCKS_PER_PART = 16
};

/* In iterations of the last index. The processor does not prefetch much shorter rows well. */
enum { SHORTEST_ROW = 512 };

enum { MAX_ORDERED_PARTS = 256, MAX_ORDERED_BYTES = 256 << 20, NO_INDEX = -1 };

typedef struct {
    void *shadows;
    size_t shadow_bytes;
    int64_t parts;
    int32_t divided_index; /* the kept index that the parts divide, or NO_INDEX */
    wf_merge_locks locks;
    wf_copies *copies[MAX_ORDERED_PARTS]; /* by part, of a sum along a dimension */
} wf_host_launch;

typedef struct {
    double updates, elements, bytes;
    uint32_t kept; /* the indices that every sum keeps */
} sum_size;

static sum_size measure(const wf_kernel_op *launch, const weft_box *box)
{
    const wf_kernel *const kernel = launch->kernel;
    weft_box boxes[WF_MAX_PARAMETERS];
    wf_array_boxes(kernel, launch->args, box, boxes);
    sum_size size = {.kept = UINT32_MAX};
    for (uint32_t k = 0; k < kernel->summary->program->array_count; k++) {
        if (!(kernel->sums.copied >> k & 1))
            continue;
        size.updates += wf_count_updates(kernel, k, box, &boxes[k]);
        size.elements += (double)wf_box_volume(&boxes[k]);
        size.bytes += (double)wf_box_volume(&boxes[k]) *
                      (double)wf_size_of(kernel->summary->program->arrays[k].element);
        size.kept &= kernel->summary->sums[k].kept;
    }
    return size;
}

/* One thread merges all the copies, so their number grows only with the root of the updates that
 * each element takes. A power of two suits most numbers of cores. */
static void choose_ordered_parts(const wf_kernel_op *launch, int32_t threads, wf_host_launch *made)
{
    const weft_box *const range = &launch->range;
    const sum_size size = measure(launch, range);
    const double worthwhile =
        launch->is_simple ? size.updates / FEWEST_UPDATES : (double)wf_box_volume(range);
    const double most = fmin(fmin(sqrt(size.updates / (size.elements + 1)) / 3, worthwhile),
                             MAX_ORDERED_BYTES / (size.bytes + 1));
    while (made->parts < MAX_ORDERED_PARTS && (double)(2 * made->parts) <= most)
        made->parts *= 2;
    int64_t longest = 2 * made->parts - 1;
    for (int32_t d = 0; d < range->rank && !launch->reduces && made->divided_index == NO_INDEX;
         d++) {
        const int64_t pieces = wf_box_extent(range, d) / (d == range->rank - 1 ? SHORTEST_ROW : 1);
        if (size.kept >> d & 1 && pieces > longest) {
            made->divided_index = d;
            longest = pieces;
        }
    }
    if (made->divided_index != NO_INDEX && threads > 1)
        made->parts =
            wf_clamp(wf_min(threads * wf_clamp(longest / 4 / threads, 1, PARTS_PER_THREAD),
                            (int64_t)worthwhile),
                     1, longest);
    else if (made->divided_index != NO_INDEX)
        made->parts = 1;
}

static int64_t parts_of_scatter(const wf_kernel_op *launch, int32_t threads)
{
    weft_box share;
    wf_cut_run(wf_cut_into(&launch->range, threads), &launch->range, 0, 1, &share);
    const sum_size size = measure(launch, &share);
    const double each = launch->kernel->sums.copied
                            ? size.updates / (size.elements * UPDATES_PER_ELEMENT + 1)
                            : PARTS_PER_THREAD;
    const int64_t parts = threads * (int64_t)fmax(fmin(each, PARTS_PER_THREAD), 1);
    return wf_clamp(wf_box_volume(&launch->range) / (launch->is_simple ? FEWEST_UPDATES : 1), 1,
                    parts);
}

/* A scatter touches its shadow at random, so large pages save most of the faults and misses. */
static weft_status make_shadows(wf_kernel_op *launch, wf_host_launch *made)
{
    const size_t size =
        wf_shadows_lay_out(launch->kernel, launch->args, &launch->range, 0, 0, NULL) + 1;
    void *const memory = mmap(NULL, size, PROT_READ | PROT_WRITE,
                              MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (memory == MAP_FAILED)
        return wf_no_memory();
    (void)madvise(memory, size, MADV_HUGEPAGE);
    made->shadows = memory;
    made->shadow_bytes = size;
    (void)wf_shadows_lay_out(launch->kernel, launch->args, &launch->range, 0, 0, memory);
    return WEFT_OK;
}

weft_status wf_host_launch_begin(wf_kernel_op *launch, int32_t threads)
{
    const wf_kernel *const kernel = launch->kernel;
    wf_host_launch *const made = launch->workspace = calloc(1, sizeof *made);
    if (!made)
        return wf_no_memory();
    made->parts = 1;
    made->divided_index = NO_INDEX;
    if (kernel->sums.is_ordered)
        choose_ordered_parts(launch, threads, made);
    else if (threads > 1)
        made->parts = parts_of_scatter(launch, threads);
    if (!launch->reduces)
        launch->cut = wf_cut_into(&launch->range, made->parts * BLOCKS_PER_PART);
    if (made->divided_index == NO_INDEX)
        made->parts = wf_min(made->parts, wf_cut_count(launch->cut, &launch->range));
    return kernel->watched ? make_shadows(launch, made) : WEFT_OK;
}

int64_t wf_host_launch_parts(const wf_kernel_op *launch)
{
    return ((const wf_host_launch *)launch->workspace)->parts;
}

static int64_t start_of_part(int64_t count, int64_t parts, int64_t part)
{
    return count / parts * part + wf_min(part, count % parts);
}

static weft_box hull_of_blocks(const wf_kernel_op *launch, int64_t first, int64_t end)
{
    weft_box hull;
    weft_box box;
    first += wf_cut_run(launch->cut, &launch->range, first, end - first, &hull);
    while (first < end) {
        first += wf_cut_run(launch->cut, &launch->range, first, end - first, &box);
        wf_box_enclose(&hull, &box);
    }
    return hull;
}

weft_status wf_host_launch_run(const wf_kernel_op *launch, int64_t part)
{
    wf_host_launch *const shared = launch->workspace;
    const wf_kernel *const kernel = launch->kernel;
    const int32_t d = shared->divided_index;
    const int64_t count = d == NO_INDEX ? wf_cut_count(launch->cut, &launch->range)
                                        : wf_box_extent(&launch->range, d);
    const int64_t first = start_of_part(count, shared->parts, part);
    const int64_t end = start_of_part(count, shared->parts, part + 1);
    if (d != NO_INDEX) {
        weft_box box = launch->range;
        box.dim[d] = (struct weft_interval){box.dim[d].lo + first, box.dim[d].lo + end};
        return wf_host_loop(kernel, launch->args, &box, NULL);
    }
    if (!kernel->sums.copied || shared->parts == 1 || (kernel->sums.is_ordered && part == 0))
        return wf_host_kernel(launch, first, end);

    const weft_box hull = hull_of_blocks(launch, first, end);
    wf_kernel_op own = *launch;
    wf_copies *copies = NULL;
    WF_TRY(wf_copies_make(kernel, &hull, &own.args, &copies));
    const weft_status status = wf_host_kernel(&own, first, end);
    if (kernel->sums.is_ordered)
        shared->copies[part] = copies;
    else
        wf_copies_merge(copies, launch->args, &shared->locks);
    return status;
}

void wf_host_launch_end(wf_kernel_op *launch)
{
    wf_host_launch *const ended = launch->workspace;
    if (!ended)
        return;
    for (int64_t part = 0; part < wf_min(ended->parts, MAX_ORDERED_PARTS); part++)
        if (ended->copies[part])
            wf_copies_merge(ended->copies[part], launch->args, &ended->locks);
    if (ended->shadows)
        (void)munmap(ended->shadows, ended->shadow_bytes);
    free(ended);
    launch->workspace = NULL;
}
