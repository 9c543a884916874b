/* What the files of device/gpu share. */
#ifndef WF_DEVICE_GPU_STATE_H
#define WF_DEVICE_GPU_STATE_H

#include "device/batch.h"
#include "device/gpu/gpu.h"
#include "util/thread.h"

enum { WF_STREAM_DEPTH = 2048, WF_PROGRAM_BUCKETS = 256 };

typedef struct {
    wf_op *op;                  /* NULL for one that went to be staged after all */
    wf_card_event *start, *end; /* either may be NULL; with a start, both are timed */
    int64_t not_before;         /* for a trace: it did not start before this, by wf_now() */
} wf_stream_entry;

/* Positions count a stream's operations from 1; done <= recorded <= issued. */
typedef struct {
    wf_card_stream *handle;
    wf_stream_entry *ring;
    uint64_t issued, recorded, done, wanted;
    uint64_t drained; /* finished with no event to show it, as `drained_result` */
    wf_card_result drained_result;
    uint64_t awaited[WF_MAX_STREAMS];
    uint64_t slow_until;      /* all after this is tiny, and waits for nothing that is not */
    bool ends_in_tiny_kernel; /* with no wait behind it */
    uint64_t last_use;
    int32_t urgency;
    wf_work_list waiting; /* of a stream that is fed, best first */
    int64_t bytes;        /* of the transfers in it */
    wf_trace_row *row;
    wf_gpu *gpu;
    wf_states states;
} wf_stream;

/* A stream on which bodies are captured: see batches.c. */
enum { WF_TRACKS = 4 };

typedef struct {
    wf_card_stream *handle;
    wf_states states;
} wf_track;

/* The device's own threads. */
enum { WF_POLLER, WF_DEPUTY, WF_HELPER_COUNT };

typedef struct {
    wf_gpu *gpu;
    pthread_cond_t needed;
    pthread_t thread;
    bool started;
} wf_helper;

/* The list always has room for every event, so that giving one back cannot fail. */
typedef struct {
    wf_card_event **spares;
    size_t spare_count, count;
} wf_event_pool;

typedef struct wf_program wf_program;
typedef struct wf_staging wf_staging;

struct wf_gpu {
    wf_gpu_config config;
    const wf_backend *backend;
    wf_card *card;
    wf_card_info info;
    bool is_watched; /* by a trace or a profiler */
    _Atomic int64_t tally[WF_TALLY_COUNT];
    _Atomic(char *) fault;
    _Atomic double link_cost[2]; /* up, down */
    wf_staging *staging;

    /* Never held while a body runs or the observer is told of progress: either may submit. */
    pthread_mutex_t lock;
    wf_stream streams[WF_MAX_STREAMS];
    uint32_t stream_count;
    wf_event_pool events[2]; /* plain, timed */
    uint64_t uses;
    uint32_t express; /* the stream that tiny operations share, or 0 */

    /* One thread at a time issues, for all. That keeps bodies apart, and lets a body submit. */
    _Atomic uint64_t issuer; /* its wf_thread_id, or 0 */
    wf_work_list own;        /* what the issuer itself submits meanwhile; needs no lock */
    wf_work_list pending, parked;
    bool room_made, stopping;
    wf_track tracks[WF_TRACKS]; /* the issuer's too */
    wf_card_event *baton;       /* follows the last use of a track */

    /* A submitter that keeps outrunning the driver leaves the issuing to the deputy. */
    int32_t streak;
    int64_t issue_time, issued_at;
    bool is_delegated;
    _Atomic int64_t polled_at; /* by a waiter, while another thread issued */

    wf_helper helpers[WF_HELPER_COUNT];

    pthread_mutex_t compile_lock;
    _Atomic(wf_program *) programs[WF_PROGRAM_BUCKETS];
    _Atomic(wf_pattern_program *) patterns;
    void *builtins;
};

/* gpu.c. Gives the status for a result, with the back end's message; notes a fault. */
weft_status wf_gpu_check(wf_gpu *gpu, wf_card_result result);
void wf_gpu_fail(wf_gpu *gpu, wf_op *op, weft_status status);
void wf_gpu_count(wf_gpu *gpu, wf_tally which, int64_t amount);
void wf_gpu_count_transfer(wf_gpu *gpu, const wf_move_op *move);
void wf_gpu_learn_link(wf_gpu *gpu, const wf_move_op *move, int64_t nanoseconds);

/* stream.c. All need the lock, and the card entered. */
weft_status wf_stream_add(wf_gpu *gpu, int32_t urgency);
void wf_streams_free(wf_gpu *gpu);
wf_card_event *wf_stream_mark(wf_gpu *gpu, wf_stream *stream, bool timed);
void wf_stream_record_tail(wf_gpu *gpu, wf_stream *stream);
/* Returns false if the stream cannot be made to wait; then the operation must. */
bool wf_stream_follow(wf_gpu *gpu, wf_stream *stream, const uint64_t after[WF_MAX_STREAMS]);
/* An event at or after the position, or NULL if the stream is known to have reached it. */
wf_card_event *wf_stream_event_after(wf_gpu *gpu, wf_stream *stream, uint64_t position);
void wf_stream_want(wf_gpu *gpu, wf_stream *stream, uint64_t position);
/* If the stream is idle, notes that all in it has finished. Returns false if it cannot be asked. */
bool wf_stream_settle(wf_gpu *gpu, wf_stream *stream);
void wf_streams_drain(wf_gpu *gpu); /* only for the poller; may drop the lock meanwhile */
bool wf_streams_wanted(const wf_gpu *gpu);
void wf_streams_collect(wf_gpu *gpu, wf_work_list *finished);

static inline bool wf_stream_is_full(const wf_stream *stream)
{
    return stream->issued - stream->done >= WF_STREAM_DEPTH;
}

static inline bool wf_stream_is_light(const wf_stream *stream)
{
    return stream->slow_until <= stream->done;
}

/* choice.c. These need the lock. */

/* Whether it takes the device about as long as it takes the host to issue. */
bool wf_op_is_tiny(const wf_op *op);

/* Gives a stream's index, or one of these. */
enum { WF_ALL_BUSY = -1, WF_LAST_IDLE_KEPT = -2 };
int32_t wf_choose_compute_stream(wf_gpu *gpu, const wf_op *op,
                                 const uint64_t after[WF_MAX_STREAMS]);

/* The fed stream that the operation belongs in, or WF_FIRST_COMPUTE. */
uint32_t wf_fed_stream_of(const wf_gpu *gpu, const wf_op *op);
bool wf_fed_stream_has_room(const wf_gpu *gpu, uint32_t index);

/* Puts the operation behind all that should go before it. This needs only the list's own lock. */
void wf_line_up(const wf_gpu *gpu, wf_work_list *list, wf_op *op);

/* staging.c. Transfers of memory that is not pinned. */
weft_status wf_staging_open(wf_gpu *gpu);
void wf_staging_stop(wf_gpu *gpu);
void wf_staging_free(wf_gpu *gpu); /* needs the card entered */
bool wf_needs_staging(wf_gpu *gpu, const wf_move_op *move);
void wf_staging_add(wf_gpu *gpu, wf_op *op);

/* issue.c */
void *wf_helper_main(void *self);
void wf_gpu_progress(void *self);

/* encode.c. These put work on a stream. Only a tiny kernel can be early. The second is for
 * transfers, and counts nothing. */
weft_status wf_gpu_encode(wf_gpu *gpu, wf_op *op, wf_stream *to, bool is_early);
wf_card_result wf_gpu_copy(wf_gpu *gpu, const wf_move_op *op, wf_card_stream *stream);

/* A kernel, merge, pattern or move on a real GPU. */
weft_status wf_gpu_encode_work(wf_gpu *gpu, const wf_op *op, wf_card_stream *stream);

/* A call of `launch`. It points into itself, and into the operation. */
typedef struct {
    void *function;
    wf_card_launch how;
    int64_t range[2 + 2 * WEFT_MAX_RANK];
    void *parameters[3 + WF_MAX_PARAMETERS];
} wf_gpu_launch;

void wf_gpu_shape_kernel(const wf_kernel_op *op, wf_gpu_launch *launch);
void wf_gpu_shape_merge(wf_merge_op *op, wf_gpu_launch *launch);

/* batches.c. The second needs the card entered. */
void wf_gpu_encode_batch(wf_gpu *gpu, wf_batch_op *run, wf_card_stream *stream);
void wf_tracks_close(wf_gpu *gpu);

/* patterns.c */
weft_status wf_gpu_encode_pattern(wf_gpu *gpu, wf_pattern_op *op, wf_card_stream *stream);
void wf_pattern_programs_free(wf_gpu *gpu);

/* Whether it compiles source, or stands in for a GPU under the option `sources`. */
static inline bool wf_gpu_wants_source(const wf_gpu *gpu)
{
    return gpu->backend->compile || gpu->config.options->sources;
}

/* program.c. The first frees the source. */
weft_status wf_gpu_build(wf_gpu *gpu, wf_text *source, void **module);
weft_status wf_gpu_builtin(wf_gpu *gpu, const char *name, void **function);
void wf_programs_free(wf_gpu *gpu);

#endif
