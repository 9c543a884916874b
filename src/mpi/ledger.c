#include "mpi/ledger.h"

#include <stdlib.h>
#include <string.h>

/* An account forgets its oldest boxes beyond the first, so that scattered reads stay cheap to plan.
 * Empty accounts are kept for the next step unless there are more than the second. */
enum { MOST_BOXES = 64, MANY_ACCOUNTS = 256 };

void wf_ledger_free(wf_ledger *ledger)
{
    for (size_t k = 0; k < ledger->count; k++)
        free(ledger->items[k].current.items);
    free(ledger->items);
}

static weft_status find_or_open(wf_ledger *ledger, int64_t key, wf_boxes **current)
{
    size_t at = 0;
    for (size_t end = ledger->count; at < end;) {
        const size_t middle = (at + end) / 2;
        if (ledger->items[middle].key < key)
            at = middle + 1;
        else
            end = middle;
    }
    if (at == ledger->count || ledger->items[at].key != key) {
        WF_TRY(wf_list_make_room(ledger));
        memmove(ledger->items + at + 1, ledger->items + at,
                (ledger->count++ - at) * sizeof *ledger->items);
        ledger->items[at] = (wf_account){.key = key};
    }
    *current = &ledger->items[at].current;
    return WEFT_OK;
}

static void forget_oldest(wf_boxes *current)
{
    if (current->count <= MOST_BOXES)
        return;
    memmove(current->items, current->items + current->count - MOST_BOXES,
            MOST_BOXES * sizeof *current->items);
    current->count = MOST_BOXES;
}

weft_status wf_ledger_refresh(wf_ledger *ledger, int32_t peer, bool is_mine, const weft_box *box,
                              wf_boxes *stale)
{
    wf_boxes *current = NULL;
    WF_TRY(find_or_open(ledger, 2 * (int64_t)peer + is_mine, &current));
    if (stale) {
        stale->count = 0;
        WF_TRY(wf_boxes_add(stale, box));
        for (size_t k = 0; k < current->count; k++)
            WF_TRY(wf_boxes_subtract(stale, &current->items[k]));
        if (!stale->count)
            return WEFT_OK;
    }
    WF_TRY(wf_boxes_subtract(current, box));
    WF_TRY(wf_boxes_add(current, box));
    forget_oldest(current);
    return WEFT_OK;
}

static void close_empty_accounts(wf_ledger *ledger)
{
    size_t kept = 0;
    for (size_t k = 0; k < ledger->count; k++) {
        if (ledger->items[k].current.count)
            ledger->items[kept++] = ledger->items[k];
        else
            free(ledger->items[k].current.items);
    }
    ledger->count = kept;
}

weft_status wf_ledger_outdate(wf_ledger *ledger, const weft_box *written)
{
    for (size_t k = 0; k < ledger->count; k++) {
        WF_TRY(wf_boxes_subtract(&ledger->items[k].current, written));
        forget_oldest(&ledger->items[k].current);
    }
    if (ledger->count > MANY_ACCOUNTS)
        close_empty_accounts(ledger);
    return WEFT_OK;
}
