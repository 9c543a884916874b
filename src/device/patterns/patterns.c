#include "device/patterns/patterns.h"

enum { SMALLEST_BLOCK = 1 << 15, MAX_BLOCKS = 1024 };

int64_t wf_pattern_blocks(const wf_pattern_op *op)
{
    return wf_clamp(op->count / SMALLEST_BLOCK, 1, MAX_BLOCKS);
}

int64_t wf_pattern_block_start(const wf_pattern_op *op, int64_t block)
{
    const int64_t blocks = wf_pattern_blocks(op);
    return op->count / blocks * block + wf_min(block, op->count % blocks);
}

/* For each block, a sort keeps a count for every digit, and the others keep one total. */
int64_t wf_pattern_host_work_size(const wf_pattern_op *op)
{
    const int64_t blocks = wf_pattern_blocks(op);
    if (wf_pattern_sorts(&op->pattern))
        return blocks * WF_RADIX * (int64_t)sizeof(int64_t);
    if (wf_pattern_compacts(&op->pattern))
        return (blocks + 1) * (int64_t)sizeof(int64_t);
    return blocks > 1 ? blocks * (int64_t)sizeof(uint64_t) : 0;
}

void wf_pattern_run_block(const wf_pattern_op *op, int64_t block)
{
    if (wf_pattern_compacts(&op->pattern))
        wf_compaction_run_block(op, block);
    else
        (wf_pattern_sorts(&op->pattern) ? wf_sort_run_block : wf_scan_run_block)(op, block);
}

bool wf_pattern_end_round(wf_pattern_op *op)
{
    if (wf_pattern_compacts(&op->pattern))
        return wf_compaction_end_round(op);
    return wf_pattern_sorts(&op->pattern) ? wf_sort_end_round(op) : wf_scan_end_round(op);
}

void wf_pattern_run(wf_pattern_op *op)
{
    if (wf_pattern_scans(&op->pattern)) {
        wf_scan_run(op);
        return;
    }
    do {
        for (int64_t block = 0; block < wf_pattern_blocks(op); block++)
            wf_pattern_run_block(op, block);
    } while (wf_pattern_end_round(op));
}
