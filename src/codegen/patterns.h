/* The variants of scan, sort and compaction, and the device source of each. */
#ifndef WF_CODEGEN_PATTERNS_H
#define WF_CODEGEN_PATTERNS_H

#include <weft/patterns.h>

#include "util/text.h"

/* Each pass of a sort handles one byte of the keys. */
enum { WF_RADIX = 256 };

typedef enum {
    WF_INCLUSIVE_SCAN,
    WF_EXCLUSIVE_SCAN,
    WF_SORT,
    WF_SORT_BY_KEY,
    WF_COMPACT,
    WF_PARTITION
} wf_pattern_kind;

/* All that the code of a pattern depends on. Fields that do not apply are zero. */
typedef struct {
    wf_pattern_kind kind;
    weft_operator how;
    uint32_t number_kind, number_size; /* of the elements, keys or flags, as in weft_type */
    uint64_t value_size, value_alignment;
} wf_pattern;

static inline bool wf_pattern_sorts(const wf_pattern *pattern)
{
    return pattern->kind == WF_SORT || pattern->kind == WF_SORT_BY_KEY;
}

static inline bool wf_pattern_scans(const wf_pattern *pattern)
{
    return pattern->kind <= WF_EXCLUSIVE_SCAN;
}

static inline bool wf_pattern_compacts(const wf_pattern *pattern)
{
    return pattern->kind >= WF_COMPACT;
}

bool wf_patterns_equal(const wf_pattern *a, const wf_pattern *b);

/* Returns the bits of the number that a scan starts from. */
uint64_t wf_scan_identity(const wf_pattern *pattern);

/* Each thread block of a GPU works on one tile of threads * items elements. */
typedef struct {
    int32_t threads, items;
    int32_t resident; /* how many blocks should fit in the registers of one multiprocessor */
} wf_pattern_tile;

wf_pattern_tile wf_tile_of_pattern(const wf_pattern *pattern);

/* Returns the name of the source, such as "weft_scan". */
const char *wf_pattern_family(const wf_pattern *pattern);

/* The entry point of a scan is weft_scan. Those of a sort are weft_sort_count and weft_sort_pass,
 * and those of a compaction are weft_compact_count and weft_compact_pass. */
void wf_source_of_pattern(wf_text *source, const wf_pattern *pattern);

#endif
