/* Tracks which elements of wrapped memory the waits so far must have given back, and lets the
 * program read and write those directly. This file knows only the manual's rule, and nothing of
 * Weft's own records. */
#include "model.h"

static void note_use(slice used, uint8_t queue, int number)
{
    for (int64_t n = 0, count = used.of->borrowed ? volume(used.box) : 0; n < count; n++) {
        borrowers *const of = &used.of->borrowed[nth_cell(used, n)];
        const bool is_sole = !of->queues || (of->last == number && of->is_last_sole);
        *of = (borrowers){of->queues | queue, is_sole, number};
    }
}

/* A step may use less than its slices. The elements that it leaves out keep their owner. */
void note_borrowing(const step *next, uint8_t queue, int number, bool is_replayed)
{
    note_use(next->to, queue, number);
    note_use(next->from, queue, number);

    /* A writer follows all earlier users, with three exceptions. The chunks of a strided kernel
     * leave gaps, the members of a commutative group may be reordered, and a replay may run zero
     * times. */
    if (is_replayed || !next->to.of->borrowed || next->kind == FLUSH || next->kind == PREFETCH ||
        next->kind == STRIDED || next->kind == TASK_COMMUTE)
        return;
    const slice written = written_footprint(next);
    for (int64_t n = 0, count = volume(written.box); n < count; n++)
        written.of->borrowed[nth_cell(written, n)].is_last_sole = true;
}

/* Reads and changes each element that the program owns. */
static void use_directly(array *wrapped)
{
    const slice all = whole(wrapped);
    for (int64_t n = 0, count = volume(all.box); n < count; n++) {
        const int64_t at = nth_cell(all, n);
        if (wrapped->borrowed[at].queues || wrapped->spoiled[at])
            continue;
        uint32_t *const element = &wrapped->host[host_offset(wrapped, nth_point(all.box, n))];
        if (!check_value(all, n, *element))
            return;
        *element = wrapped->values[at] = 5 * wrapped->values[at] + 1;
    }
}

void note_queue_wait(array *const *arrays, uint8_t queue)
{
    for (array *const *each = arrays; each < arrays + ARRAYS; each++) {
        if (!(*each)->borrowed)
            continue;
        for (int64_t n = 0, count = volume((*each)->shape); n < count; n++)
            (*each)->borrowed[n].queues &= (uint8_t)~queue;
        use_directly(*each);
    }
}

void note_event_wait(array *const *arrays, int number, uint8_t in_order_queue)
{
    for (array *const *each = arrays; each < arrays + ARRAYS; each++) {
        if (!(*each)->borrowed)
            continue;
        for (int64_t n = 0, count = volume((*each)->shape); n < count; n++) {
            borrowers *const of = &(*each)->borrowed[n];
            if ((of->last == number && of->is_last_sole) ||
                (of->last <= number && of->queues == in_order_queue))
                of->queues = 0;
        }
        use_directly(*each);
    }
}
