/* The history of one part of a buffer, and the hazards that follow from it for the next access. */
#ifndef WF_TRACE_PART_HISTORY_H
#define WF_TRACE_PART_HISTORY_H

#include "region/tree.h"
#include "trace/records.h"

typedef enum {
    WF_READ_AFTER_WRITE,
    WF_WRITE_AFTER_READ,
    WF_WRITE_AFTER_WRITE,
    WF_AFTER_COPY,
    WF_AFTER_QUEUE,
    WF_AFTER_EVENT,
    WF_AFTER_MEMORY,
    WF_AFTER_GATE,
    WF_AFTER_JOIN,
} wf_trace_cause;

enum { WF_FEW_READERS = 4 };

/* A box whose elements have the same last writer, and the same readers since that write. */
typedef struct {
    int64_t writer; /* 0 for none */
    int64_t *readers;
    int32_t reader_count, reader_room;
    int64_t forgotten_readers;
    bool writer_is_group, writer_is_forgotten;
    int64_t few_readers[WF_FEW_READERS];
    wf_cell cell;
} wf_part_history;

/* The memory that the histories of all buffers use together. Beyond a limit they forget
 * accesses, and count the dependencies that are lost. */
typedef struct {
    int64_t parts, reader_room;
    int64_t lost; /* dependencies */
} wf_hazards;

typedef struct {
    int64_t id;    /* of the operation, from 1 */
    uint32_t mode; /* a weft_mode, and perhaps WF_TRACE_COMMUTES */
    enum {
        WF_AS_ITSELF,
        WF_AS_A_COPY, /* It reads, but is not recorded as a reader. */
        WF_AS_A_GROUP /* It becomes the last writer, and depends on nothing. */
    } as;
} wf_traced_access;

/* Receives one hazard. `box` is NULL for the whole buffer. It is called on the writer thread,
 * under no lock. */
typedef void wf_hazard_callback(void *self, int64_t from, wf_trace_cause cause,
                                const weft_box *box);

/* Returns NULL if memory runs out. */
wf_part_history *wf_part_history_new(void);
void wf_part_history_make_room(wf_hazards *hazards, wf_part_history *history);
void wf_part_history_free_readers(wf_hazards *hazards, wf_part_history *history);

WF_INLINE void wf_part_history_add_reader(wf_hazards *hazards, wf_part_history *history, int64_t id)
{
    if (history->reader_count && history->readers[history->reader_count - 1] == id)
        return;
    if (WF_UNLIKELY(history->reader_count == history->reader_room))
        wf_part_history_make_room(hazards, history);
    history->readers[history->reader_count++] = id;
}

WF_INLINE void wf_part_history_drop_readers(wf_hazards *hazards, wf_part_history *history)
{
    if (WF_UNLIKELY(history->reader_room != WF_FEW_READERS))
        wf_part_history_free_readers(hazards, history);
    history->reader_count = 0;
    history->forgotten_readers = 0;
}

WF_INLINE void wf_part_history_overwrite(wf_hazards *hazards, wf_part_history *history,
                                         int64_t writer, bool is_group)
{
    wf_part_history_drop_readers(hazards, history);
    history->writer = writer;
    history->writer_is_group = is_group;
    history->writer_is_forgotten = !writer;
}

WF_INLINE bool wf_access_overwrites(wf_traced_access access)
{
    return access.mode & WEFT_WRITE && !(access.mode & WF_TRACE_COMMUTES);
}

/* Calls `take` for each operation that the access depends on, and records the access if it only
 * reads. The members of a commutative group depend on what came before the group, and not on one
 * another. */
WF_INLINE void wf_part_history_access(wf_hazards *hazards, wf_part_history *history,
                                      wf_traced_access access, const weft_box *box,
                                      wf_hazard_callback *take, void *self)
{
    const int32_t reader_count = history->reader_count;
    const bool is_read = reader_count || history->forgotten_readers;
    if (access.as == WF_AS_A_GROUP ||
        (access.mode & WF_TRACE_COMMUTES && history->writer_is_group && !is_read))
        return;
    if (access.mode & WEFT_READ || !is_read) {
        if (!history->writer)
            hazards->lost += history->writer_is_forgotten;
        else if (history->writer != access.id)
            take(self, history->writer,
                 access.mode & WEFT_READ ? WF_READ_AFTER_WRITE : WF_WRITE_AFTER_WRITE, box);
    }
    if (access.mode & WEFT_WRITE) {
        hazards->lost += history->forgotten_readers;
        for (const int64_t *reader = history->readers, *const end = reader + reader_count;
             reader < end; reader++)
            if (*reader != access.id)
                take(self, *reader, WF_WRITE_AFTER_READ, box);
    } else if (access.as == WF_AS_ITSELF) {
        wf_part_history_add_reader(hazards, history, access.id);
    }
}

#endif
