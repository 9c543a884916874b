/* A shadow's memory. */
#include <math.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "check/shadow.h"
#include "util/error.h"

#define KIB 1024.0
#define MIB (KIB * KIB)
#define LEAST_MARGIN (64 * MIB)
#define MOST_MARGIN (16 * KIB * MIB)

enum { WIDEST_PADDING = 1 << 16, MARGIN_ROWS = 1024, PAGES_AT_ONCE = 8192 };

static size_t page_size(void)
{
    return (size_t)sysconf(_SC_PAGESIZE);
}

static double padded_bytes(const weft_box *box, int64_t padding, size_t size)
{
    double bytes = (double)size;
    for (int32_t d = 0; d < box->rank; d++)
        bytes *= (double)(wf_box_extent(box, d) + 2 * padding);
    return bytes;
}

static weft_box box_around(const wf_shadow *shadow, bool is_roomy)
{
    const weft_box *const shape = &shadow->array->shape;
    const double spare = is_roomy ? 8 * MIB : 16 * KIB;
    const bool takes_all = padded_bytes(shape, 1, shadow->size) <=
                           2 * padded_bytes(&shadow->hull, 1, shadow->size) + 4 * spare;
    weft_box box = takes_all ? *shape : shadow->hull;
    const double most = 1.25 * padded_bytes(&box, 1, shadow->size) + spare;
    int64_t padding = 1;
    while (padding < WIDEST_PADDING && padded_bytes(&box, 2 * padding, shadow->size) <= most)
        padding *= 2;
    for (int32_t d = 0; d < box.rank; d++)
        box.dim[d] = (struct weft_interval){box.dim[d].lo - padding, box.dim[d].hi + padding};
    return box;
}

static int64_t lay_out(const weft_box *box, int64_t *stride)
{
    int64_t count = 1;
    for (int32_t d = box->rank - 1; d >= 0; d--) {
        stride[d] = count;
        count *= wf_box_extent(box, d);
    }
    return count;
}

/* Enough for any index of the slice, and for one that poison has made. */
static size_t margin_for(const wf_shadow *shadow)
{
    double reach = (double)MARGIN_ROWS * (double)shadow->stride[0];
    for (int32_t d = 0; d < shadow->box.rank; d++)
        reach += (double)shadow->array->shape.dim[d].hi * (double)shadow->stride[d];
    return wf_align((size_t)fmin(LEAST_MARGIN + reach * (double)shadow->size, MOST_MARGIN),
                    page_size());
}

/* Under a limit on address space the margins shrink. */
static bool map(wf_shadow *shadow)
{
    for (size_t margin = margin_for(shadow); margin; margin = margin / 4 & -page_size()) {
        const size_t total = shadow->bytes + 2 * margin;
        char *const start = mmap(NULL, total, PROT_READ | PROT_WRITE,
                                 MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
        if (start == MAP_FAILED)
            continue;
        (void)madvise(start, total, MADV_NOHUGEPAGE);
        shadow->data = start + margin;
        shadow->margin = margin;
        /* After mlockall, and in some sandboxes, every page counts as resident. */
        unsigned char resident = 1;
        shadow->sees_margins = mincore(start, 1, &resident) == 0 && !(resident & 1);
        return true;
    }
    return false;
}

weft_status wf_shadow_open(wf_shadow *shadow, const wf_checked_array *array, const weft_box *hull,
                           bool is_roomy)
{
    shadow->array = array;
    shadow->size = array->parameter->type.size;
    shadow->hull = *hull;
    shadow->box = box_around(shadow, is_roomy);
    const double bytes = padded_bytes(&shadow->box, 0, shadow->size);
    const double needed = array->is_written ? 3 * bytes : bytes;
    /* Filling more than the machine has would end the process. */
    bool fits = needed < MIB || needed < (double)sysconf(_SC_PHYS_PAGES) * (double)page_size() / 2;
    if (fits) {
        shadow->count = lay_out(&shadow->box, shadow->stride);
        shadow->bytes = wf_align((size_t)shadow->count * shadow->size, page_size());
        fits = map(shadow);
    }
    if (fits && array->is_written) {
        const size_t count = (size_t)lay_out(hull, shadow->hull_stride) + 1;
        shadow->result = calloc(count, shadow->size);
        shadow->expected = calloc(count, shadow->size);
        fits = shadow->result && shadow->expected;
    }
    return fits ? WEFT_OK
                : wf_fail(WEFT_ERR_NO_MEMORY, "the host has no %.0f bytes for copies of '%s'",
                          needed, array->parameter->name);
}

void wf_shadow_close(wf_shadow *shadow)
{
    if (shadow->data)
        (void)munmap(shadow->data - shadow->margin, shadow->bytes + 2 * shadow->margin);
    free(shadow->result);
    free(shadow->expected);
}

void wf_shadow_bind(const wf_shadow *shadow, const wf_checked_array *array, char *args)
{
    uintptr_t base = (uintptr_t)shadow->data;
    for (int32_t d = 0; d < shadow->box.rank; d++) {
        const int64_t pitch = wf_box_extent(&shadow->box, d);
        memcpy(args + array->pitches_at + (size_t)d * sizeof pitch, &pitch, sizeof pitch);
        base -= (uint64_t)shadow->box.dim[d].lo * (uint64_t)shadow->stride[d] * shadow->size;
    }
    memcpy(args + array->parameter->offset, &base, sizeof base);
}

static const char *first_resident_page(char *start, size_t bytes)
{
    const size_t page = page_size();
    unsigned char resident[PAGES_AT_ONCE];
    for (size_t done = 0; done < bytes / page; done += PAGES_AT_ONCE) {
        const size_t pages = (size_t)wf_min(PAGES_AT_ONCE, (int64_t)(bytes / page - done));
        if (mincore(start + done * page, pages * page, resident) != 0)
            return NULL;
        for (size_t k = wf_poison_length((const char *)resident, pages, 0); k < pages; k++)
            if (resident[k] & 1)
                return start + (done + k) * page;
    }
    return NULL;
}

static int64_t divide_down(int64_t a, int64_t b)
{
    return a / b - (a % b < 0);
}

bool wf_shadow_find_far(const wf_shadow *shadow, int64_t *place, bool *is_write)
{
    if (!shadow->sees_margins)
        return false;
    const char *page = first_resident_page(shadow->data + shadow->bytes, shadow->margin);
    page = page ? page : first_resident_page(shadow->data - shadow->margin, shadow->margin);
    if (!page)
        return false;
    const size_t zeros = wf_poison_length(page, page_size(), 0);
    *is_write = zeros < page_size();
    *place = divide_down(page + (*is_write ? zeros : 0) - shadow->data, (int64_t)shadow->size);
    return true;
}

void wf_index_at(const weft_box *box, int64_t place, int64_t *index)
{
    for (int32_t d = box->rank - 1; d > 0; d--) {
        const int64_t rows = divide_down(place, wf_box_extent(box, d));
        index[d] = box->dim[d].lo + place - rows * wf_box_extent(box, d);
        place = rows;
    }
    index[0] = box->dim[0].lo + place;
}
