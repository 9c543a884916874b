#include "plan/hints.h"

#include <stdlib.h>
#include <string.h>

wf_hints *wf_hints_for_update(wf_hint_table *table, const wf_memory *memory,
                              const wf_buffer *buffer)
{
    const uint32_t index = buffer->index;
    if (index >= memory->entry_count || memory->entries[index].buffer != buffer)
        return NULL;
    if (index >= table->count) {
        wf_hints *const larger = realloc(table->of, memory->entry_capacity * sizeof *larger);
        if (!larger)
            return NULL;
        memset(larger + table->count, 0, (memory->entry_capacity - table->count) * sizeof *larger);
        table->of = larger;
        table->count = memory->entry_capacity;
    }
    const uint32_t generation = memory->entries[index].generation;
    if (table->of[index].generation != generation)
        table->of[index] = (wf_hints){.generation = generation};
    return &table->of[index];
}
