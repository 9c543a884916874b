/* What the files of device/gpu share. */
#ifndef WF_DEVICE_GPU_STATE_H
#define WF_DEVICE_GPU_STATE_H

#include "device/gpu/gpu.h"
#include "util/thread.h"

/* Large transfers block their caller when the host's memory is not pinned, so each direction has a
 * thread, its courier. Small ones have a stream of their own and overtake them. */
enum { WF_STREAM_UP, WF_STREAM_DOWN, WF_STREAM_SMALL, WF_FIRST_COMPUTE };
enum { WF_STREAM_DEPTH = 2048, WF_PROGRAM_BUCKETS = 256 };

typedef struct {
    wf_op *op;
    wf_card_event *start, *end; /* either may be NULL */
} wf_stream_entry;

/* Positions count a stream's operations from 1; done <= recorded <= issued. */
typedef struct {
    wf_card_stream *handle;
    wf_stream_entry *ring;
    uint64_t issued, recorded, done, wanted;
    uint64_t drained; /* finished with no event to show it, as `drained_result` */
    wf_card_result drained_result;
    uint64_t awaited[WF_MAX_STREAMS];
    uint64_t last_use;
    wf_trace_row *row;
} wf_stream;

/* The device's own threads. The first two are the couriers of the streams of their number. */
enum { WF_POLLER = WF_STREAM_DOWN + 1, WF_DEPUTY, WF_HELPER_COUNT };

typedef struct {
    wf_gpu *gpu;
    wf_work_list transfers;
    pthread_cond_t needed;
    pthread_t thread;
    bool started;
} wf_helper;

typedef struct wf_program wf_program;

struct wf_gpu {
    wf_gpu_config config;
    const wf_backend *backend;
    wf_card *card;
    wf_card_info info;
    _Atomic int64_t tally[WF_TALLY_COUNT];
    _Atomic(char *) fault;

    /* Never held while a body runs or the observer is told of progress: either may submit. */
    pthread_mutex_t lock;
    wf_stream streams[WF_MAX_STREAMS];
    uint32_t stream_count;
    wf_card_event **spare_events;
    size_t spare_count, event_count;
    uint64_t uses;

    /* One thread at a time issues, for all. That keeps bodies apart, and lets a body submit. */
    _Atomic uint64_t issuer; /* its wf_thread_id, or 0 */
    wf_work_list own;        /* what the issuer itself submits meanwhile; needs no lock */
    wf_work_list pending, parked;
    bool room_made, stopping;

    /* A submitter that keeps outrunning the driver leaves the issuing to the deputy. */
    int32_t streak;
    int64_t issue_time, issued_at;
    bool is_delegated;

    wf_helper helpers[WF_HELPER_COUNT];

    pthread_mutex_t compile_lock;
    _Atomic(wf_program *) programs[WF_PROGRAM_BUCKETS];
    void *builtins;
};

/* gpu.c. Gives the status for a result, with the back end's message; notes a fault. */
weft_status wf_gpu_check(wf_gpu *gpu, wf_card_result result);
void wf_gpu_fail(wf_gpu *gpu, wf_op *op, weft_status status);

/* stream.c. All need the lock, and the card entered. */
weft_status wf_stream_add(wf_gpu *gpu);
void wf_streams_free(wf_gpu *gpu);
wf_card_event *wf_stream_mark(wf_gpu *gpu, wf_stream *stream);
void wf_stream_record_tail(wf_gpu *gpu, wf_stream *stream);
void wf_stream_follow(wf_gpu *gpu, wf_stream *stream, const uint64_t after[WF_MAX_STREAMS]);
void wf_stream_want(wf_gpu *gpu, wf_stream *stream, uint64_t position);
bool wf_streams_wanted(const wf_gpu *gpu);
void wf_streams_collect(wf_gpu *gpu, wf_work_list *finished);

static inline bool wf_stream_is_full(const wf_stream *stream)
{
    return stream->issued - stream->done >= WF_STREAM_DEPTH;
}

/* issue.c */
void *wf_helper_main(void *self);
void wf_gpu_progress(void *self);

/* encode.c. Puts the operation's work on a stream. */
weft_status wf_gpu_encode(wf_gpu *gpu, wf_op *op, wf_card_stream *stream);

/* program.c */
weft_status wf_gpu_builtin(wf_gpu *gpu, const char *name, void **function);
void wf_programs_free(wf_gpu *gpu);

#endif
