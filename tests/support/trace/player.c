/* Runs a program that program.py has written to standard input. The argument is the options of
 * weft_open. Before it closes, it prints "done", the count of tasks and its peak memory. */
#include <inttypes.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>
#include <weft.h>

enum { MOST = 4096, LONGEST_WORD = 8191 };

/* clang-format off */
WEFT_KERNEL(increment, (i, j), (WEFT_INOUT(int32_t, x, i, j)), { x[i][j] += 1; })
WEFT_KERNEL(total, (i, j), (WEFT_IN(int32_t, x, i, j), WEFT_SUM(int32_t, sum)), { *sum += x[i][j]; })
/* clang-format on */

static weft_context *context;
static weft_queue *queues[MOST];
static weft_buffer buffers[MOST];
static size_t queue_count, buffer_count;
static weft_event latest;

static int64_t number(void)
{
    char word[32];
    if (scanf("%31s", word) != 1)
        exit(EXIT_FAILURE);
    return strtoll(word, NULL, 10);
}

/* Reads a text, written as "x" and hexadecimal bytes. The result is valid until the next call. */
static const char *text(void)
{
    static char word[LONGEST_WORD + 1];
    if (scanf("%8191s", word) != 1)
        exit(EXIT_FAILURE);
    size_t length = 0;
    for (const char *at = word + 1; *at; at += 2)
        word[length++] = (char)strtol((char[]){at[0], at[1], '\0'}, NULL, 16);
    word[length] = '\0';
    return word;
}

static weft_buffer slice(void)
{
    const weft_buffer buffer = buffers[number()];
    weft_box box = {.rank = (int32_t)number()};
    for (int32_t d = 0; d < box.rank; d++) {
        box.dim[d].lo = number();
        box.dim[d].hi = number();
    }
    return box.rank ? weft_slice(buffer, box) : buffer;
}

static void nap(int64_t microseconds)
{
    nanosleep(&(struct timespec){microseconds / 1000000, microseconds % 1000000 * 1000}, NULL);
}

static void add_buffer(void)
{
    enum { CREATED, UNPINNED, PINNED, TOKEN, SCALAR };
    static void *kept[MOST];
    const int64_t kind = number(), rows = number(), columns = number();
    const char *const name = text();
    const size_t size = (size_t)(rows * columns) * sizeof(int32_t);
    const weft_box shape = kind == SCALAR ? weft_shape(1) : weft_shape(rows, columns);
    void **const memory = &kept[buffer_count];
    if (kind == UNPINNED || kind == PINNED)
        *memory = memset(kind == PINNED ? weft_host_alloc(context, size) : malloc(size), 0, size);
    buffers[buffer_count++] =
        kind == TOKEN ? weft_token_create(context, name)
        : *memory     ? weft_buffer_wrap(context, name, WEFT_TYPE(int32_t), shape, *memory)
                      : weft_buffer_create(context, name, WEFT_TYPE(int32_t), shape);
}

/* A negative time makes the task fail. */
static int nap_body(const weft_frame *frame)
{
    const int64_t microseconds = *(const int64_t *)frame->args;
    if (microseconds > 0)
        nap(microseconds);
    return microseconds < 0;
}

static size_t read_accesses(weft_access *accesses)
{
    const size_t count = (size_t)number();
    for (size_t k = 0; k < count; k++) {
        const int64_t mode = number();
        accesses[k] = mode > WEFT_UPDATE
                          ? weft_commute(slice())
                          : (weft_access){.buffer = slice(), .mode = (weft_mode)mode};
    }
    return count;
}

static void add_tasks(void)
{
    static weft_access accesses[MOST];
    weft_queue *const queue = queues[number()];
    const int64_t microseconds = number(), times = number(), follows = number();
    const size_t count = read_accesses(accesses);
    const weft_task task = {.name = text(), .cpu = nap_body};
    const weft_event before = latest;
    for (int64_t k = 0; k < times; k++)
        latest = weft_submit_list(
            follows ? weft_with(queue, (weft_policy){.after = &before, .after_count = 1}) : queue,
            &task, &microseconds, sizeof microseconds, accesses, count);
}

static void add_kernel(bool reduces)
{
    weft_queue *const queue = queues[number()];
    const weft_buffer x = slice(), sum = reduces ? slice() : x;
    weft_queue *const labelled = weft_with(queue, (weft_policy){.label = text()});
    latest = reduces ? total(labelled, weft_buffer_shape(x), x, sum)
                     : increment(labelled, weft_buffer_shape(x), x);
}

/* Passes a byte through a pipe, in a task that knows its own event. */
typedef struct {
    bool sends;
    int pipe;
    int32_t peer;
    int64_t sequence;
    weft_event event;
    atomic_bool has_event;
} message;

static int message_body(const weft_frame *frame)
{
    enum { CLAIMED_BYTES = 1000 };
    message *const self = *(message *const *)frame->args;
    while (!atomic_load(&self->has_event))
        nap(10);
    char byte = 0;
    if (self->sends)
        return weft_trace_send(context, self->event, self->peer, self->sequence, CLAIMED_BYTES) ||
               write(self->pipe, &byte, 1) != 1;
    return read(self->pipe, &byte, 1) != 1 ||
           weft_trace_receive(context, self->event, self->peer, self->sequence, CLAIMED_BYTES);
}

static void add_message(bool sends)
{
    static message messages[MOST];
    static size_t count;
    message *const made = &messages[count++];
    made->sends = sends;
    made->pipe = (int)number();
    made->peer = (int32_t)number();
    made->sequence = number();
    const weft_task task = {.name = sends ? "send" : "receive", .cpu = message_body};
    made->event = weft_submit(queues[0], &task, &made, sizeof(message *), weft_update(slice()));
    atomic_store(&made->has_event, true);
}

static bool meet(void)
{
    const int32_t rank = (int32_t)number();
    const int to = (int)number(), from = (int)number();
    char byte = 0;
    return write(to, &byte, 1) == 1 && read(from, &byte, 1) == 1 &&
           weft_trace_set_rank(context, rank, 2) == WEFT_OK;
}

static bool holds(void)
{
    const weft_buffer x = slice();
    const int64_t wanted = number();
    weft_view view;
    if (weft_map(x, WEFT_READ, &view) != WEFT_OK)
        return false;
    const bool is_right = *(const int32_t *)view.ptr == wanted;
    return weft_unmap(x) == WEFT_OK && is_right;
}

static bool play(const char *command)
{
#define IS(word) (strcmp(command, word) == 0)
    if (IS("queue")) {
        const unsigned flags = number() ? WEFT_IN_ORDER : 0;
        queues[queue_count++] = weft_queue_create(context, text(), flags);
    } else if (IS("buffer")) {
        add_buffer();
    } else if (IS("task")) {
        add_tasks();
    } else if (IS("kernel") || IS("sum")) {
        add_kernel(IS("sum"));
    } else if (IS("send") || IS("receive")) {
        add_message(IS("send"));
    } else if (IS("fill") || IS("flush")) {
        weft_queue *const queue = queues[number()];
        latest = IS("fill") ? weft_fill(queue, slice(), &(int32_t){7}) : weft_flush(queue, slice());
    } else if (IS("wait")) {
        weft_queue *const queue = queues[number()];
        return (weft_wait(queue) != WEFT_OK) == number();
    } else if (IS("keep")) {
        return weft_buffer_keep_on_device(slice()) == WEFT_OK;
    } else if (IS("record")) {
        return weft_record_begin(queues[0]) == WEFT_OK;
    } else if (IS("replay")) {
        weft_graph *const graph = weft_record_end(queues[0]);
        for (int64_t times = number(); times > 0; times--)
            latest = weft_replay(queues[0], graph);
    } else if (IS("pause")) {
        nap(number());
    } else {
        return IS("meet")      ? meet()
               : IS("holds")   ? holds()
               : IS("release") ? weft_buffer_release(slice()) == WEFT_OK
               : IS("begin")   ? weft_trace_begin(context, text()) == WEFT_OK
                               : IS("end") && weft_trace_end(context) == WEFT_OK;
    }
    return true;
}

int main(int argc, char **argv)
{
    context = weft_open(argc > 1 ? argv[1] : NULL);
    for (char command[16]; scanf("%15s", command) == 1;) {
        if (!play(command)) {
            fprintf(stderr, "player: %s failed: %s\n", command, weft_error());
            return EXIT_FAILURE;
        }
    }
    bool worked = true;
    for (size_t k = 0; k < queue_count; k++)
        worked &= weft_wait(queues[k]) == WEFT_OK;
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
#ifdef __SANITIZE_THREAD__
    usage.ru_maxrss /= 5; /* the rest is the sanitizer's shadow memory */
#endif
    printf("done %" PRId64 " %ld\n", weft_counter(context, "tasks"), usage.ru_maxrss);
    fflush(stdout);
    if (worked && weft_close(context) == WEFT_OK)
        return EXIT_SUCCESS;
    fprintf(stderr, "player: %s\n", weft_error());
    return EXIT_FAILURE;
}
