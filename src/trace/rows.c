/* Rows for holds. Any number of holds may be open at once, but viewers such as Perfetto need the
 * events of one row to nest or to be disjoint. */
#include "trace/writer.h"

/* Holds arrive in the order of their ends. So if the least recently used row is still busy when
 * this hold starts, then all rows are. */
static uint32_t extra_row_for(wf_trace_writer *writer, int64_t start, int64_t end)
{
    const uint32_t count = writer->extra_rows.count, latest = writer->latest_extra_row;
    uint32_t chosen = count ? writer->extra_rows.items[latest].next : 0;
    if (!count || writer->extra_rows.items[chosen].held_until > start) {
        if (!wf_list_reserve(&writer->extra_rows, 1))
            return WF_FIRST_HELD_ROW; /* Without memory, an overlap is better than a lost hold. */
        writer->extra_rows.items[count].next = chosen;
        writer->extra_rows.items[latest].next = chosen = writer->extra_rows.count++;
        wf_write_row_name(writer, WF_FIRST_EXTRA_ROW + chosen, "held ", WF_HELD_ROWS + chosen);
    }
    writer->extra_rows.items[chosen].held_until = end;
    writer->latest_extra_row = chosen;
    return WF_FIRST_EXTRA_ROW + chosen;
}

uint32_t wf_row_for_hold(wf_trace_writer *writer, int64_t start, int64_t end)
{
    for (uint32_t k = 0; k < WF_HELD_ROWS; k++) {
        if (writer->held_until[k] > start)
            continue;
        if (!writer->held_until[k])
            wf_write_row_name(writer, WF_FIRST_HELD_ROW + k, "held ", k);
        writer->held_until[k] = end;
        return WF_FIRST_HELD_ROW + k;
    }
    return extra_row_for(writer, start, end);
}
