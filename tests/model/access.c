/* Host access, checked against the model. */
#include "model.h"

static weft_status status_of(slice which)
{
    return is_spoiled(which) ? WEFT_ERR_TASK : WEFT_OK;
}

slice whole(array *of)
{
    return (slice){of, of->shape};
}

bool check_value(slice which, int64_t n, uint32_t got)
{
    if (CHECK_EQ(got, which.of->values[nth_cell(which, n)]))
        return true;
    note("at element %lld of %s", (long long)n, describe(which));
    return false;
}

void check_host(slice which)
{
    for (int64_t n = 0, count = volume(which.box); n < count; n++) {
        const uint32_t got = which.of->host[host_offset(which.of, nth_point(which.box, n))];
        if (!which.of->spoiled[nth_cell(which, n)] && !check_value(which, n, got))
            return;
    }
}

void check_written_back(array *wrapped)
{
    check_host(whole(wrapped));
    for (int64_t n = 0, count = volume(wrapped->shape); n < count; n++)
        wrapped->host[host_offset(wrapped, nth_point(wrapped->shape, n))] = PADDING;
    for (int64_t k = 0; k < wrapped->host_size; k++)
        CHECK_EQ(wrapped->host[k], PADDING);
}

void get(slice which)
{
    LOG("get %s", describe(which));
    const int64_t count = volume(which.box);
    uint32_t *const dense = arena_alloc((size_t)count * sizeof *dense);
    if (CHECK_STATUS(weft_get(handle_of(which), dense), status_of(which)) && !is_spoiled(which))
        for (int64_t n = 0; n < count && check_value(which, n, dense[n]);)
            n++;
}

/* Puts random values in the model, and returns them. */
static const uint32_t *overwrite(slice which)
{
    const int64_t count = volume(which.box);
    uint32_t *const dense = arena_alloc((size_t)count * sizeof *dense);
    for (int64_t n = 0; n < count; n++) {
        which.of->values[nth_cell(which, n)] = dense[n] = random_word();
        which.of->spoiled[nth_cell(which, n)] = false;
    }
    return dense;
}

void put(slice which)
{
    LOG("put %s", describe(which));
    CHECK_OK(weft_put(handle_of(which), overwrite(which)));
}

void map(slice which, void (*meanwhile)(void))
{
    const weft_mode mode = (weft_mode)random_between(WEFT_READ, WEFT_UPDATE);
    const weft_status wanted = mode == WEFT_WRITE ? WEFT_OK : status_of(which);
    const int64_t count = volume(which.box);
    weft_view view;
    LOG("map %s in mode %d", describe(which), mode);
    if (!CHECK_STATUS(weft_map(handle_of(which), mode, &view), wanted) || wanted != WEFT_OK)
        return;
    uint32_t *const shown = view.ptr;
    for (int64_t n = 0; mode != WEFT_WRITE && n < count; n++)
        if (!check_value(which, n, shown[view_offset(&view, n)]))
            break;

    /* Work that is submitted during the map is ordered after the map, however late the program
     * writes to it. */
    const uint32_t *const dense = mode == WEFT_READ ? NULL : overwrite(which);
    meanwhile();
    for (int64_t n = 0; dense && n < count; n++)
        shown[view_offset(&view, n)] = dense[n];
    CHECK_OK(weft_unmap(handle_of(which)));
}

void release(array *old)
{
    LOG("release %s", describe(whole(old)));
    CHECK_STATUS(weft_buffer_release(old->handle), old->host ? status_of(whole(old)) : WEFT_OK);
    if (old->host)
        check_written_back(old);
    old->released = true;
}
