/* Moving the real data through a shadow. Only the elements that enter or leave the box are touched,
 * so one that all iterations name costs nothing for each. */
#include "check/shadow.h"

/* Visits `count` neighbours in the last dimension, from the element `at`. */
typedef void visitor(wf_shadow *shadow, const int64_t *at, int64_t count);

static int64_t offset_in(const weft_box *box, const int64_t *stride, const int64_t *at)
{
    int64_t offset = 0;
    for (int32_t d = 0; d < box->rank; d++)
        offset += (at[d] - box->dim[d].lo) * stride[d];
    return offset;
}

static size_t bytes_of(const wf_shadow *shadow, int64_t count)
{
    return (size_t)count * shadow->size;
}

static const char *input_at(const wf_shadow *shadow, const int64_t *at)
{
    const wf_checked_array *const array = shadow->array;
    return (const char *)((uintptr_t)array->data +
                          bytes_of(shadow, offset_in(&array->shape, array->stride, at)));
}

static char *result_at(const wf_shadow *shadow, const int64_t *at)
{
    return shadow->result + bytes_of(shadow, offset_in(&shadow->hull, shadow->hull_stride, at));
}

/* With a coat of two poisons only the outcome matters. */
static void verify_poison(wf_shadow *shadow, int64_t place, size_t bytes)
{
    const int64_t changed = shadow->coat.changed;
    if (shadow->stray >= 0 || shadow->is_open || (changed && changed < shadow->count))
        return;
    const size_t sound = wf_poison_length(shadow->data + bytes_of(shadow, place), bytes,
                                          changed ? shadow->other : shadow->plain);
    if (sound < bytes)
        shadow->stray = place + (int64_t)(sound / shadow->size);
}

static void enter(wf_shadow *shadow, const int64_t *at, int64_t count)
{
    const int64_t place = offset_in(&shadow->box, shadow->stride, at);
    char *const row = shadow->data + bytes_of(shadow, place);
    const size_t bytes = bytes_of(shadow, count);
    verify_poison(shadow, place, bytes);
    if (shadow->coat.blanks)
        wf_poison_fill(row, bytes, shadow->blank);
    else
        memcpy(row, shadow->result ? result_at(shadow, at) : input_at(shadow, at), bytes);
}

static void verify_input(wf_shadow *shadow, int64_t place, const char *input, size_t bytes)
{
    const char *const row = shadow->data + bytes_of(shadow, place);
    if (shadow->stray >= 0 || memcmp(row, input, bytes) == 0)
        return;
    size_t sound = 0;
    while (sound + 1 < bytes && row[sound] == input[sound])
        sound++;
    shadow->stray = place + (int64_t)(sound / shadow->size);
}

static void leave(wf_shadow *shadow, const int64_t *at, int64_t count)
{
    const int64_t place = offset_in(&shadow->box, shadow->stride, at);
    char *const row = shadow->data + bytes_of(shadow, place);
    const size_t bytes = bytes_of(shadow, count);
    const size_t changed = bytes_of(shadow, wf_clamp(shadow->coat.changed - place, 0, count));
    if (shadow->result)
        memcpy(result_at(shadow, at), row, bytes);
    else
        verify_input(shadow, place, input_at(shadow, at), bytes);
    if (!shadow->is_open)
        wf_poison_fill(row, changed, shadow->other);
    wf_poison_fill(row + changed, bytes - changed, shadow->plain);
}

static void show_input(wf_shadow *shadow, const int64_t *at, int64_t count)
{
    memcpy(shadow->data + bytes_of(shadow, offset_in(&shadow->box, shadow->stride, at)),
           input_at(shadow, at), bytes_of(shadow, count));
}

static void load_result(wf_shadow *shadow, const int64_t *at, int64_t count)
{
    memcpy(result_at(shadow, at), input_at(shadow, at), bytes_of(shadow, count));
}

/* The box is not empty, and may wrap round. */
static inline void visit(wf_shadow *shadow, const weft_box *box, visitor *each_row)
{
    const weft_box *const shape = &shadow->array->shape;
    const int32_t last = box->rank - 1;
    int64_t row[WEFT_MAX_RANK] = {0};
    int64_t at[WEFT_MAX_RANK] = {0};
    for (int32_t d = 0; d <= last; d++)
        row[d] = box->dim[d].lo;
    do {
        for (int32_t d = 0; d <= last; d++)
            at[d] = row[d] < shape->dim[d].hi ? row[d] : row[d] - shape->dim[d].hi;
        for (int64_t left = wf_box_extent(box, last); left; at[last] = 0) {
            const int64_t count = wf_min(left, shape->dim[last].hi - at[last]);
            each_row(shadow, at, count);
            left -= count;
        }
    } while (weft_next_row_(row, box, box->rank));
}

static inline void visit_difference(wf_shadow *shadow, const weft_box *box, const weft_box *without,
                                    visitor *each_row)
{
    if (!wf_box_overlaps(box, without)) {
        if (!wf_box_empty(box))
            visit(shadow, box, each_row);
        return;
    }
    weft_box rest = *box;
    for (int32_t d = 0; d < box->rank; d++) {
        const struct weft_interval all = box->dim[d];
        const struct weft_interval shared = {wf_max(all.lo, without->dim[d].lo),
                                             wf_min(all.hi, without->dim[d].hi)};
        const struct weft_interval sides[] = {{all.lo, shared.lo}, {shared.hi, all.hi}};
        for (size_t k = 0; k < WF_COUNT(sides); k++) {
            rest.dim[d] = sides[k];
            if (sides[k].lo < sides[k].hi)
                visit(shadow, &rest, each_row);
        }
        rest.dim[d] = shared;
    }
}

static void visit_input(wf_shadow *shadow, const weft_box *within, visitor *each_row)
{
    const wf_checked_array *const array = shadow->array;
    const uint32_t pieces = array->data ? wf_wrap_count(&array->footprint, &array->shape) : 0;
    for (uint32_t nth = 0; nth < pieces; nth++) {
        weft_box piece;
        wf_wrap_piece(&array->footprint, &array->shape, nth, &piece, NULL);
        wf_box_intersect(&piece, within);
        if (!wf_box_empty(&piece))
            visit(shadow, &piece, each_row);
    }
}

void wf_shadow_start(wf_shadow *shadow, wf_coat coat)
{
    const weft_type *const type = &shadow->array->parameter->type;
    shadow->coat = coat;
    shadow->plain = wf_surround_poison(type, WF_PLAIN);
    shadow->other = wf_surround_poison(type, coat.surround);
    shadow->blank = wf_blank_poison(type, coat.with_second);
    shadow->is_open = coat.surround == WF_REAL && !shadow->result;
    shadow->held = (weft_box){.rank = shadow->box.rank};
    shadow->stray = -1;

    const size_t changed =
        coat.changed < shadow->count ? bytes_of(shadow, coat.changed) : shadow->bytes;
    wf_poison_fill(shadow->data, changed, shadow->other);
    if (shadow->is_open)
        visit_input(shadow, &shadow->box, show_input);
    wf_poison_fill(shadow->data + changed, shadow->bytes - changed, shadow->plain);
    if (shadow->result)
        visit_input(shadow, &shadow->hull, load_result);
}

void wf_shadow_move(wf_shadow *shadow, const weft_box *box)
{
    if (shadow->is_open && shadow->coat.changed == shadow->count)
        return;
    visit_difference(shadow, &shadow->held, box, leave);
    visit_difference(shadow, box, &shadow->held, enter);
    for (int32_t d = 0; d < box->rank; d++)
        shadow->held.dim[d] = box->dim[d];
}

void wf_shadow_end(wf_shadow *shadow)
{
    wf_shadow_move(shadow, &(weft_box){.rank = shadow->box.rank});
    verify_poison(shadow, 0, shadow->bytes);
}
