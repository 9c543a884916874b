/* The table of vendor calls behind a device with streams and a memory of its own.
 *
 * A module exports one of these as `weft_backend`, and uses nothing of libweft. Every call on a
 * card may come from any thread, between `enter` and `leave`. */
#ifndef WF_DEVICE_BACKEND_H
#define WF_DEVICE_BACKEND_H

#include "util/options.h"

enum { WF_BACKEND_VERSION = 4 };

typedef struct wf_card wf_card;
typedef struct wf_card_stream wf_card_stream;
typedef struct wf_card_event wf_card_event;
typedef struct wf_card_graph wf_card_graph;

typedef enum {
    WF_CARD_OK,
    WF_CARD_PENDING, /* only from a query */
    WF_CARD_FULL,
    WF_CARD_MIXED,  /* only from copy: the host's memory is partly pinned, and nothing still runs */
    WF_CARD_FAILED, /* this call only */
    WF_CARD_LOST,   /* the card has faulted, and no work that the call covers still runs */
} wf_card_result;

typedef struct {
    int32_t ordinal;
    bool traced; /* event_times will be called */
    int64_t bandwidth, memory;
    wf_fault fault;
    /* May be called when a stream reaches an event, to spare the wait for the next poll. */
    void (*progress)(void *listener);
    void *listener;
} wf_card_config;

typedef struct {
    char description[320];
    char target[32];   /* for `compile` */
    int64_t memory;    /* in bytes */
    int64_t lanes;     /* iterations that it takes to keep the card busy */
    int64_t bandwidth; /* of its link, in bytes a second: a guess */
    bool starts_early; /* see wf_card_edges */
} wf_card_info;

/* Rows of `width` bytes. A slab's pitch is a multiple of the row's. */
typedef struct {
    void *to;
    const void *from;
    bool to_host, from_host;
    int64_t width, height, depth;
    int64_t to_pitch[2], from_pitch[2]; /* of a row, of a slab */
} wf_card_copy;

typedef struct {
    uint32_t grid[2], block[2];
    void **parameters;
    uint32_t shared_bytes;
    bool is_early; /* on a stream, as wf_card_edges says for a graph */
} wf_card_launch;

/* The nodes of a graph that a new one follows, each once. An early launch follows one other launch,
 * and may start before that ends, since its own code waits. */
typedef struct {
    void *const *nodes;
    size_t count;
    bool is_early;
} wf_card_edges;

/* A graph is built by one thread, finished, and then launched any number of times. After a failure
 * it can only be destroyed, which is safe while launches are in flight. */
typedef struct {
    wf_card_result (*create)(wf_card *card, wf_card_graph **graph);
    void (*destroy)(wf_card *card, wf_card_graph *graph);
    wf_card_result (*add_launch)(wf_card *card, wf_card_graph *graph, const wf_card_edges *after,
                                 void *function, const wf_card_launch *launch, void **node);
    /* Adds what `enqueue` puts on the stream, which is idle or not, and runs none of it. Fails if
     * `enqueue` returns false, or if its work would not stay right when it is repeated. */
    wf_card_result (*add_captured)(wf_card *card, wf_card_graph *graph, const wf_card_edges *after,
                                   wf_card_stream *stream, bool (*enqueue)(void *), void *argument,
                                   void **node);
    wf_card_result (*finish)(wf_card *card, wf_card_graph *graph);
    /* Gives a launch other parameters, for the graph's later launches only. */
    wf_card_result (*set_launch)(wf_card *card, wf_card_graph *graph, void *node, void *function,
                                 const wf_card_launch *launch);
    wf_card_result (*launch)(wf_card *card, wf_card_stream *stream, wf_card_graph *graph);
} wf_graph_calls;

typedef struct {
    uint32_t version;

    /* The calling thread's last failure. */
    const char *(*error)(void);
    /* 0 when the driver or the compiler is missing too; `error` then says which. */
    int32_t (*count)(void);
    wf_card_result (*open)(const wf_card_config *config, wf_card **card, wf_card_info *info);
    void (*close)(wf_card *card);
    void *(*enter)(wf_card *card); /* returns what `leave` restores */
    void (*leave)(wf_card *card, void *previous);

    wf_card_result (*allocate)(wf_card *card, size_t size, void **memory);
    void (*release)(wf_card *card, void *memory, size_t size);
    int64_t (*available)(wf_card *card); /* bytes that nobody has allocated */
    bool (*owns)(wf_card *card, const void *address);
    /* Lets `card` copy straight from the memory of `peer`, if the hardware can. */
    bool (*link)(wf_card *card, wf_card *peer);

    /* Pins host memory for all cards of this kind. These two need no card to be open. */
    bool (*pin)(int32_t ordinal, void *memory, size_t size, bool read_only);
    void (*unpin)(int32_t ordinal, void *memory);
    /* Whether it lies in one pinned range, whoever pinned that. */
    bool (*is_pinned)(wf_card *card, const void *memory, size_t size);

    /* `urgency` is -1, 0 or 1. */
    wf_card_result (*stream_create)(wf_card *card, int32_t urgency, wf_card_stream **stream);
    void (*stream_destroy)(wf_card *card, wf_card_stream *stream);
    wf_card_result (*stream_finish)(wf_card *card, wf_card_stream *stream);
    wf_card_result (*stream_query)(wf_card *card, wf_card_stream *stream); /* may be NULL */
    /* Waits for the event's latest recording at the time of this call. */
    wf_card_result (*stream_wait)(wf_card *card, wf_card_stream *stream, wf_card_event *event);

    wf_card_result (*event_create)(wf_card *card, bool timed, wf_card_event **event);
    void (*event_destroy)(wf_card *card, wf_card_event *event);
    wf_card_result (*event_record)(wf_card *card, wf_card_event *event, wf_card_stream *stream);
    wf_card_result (*event_query)(wf_card *card, wf_card_event *event);
    wf_card_result (*event_finish)(wf_card *card, wf_card_event *event);
    /* These take finished, timed events: the nanoseconds between two, and when each was reached, by
     * wf_now(). One thread at a time. */
    int64_t (*event_interval)(wf_card *card, wf_card_event *start, wf_card_event *end);
    void (*event_times)(wf_card *card, wf_card_event *start, wf_card_event *end, int64_t times[2]);

    /* May block until the copy is over. */
    wf_card_result (*copy)(wf_card *card, wf_card_stream *stream, const wf_card_copy *copy);

    /* Either this is set, and the streams run the host's own code on the card's memory, ... */
    wf_card_result (*call)(wf_card *card, wf_card_stream *stream, void (*run)(void *, void *),
                           void *first, void *second, bool is_launch);

    /* ... or all of these are. `compile` needs no card, and its code is the caller's to free. */
    wf_card_result (*set)(wf_card *card, wf_card_stream *stream, void *to, uint8_t byte,
                          size_t size);
    const char *(*compiler)(void); /* its version and options */
    wf_card_result (*compile)(const char *source, const char *target, void **code, size_t *size);
    wf_card_result (*module_load)(wf_card *card, const void *code, void **module);
    void (*module_unload)(wf_card *card, void *module);
    wf_card_result (*function)(wf_card *card, void *module, const char *name, void **function);
    wf_card_result (*launch)(wf_card *card, wf_card_stream *stream, void *function,
                             const wf_card_launch *launch);

    const wf_graph_calls *graphs; /* may be NULL */
} wf_backend;

#endif
