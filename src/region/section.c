#include "region/section.h"

#include <string.h>

#include "region/order.h"

wf_section wf_section_of_box(const weft_box *whole, const weft_box *box, wf_section_form *room)
{
    *room = (wf_section_form){*whole, wf_box_shape(box), {0}};
    wf_dense_strides(whole, 0, room->step);
    const int64_t offset = wf_section_start((wf_section){room, 0}, box);
    wf_section_form_tidy(room);
    return (wf_section){room, offset};
}

/* A dimension with one index never takes its step, so it gets the one that suits pitches. */
void wf_section_form_tidy(wf_section_form *form)
{
    const wf_section_form given = *form;
    memset(form, 0, sizeof *form);
    form->whole.rank = given.whole.rank;
    form->shape.rank = given.shape.rank;
    for (int32_t a = 0; a < given.whole.rank; a++)
        form->whole.dim[a].hi = given.whole.dim[a].hi;
    int64_t next = 1;
    for (int32_t d = given.shape.rank - 1; d >= 0; d--) {
        form->shape.dim[d].hi = given.shape.dim[d].hi;
        next = given.shape.dim[d].hi > 1 && !wf_box_empty(&given.shape) ? given.step[d] : next;
        form->step[d] = next;
    }
}

int64_t wf_section_start(wf_section section, const weft_box *part)
{
    int64_t number = section.offset;
    for (int32_t d = 0; d < part->rank; d++)
        number += part->dim[d].lo * section.form->step[d];
    return number;
}

/* The element numbers of a part, or their remainders: first + i0 * step[0] + ... */
typedef struct {
    int64_t first;
    int32_t rank;
    int64_t step[WEFT_MAX_RANK], last_index[WEFT_MAX_RANK];
} progression;

static progression progression_of(wf_section section, const weft_box *part)
{
    progression made = {wf_section_start(section, part), part->rank, {0}, {0}};
    for (int32_t d = 0; d < part->rank; d++) {
        made.last_index[d] = wf_box_extent(part, d) - 1;
        made.step[d] = made.last_index[d] ? section.form->step[d] : 0;
    }
    return made;
}

static int64_t last_of(const progression *numbers)
{
    int64_t last = numbers->first;
    for (int32_t d = 0; d < numbers->rank; d++)
        last += numbers->step[d] * numbers->last_index[d];
    return last;
}

/* The result has the numbers' remainders only if its last number is below the modulus. */
static progression modulo(progression numbers, int64_t modulus)
{
    numbers.first = (numbers.first % modulus + modulus) % modulus;
    for (int32_t d = 0; d < numbers.rank; d++)
        numbers.step[d] %= modulus;
    return numbers;
}

uint32_t wf_section_hull(wf_section section, const weft_box *part, weft_box *hull)
{
    const weft_box *const whole = &section.form->whole;
    *hull = (weft_box){.rank = whole->rank};
    if (wf_box_empty(part))
        return 0;
    const progression numbers = progression_of(section, part);
    uint32_t carries = 0;
    int64_t unit = 1;
    for (int32_t a = whole->rank - 1; a >= 0; unit *= whole->dim[a--].hi) {
        const progression within = modulo(numbers, unit * whole->dim[a].hi);
        hull->dim[a] = (struct weft_interval){within.first / unit, last_of(&within) / unit + 1};
        if (hull->dim[a].hi <= whole->dim[a].hi)
            continue;
        hull->dim[a] = whole->dim[a];
        carries |= 1U << a;
    }
    return carries;
}

bool wf_section_is_box(wf_section section, const weft_box *part)
{
    weft_box hull;
    (void)wf_section_hull(section, part, &hull);
    return wf_box_volume(&hull) == wf_box_volume(part);
}

/* Turns a difference of element numbers into one of places in memory. */
static int64_t distance_in(const weft_box *whole, const int64_t *stride, int64_t number)
{
    int64_t distance = 0;
    for (int32_t a = whole->rank - 1; a > 0; number /= whole->dim[a--].hi)
        distance += number % whole->dim[a].hi * stride[a];
    return distance + number * stride[0];
}

int64_t wf_section_locate(wf_section section, const weft_box *part, const weft_box *stored,
                          const int64_t *stored_stride, int64_t *stride)
{
    const wf_section_form *const form = section.form;
    int64_t place = distance_in(&form->whole, stored_stride, wf_section_start(section, part));
    for (int32_t a = 0; a < stored->rank; a++)
        place -= stored->dim[a].lo * stored_stride[a];
    int64_t next = 1;
    for (int32_t d = form->shape.rank - 1; d >= 0; d--) {
        if (form->shape.dim[d].hi > 1)
            next = distance_in(&form->whole, stored_stride, form->step[d]);
        stride[d] = next;
        place -= part->dim[d].lo * next;
    }
    return place;
}

/* Rows of one element may be padded, so a step of 1 need not be a stride of 1. */
bool wf_section_skips(const wf_section_form *form)
{
    const int32_t last = form->shape.rank - 1;
    return form->shape.dim[last].hi > 1 && !wf_box_empty(&form->shape) &&
           (form->step[last] != 1 || form->whole.dim[form->whole.rank - 1].hi == 1);
}

/* In every memory, a stride of the buffer is a multiple of those that follow it. */
static bool divides_in_memory(const weft_box *whole, int64_t inner, int64_t outer)
{
    int64_t unit = 1;
    int32_t a = whole->rank - 1;
    for (; a > 0 && inner % (unit * whole->dim[a].hi) == 0; a--)
        unit *= whole->dim[a].hi;
    return outer % inner == 0 &&
           (inner == unit || inner == outer || a == 0 || outer < unit * whole->dim[a].hi);
}

bool wf_section_has_pitches(const wf_section_form *form)
{
    for (int32_t d = 1; d < form->shape.rank - 1 && !wf_box_empty(&form->shape); d++)
        if (!divides_in_memory(&form->whole, form->step[d], form->step[d - 1]))
            return false;
    return !wf_section_skips(form);
}

static int64_t common_divisor(int64_t a, int64_t b)
{
    return b ? common_divisor(b, a % b) : a;
}

/* Two parts are apart if their remainders are. Each round removes the longest step, so that the
 * columns of a matrix, say, are told apart by their places in a row. */
bool wf_sections_may_overlap(wf_section a, const weft_box *part_a, wf_section b,
                             const weft_box *part_b)
{
    progression both[] = {progression_of(a, part_a), progression_of(b, part_b)};
    for (;;) {
        const int64_t start = wf_min(both[0].first, both[1].first);
        int64_t longest = 0;
        int64_t divisor = 0;
        if (last_of(&both[0]) < both[1].first || last_of(&both[1]) < both[0].first)
            return false;
        for (size_t k = 0; k < WF_COUNT(both); k++) {
            both[k].first -= start;
            for (int32_t d = 0; d < both[k].rank; d++) {
                longest = wf_max(longest, both[k].step[d]);
                divisor = common_divisor(divisor, both[k].step[d]);
            }
        }
        if (!longest || !divisor) /* Each is a single number, and they are equal. */
            return true;
        if ((both[0].first + both[1].first) % divisor)
            return false;
        for (size_t k = 0; k < WF_COUNT(both); k++) {
            both[k] = modulo(both[k], longest);
            if (last_of(&both[k]) >= longest)
                return true;
        }
    }
}
