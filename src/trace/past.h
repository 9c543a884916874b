/* What last happened to one part of a buffer, and the hazards that follow for the next access. */
#ifndef WF_TRACE_PAST_H
#define WF_TRACE_PAST_H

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

/* A box whose elements share their last writer, and the readers since. */
typedef struct {
    int64_t writer; /* 0 for none */
    int64_t *readers;
    int32_t reader_count, reader_room;
    int64_t forgotten_readers;
    bool writer_is_group, writer_is_forgotten;
    int64_t few_readers[WF_FEW_READERS];
    wf_cell cell;
} wf_past;

/* What all buffers' accounts take together. Past a limit they forget, and count what that loses. */
typedef struct {
    int64_t parts, reader_room;
    int64_t lost; /* dependencies */
} wf_hazards;

typedef struct {
    int64_t id;    /* of the operation, from 1 */
    uint32_t mode; /* a weft_mode, and perhaps WF_TRACE_COMMUTES */
    enum {
        WF_AS_ITSELF,
        WF_AS_A_COPY, /* it reads, and leaves no mark */
        WF_AS_A_GROUP /* it only becomes the writer */
    } as;
} wf_traced_access;

/* `box` is NULL for the whole buffer. */
typedef void wf_hazard_taker(void *self, int64_t from, wf_trace_cause cause, const weft_box *box);

/* NULL when memory runs out. */
wf_past *wf_past_new(void);
void wf_past_make_room(wf_hazards *hazards, wf_past *past);
void wf_past_free_readers(wf_hazards *hazards, wf_past *past);

WF_INLINE void wf_past_add_reader(wf_hazards *hazards, wf_past *past, int64_t id)
{
    if (past->reader_count && past->readers[past->reader_count - 1] == id)
        return;
    if (WF_RARELY(past->reader_count == past->reader_room))
        wf_past_make_room(hazards, past);
    past->readers[past->reader_count++] = id;
}

WF_INLINE void wf_past_drop_readers(wf_hazards *hazards, wf_past *past)
{
    if (WF_RARELY(past->reader_room != WF_FEW_READERS))
        wf_past_free_readers(hazards, past);
    past->reader_count = 0;
    past->forgotten_readers = 0;
}

WF_INLINE void wf_past_overwrite(wf_hazards *hazards, wf_past *past, int64_t writer, bool is_group)
{
    wf_past_drop_readers(hazards, past);
    past->writer = writer;
    past->writer_is_group = is_group;
    past->writer_is_forgotten = !writer;
}

WF_INLINE bool wf_access_overwrites(wf_traced_access access)
{
    return access.mode & WEFT_WRITE && !(access.mode & WF_TRACE_COMMUTES);
}

/* Tells `take` whom the access must follow, and notes a reader. The members of a group follow its
 * base, and not one another. */
WF_INLINE void wf_past_meet(wf_hazards *hazards, wf_past *past, wf_traced_access access,
                            const weft_box *box, wf_hazard_taker *take, void *self)
{
    const int32_t reader_count = past->reader_count;
    const bool is_read = reader_count || past->forgotten_readers;
    if (access.as == WF_AS_A_GROUP ||
        (access.mode & WF_TRACE_COMMUTES && past->writer_is_group && !is_read))
        return;
    if (access.mode & WEFT_READ || !is_read) {
        if (!past->writer)
            hazards->lost += past->writer_is_forgotten;
        else if (past->writer != access.id)
            take(self, past->writer,
                 access.mode & WEFT_READ ? WF_READ_AFTER_WRITE : WF_WRITE_AFTER_WRITE, box);
    }
    if (access.mode & WEFT_WRITE) {
        hazards->lost += past->forgotten_readers;
        for (const int64_t *reader = past->readers, *const end = reader + reader_count;
             reader < end; reader++)
            if (*reader != access.id)
                take(self, *reader, WF_WRITE_AFTER_READ, box);
    } else if (access.as == WF_AS_ITSELF) {
        wf_past_add_reader(hazards, past, access.id);
    }
}

#endif
