/* Making room on a device: windows that need no write-back go first, then the least recently used.
 *
 * An eviction is planned like any copy. Its block is free at once, and the next owner waits. */
#include "memory/internal.h"

void wf_window_unlist(wf_window *window)
{
    if (!window->list)
        return;
    *(window->older ? &window->older->newer : &window->list->oldest) = window->newer;
    *(window->newer ? &window->newer->older : &window->list->newest) = window->older;
    window->list = NULL;
}

static void list_between(wf_window_list *list, wf_window *older, wf_window *window,
                         wf_window *newer)
{
    window->list = list;
    window->older = older;
    window->newer = newer;
    *(older ? &older->newer : &list->oldest) = window;
    *(newer ? &newer->older : &list->newest) = window;
}

static void list_as_newest(wf_window_list *list, wf_window *window)
{
    wf_window_unlist(window);
    list_between(list, list->newest, window, NULL);
}

void wf_window_touch(wf_memory *memory, wf_window *window)
{
    wf_residents *const residents = &memory->residents[window->device];
    window->stamp = residents->clock;
    list_as_newest(&residents->unsorted, window);
}

void wf_window_may_be_clean(wf_memory *memory, wf_window *window)
{
    wf_residents *const residents = &memory->residents[window->device];
    if (window->list != &residents->dirty)
        return;
    wf_window_unlist(window);
    list_between(&residents->unsorted, NULL, window, residents->unsorted.oldest);
}

static bool is_only_in(wf_graph *graph, const wf_fragment *fragment, const wf_window *window)
{
    if (fragment->is_zero || !wf_replica_in(fragment, window))
        return false;
    for (uint32_t k = 0; k < fragment->replica_count; k++)
        if (fragment->replicas[k].window != window &&
            wf_replica_is_sound(graph, fragment, &fragment->replicas[k]))
            return false;
    return true;
}

/* Stops counting once it has `enough`. */
static int64_t dirty_bytes(wf_graph *graph, const wf_window *window, int64_t enough)
{
    int64_t bytes = 0;
    WF_FOR_FRAGMENTS (fragment, window->buffer, &window->box) {
        if (is_only_in(graph, fragment, window))
            bytes += wf_buffer_bytes(window->buffer, &fragment->cell.box);
        if (bytes >= enough)
            break;
    }
    return bytes;
}

/* Among the windows that none of the latest `spared` nodes uses. */
static wf_window *choose_victim(wf_memory *memory, uint8_t device, uint64_t spared)
{
    wf_residents *const residents = &memory->residents[device];
    wf_window *window = NULL;
    while ((window = residents->unsorted.oldest) && residents->clock - window->stamp >= spared) {
        if (!dirty_bytes(memory->graph, window, 1))
            return window;
        list_as_newest(&residents->dirty, window);
    }
    window = residents->dirty.oldest;
    return window && residents->clock - window->stamp >= spared ? window : NULL;
}

static void trace_eviction(const wf_memory *memory, const wf_window *window, int64_t dirty)
{
    const wf_box_words box = wf_box_describe(&window->box);
    const wf_trace_fact facts[] = {{"device", memory->graph->devices->list[window->device].name, 0},
                                   {"box", box.text, 0},
                                   {"bytes", NULL, wf_buffer_bytes(window->buffer, &window->box)},
                                   {"dirty_bytes", NULL, dirty}};
    wf_trace_decision(memory->row,
                      &(wf_decision){window->buffer->name, "eviction", facts, WF_COUNT(facts)});
}

static weft_status evict(wf_memory *memory, wf_window *window)
{
    wf_buffer *const buffer = window->buffer;
    const int64_t dirty = dirty_bytes(memory->graph, window, memory->row ? INT64_MAX : 1);
    if (dirty) {
        WF_TRY(wf_backing_ensure(buffer, &window->box));
        memory->is_evicting = true;
        const weft_status status =
            wf_fetch(memory, buffer, &window->box, wf_buffer_backing(buffer), window);
        memory->is_evicting = false;
        WF_TRY(status);
    }
    if (memory->row)
        trace_eviction(memory, window, dirty);
    wf_window_drop_replicas(window);
    wf_window_free(memory, window);
    return WEFT_OK;
}

weft_status wf_evict_one(wf_memory *memory, uint8_t device, uint64_t spared, bool *evicted)
{
    wf_window *window = spared ? choose_victim(memory, device, spared + 1) : NULL;
    window = window ? window : choose_victim(memory, device, 1);
    *evicted = window != NULL;
    return window ? evict(memory, window) : WEFT_OK;
}

weft_status wf_evict_all(wf_memory *memory, uint8_t device)
{
    for (wf_window *window; (window = choose_victim(memory, device, 0));)
        WF_TRY(evict(memory, window));
    wf_heap_join_all(&memory->heaps[device], memory->graph);
    return WEFT_OK;
}
