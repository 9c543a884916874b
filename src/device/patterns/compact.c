/* Compaction and partition on the host. The first round counts the flags of each block, and the
 * second moves the elements. The loops have no branch on a flag, since flags are often random. */
#include <stdlib.h>

#include "device/patterns/patterns.h"
#include "util/integer.h"

enum { COUNT_ROUND, MOVE_ROUND };

/* The blocks divide only the elements below the limit. */
static int64_t block_start(const wf_pattern_op *op, int64_t block)
{
    const wf_selection *const selection = &op->selection;
    const int64_t blocks = wf_pattern_blocks(op);
    const int64_t count =
        selection->limit
            ? wf_clamp(wf_load_integer(selection->limit, (uint64_t)abs(selection->limit_kind),
                                       selection->limit_kind < 0),
                       0, op->count)
            : op->count;
    return count / blocks * block + wf_min(block, count % blocks);
}

WF_INLINE bool is_set(const void *flags, int64_t k, size_t size)
{
    return size == sizeof(uint8_t)    ? ((const uint8_t *)flags)[k] != 0
           : size == sizeof(uint16_t) ? ((const uint16_t *)flags)[k] != 0
           : size == sizeof(uint32_t) ? ((const uint32_t *)flags)[k] != 0
                                      : ((const uint64_t *)flags)[k] != 0;
}

WF_INLINE void move(const wf_pattern_op *op, int64_t block, size_t flag_size, size_t size)
{
    const void *const flags = op->selection.flags;
    const int64_t *const before = op->work;
    const char *const from = op->from;
    char *const to = op->to;
    int64_t k = block_start(op, block);
    int64_t place = before[block];
    if (op->pattern.kind == WF_COMPACT) {
        /* An element without a flag is overwritten by the next one that has a flag. */
        for (const int64_t end = before[block + 1]; place < end; k++) {
            memcpy(to + (size_t)place * size, from + (size_t)k * size, size);
            place += is_set(flags, k, flag_size);
        }
        return;
    }
    const int64_t others = before[wf_pattern_blocks(op)];
    for (const int64_t end = block_start(op, block + 1); k < end; k++) {
        const int64_t is_chosen = is_set(flags, k, flag_size);
        const int64_t at = place + ((is_chosen - 1) & (others + k - 2 * place));
        memcpy(to + (size_t)at * size, from + (size_t)k * size, size);
        place += is_chosen;
    }
}

WF_INLINE void run_block(const wf_pattern_op *op, int64_t block, size_t flag_size)
{
    const size_t size = op->pattern.value_size;
    if (op->round == COUNT_ROUND) {
        const int64_t end = block_start(op, block + 1);
        int64_t count = 0;
        for (int64_t k = block_start(op, block); k < end; k++)
            count += is_set(op->selection.flags, k, flag_size);
        ((int64_t *)op->work)[block + 1] = count;
    } else if (size == sizeof(uint32_t)) {
        move(op, block, flag_size, sizeof(uint32_t));
    } else if (size == sizeof(uint64_t)) {
        move(op, block, flag_size, sizeof(uint64_t));
    } else {
        move(op, block, flag_size, size);
    }
}

void wf_compaction_run_block(const wf_pattern_op *op, int64_t block)
{
    if (op->pattern.number_size == sizeof(uint8_t))
        run_block(op, block, sizeof(uint8_t));
    else if (op->pattern.number_size == sizeof(uint32_t))
        run_block(op, block, sizeof(uint32_t));
    else
        run_block(op, block, op->pattern.number_size);
}

/* The total is stored last, since it may replace the limit. */
bool wf_compaction_end_round(wf_pattern_op *op)
{
    int64_t *const before = op->work;
    const int64_t blocks = wf_pattern_blocks(op);
    if (op->round == MOVE_ROUND) {
        memcpy(op->selection.total, &before[blocks], (size_t)op->selection.total_size);
        return false;
    }
    before[0] = 0;
    for (int64_t block = 0; block < blocks; block++)
        before[block + 1] += before[block];
    op->round = MOVE_ROUND;
    return true;
}
