/* Usage: normal-exit WAY
 * Exits with a context open, for normal-exits.sh. The tasks print what they do to a buffered
 * stream, which only the exit flushes. */
#include <inttypes.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>
#include <weft.h>

enum { COUNT = 1 << 16, BYTES = COUNT * sizeof(int32_t), STEPS = 20, OWN_STATUS = 42 };

WEFT_KERNEL(step, (i), (WEFT_INOUT(int32_t, x, i)), { x[i] += 1; })

static const char *way = "";
static weft_context *ctx;
static weft_queue *q, *host;
static weft_buffer x, wrapped;
static int32_t *memory;
static pthread_t other_thread;
static atomic_bool is_leaving, is_in_handler, has_started;

static bool is(const char *name)
{
    return strcmp(way, name) == 0;
}

static void await(atomic_bool *flag)
{
    while (!atomic_load(flag))
        usleep(1000);
}

/* Keeps later work pending until the exit has begun. With a GPU, the exit waits for pending work
 * before any exit handler runs, so this task also ends one second after the end of main. */
static int gate_body(const weft_frame *frame)
{
    (void)frame;
    atomic_store(&has_started, true);
    await(&is_leaving);
    for (int32_t k = 0; k < 1000 && !atomic_load(&is_in_handler); k++)
        usleep(1000);
    return 0;
}

static int save_body(const weft_frame *frame)
{
    const weft_view *const view = &frame->view[0];
    return printf("saved %" PRId32 "\n", ((const int32_t *)view->ptr)[view->extent[0] - 1]) < 0;
}

static const weft_task gate = {.name = "gate", .cpu = gate_body};
static const weft_task save = {.name = "save", .cpu = save_body};

static int nest_body(const weft_frame *frame)
{
    const int32_t left = *(const int32_t *)frame->args - 1;
    const weft_task again = {.name = "nest", .cpu = nest_body};
    usleep(5000);
    step(q, weft_shape(COUNT), x);
    return weft_submit(host, left ? &again : &save, &left, sizeof left, weft_read(x)).status;
}

static int fail_body(const weft_frame *frame)
{
    return 7 + (int)frame->view_count;
}

static int hang_body(const weft_frame *frame)
{
    (void)frame;
    return pause(); /* Workers block all signals, so this never returns. */
}

static int nap_body(const weft_frame *frame)
{
    (void)frame;
    return usleep(20000);
}

static const weft_task nap = {.name = "nap", .cpu = nap_body};

static int exit_body(const weft_frame *frame)
{
    (void)frame;
    await(&is_leaving);
    exit(EXIT_SUCCESS);
}

static weft_event run(const char *name, weft_body *body, weft_buffer updated)
{
    const weft_task task = {.name = name, .cpu = body};
    return weft_submit(host, &task, NULL, 0, weft_update(updated));
}

static void compute(weft_buffer buffer)
{
    for (int32_t k = 0; k < STEPS; k++)
        step(q, weft_shape(COUNT), buffer);
}

static void compute_and_save(weft_buffer buffer)
{
    compute(buffer);
    weft_submit(host, &save, NULL, 0, weft_read(buffer));
}

static void close_gate(void)
{
    weft_submit(host, &gate, NULL, 0, weft_update(x));
}

/* Every task that touches the wrapped memory comes after the gate. */
static void overwrite_wrapped(void)
{
    close_gate();
    weft_copy(q, wrapped, x);
}

static void close_and_tell(void)
{
    const weft_status status = weft_close(ctx);
    printf("%s %" PRId32 "\n", weft_status_name(status), memory[COUNT - 1]);
}

static void early_handler(void)
{
    if (is("close-in-older-handler"))
        close_and_tell();
    if (is("join-in-handler"))
        pthread_join(other_thread, NULL);
    if (is("submit-in-handler"))
        compute_and_save(x);
    if (is("wrapped-task"))
        puts("handler");
}

static void late_handler(void)
{
    atomic_store(&is_in_handler, true);
    if (is("close-in-newer-handler"))
        close_and_tell();
    if (strncmp(way, "wrapped", strlen("wrapped")) == 0)
        usleep(50000); /* This gives work that starts by mistake the time to crash. */
}

__attribute__((destructor)) static void destructor(void)
{
    if (is("close-in-destructor"))
        close_and_tell();
}

static void *close_on_thread(void *unused)
{
    close_and_tell();
    return unused;
}

static void *submit_for_ever(void *unused)
{
    const weft_buffer token = weft_token_create(ctx, "token");
    for (weft_event before = {0};; atomic_store(&has_started, true)) {
        const weft_event next = weft_submit(host, &nap, NULL, 0, weft_update(token));
        weft_event_wait(before);
        before = next;
    }
    return unused;
}

static void open_context(void)
{
    ctx = weft_open(NULL);
    q = weft_queue_create(ctx, NULL, 0);
    host = weft_queue_create(ctx, "cpu", 0);
    x = weft_buffer_create(ctx, "x", WEFT_TYPE(int32_t), weft_shape(COUNT));
    if (!q || !host || x.status != WEFT_OK) {
        fprintf(stderr, "%s\n", weft_error());
        _exit(2);
    }
}

static void *exit_from_thread(void *unused)
{
    (void)unused;
    close_gate();
    compute_and_save(x);
    atomic_store(&is_leaving, true);
    exit(EXIT_SUCCESS);
}

/* The ways of exiting in which all work can finish. */
static void leave_work(void)
{
    if (is("plain") || is("child") || is("contexts") || is("submitting-thread")) {
        close_gate();
        compute_and_save(x);
    }
    if (is("contexts")) {
        open_context();
        close_gate();
        compute_and_save(x);
    }
    if (is("submitting-thread")) {
        await(&has_started);
        atomic_store(&has_started, false);
        pthread_create(&other_thread, NULL, submit_for_ever, NULL);
        await(&has_started);
    }
    if (is("nested")) {
        const weft_task nest = {.name = "nest", .cpu = nest_body};
        close_gate();
        weft_submit(host, &nest, &(int32_t){STEPS}, sizeof(int32_t), weft_read(x));
    }
    if (is("replay") || is("slow-replay")) {
        weft_record_begin(q);
        step(q, weft_shape(COUNT), x);
        if (is("slow-replay"))
            weft_submit(q, &nap, NULL, 0, weft_update(x));
        weft_graph *const graph = weft_record_end(q);
        close_gate();
        weft_replay_times(q, graph, is("replay") ? STEPS : 5 * STEPS);
        weft_submit(host, &save, NULL, 0, weft_read(x));
    }
    if (is("cancelled")) {
        close_gate();
        await(&has_started);
        compute_and_save(x);
        weft_queue_cancel(q);
    }
    if (is("idle")) {
        weft_view view;
        compute(wrapped);
        weft_wait(q);
        weft_map(x, WEFT_READ, &view);
        weft_event_wait(run("fail", fail_body, weft_token_create(ctx, "token")));
    }
    if (is("other-thread") && pthread_create(&other_thread, NULL, exit_from_thread, NULL) == 0)
        pthread_join(other_thread, NULL);
    if (is("in-a-task")) {
        run("leave", exit_body, weft_token_create(ctx, "token"));
        close_gate();
        compute_and_save(x);
    }
    if (strstr(way, "close-in-") || is("join-in-handler")) {
        overwrite_wrapped();
        compute(wrapped);
    }
    if (is("join-in-handler"))
        pthread_create(&other_thread, NULL, close_on_thread, NULL);
}

/* The ways of exiting in which some work is lost. */
static void lose_work(void)
{
    if (strncmp(way, "wrapped", strlen("wrapped")) == 0)
        mprotect(memory, BYTES, PROT_NONE);
    if (is("wrapped-task")) {
        close_gate();
        weft_submit(host, &save, NULL, 0, weft_read(wrapped), weft_read(x));
        weft_submit(host, &save, NULL, 0, weft_read(x));
    }
    if (is("wrapped-kernel")) {
        overwrite_wrapped();
        compute(wrapped);
        weft_flush(q, wrapped);
    }
    if (is("wrapped-upload")) {
        close_gate();
        weft_copy(host, wrapped, x);
        weft_copy(q, x, wrapped);
        weft_submit(host, &save, NULL, 0, weft_read(x));
    }
    if (is("wrapped-replay")) {
        weft_record_begin(q);
        weft_copy(q, wrapped, x);
        compute(wrapped);
        weft_graph *const graph = weft_record_end(q);
        close_gate();
        weft_replay(q, graph);
    }
    if (is("wrapped-running")) {
        weft_submit(host, &gate, NULL, 0, weft_read(wrapped), weft_update(x));
        await(&has_started);
        weft_submit(host, &save, NULL, 0, weft_read(x));
    }
    if (is("map")) {
        weft_view view;
        weft_map(x, WEFT_UPDATE, &view);
        compute_and_save(x);
    }
    if (is("failure")) {
        close_gate();
        run("a\nb", fail_body, x);
    }
    if (is("stuck") || is("failing-exit") || is("quick-exit")) {
        run("hang", hang_body, x);
        compute_and_save(x);
    }
    if (is("recording") || is("recording-given-up") || is("recording-continued")) {
        weft_record_begin(q);
        compute(x);
        if (!is("recording") && weft_map(x, WEFT_READ, &(weft_view){0}) == WEFT_ERR_INVALID)
            puts("refused");
        if (is("recording-continued"))
            compute(x);
    }
    if (is("behind-the-task")) {
        run("leave", exit_body, x);
        compute_and_save(x);
    }
}

int main(int argc, char **argv)
{
    way = argc == 2 ? argv[1] : "";
    atexit(early_handler);
    open_context();
    atexit(late_handler);
    memory = mmap(NULL, BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    wrapped = weft_buffer_wrap(ctx, "wrapped", WEFT_TYPE(int32_t), weft_shape(COUNT), memory);
    int status = 0;
    leave_work();
    lose_work();
    if (is("child") && fork() == 0)
        return EXIT_SUCCESS;
    if (is("child") && (wait(&status) < 0 || status != 0))
        return OWN_STATUS;
    puts("main");
    atomic_store(&is_leaving, true);
    while (is("in-a-task") || is("behind-the-task"))
        pause();
    if (is("quick-exit"))
        _exit(EXIT_SUCCESS);
    return is("failing-exit") ? OWN_STATUS : EXIT_SUCCESS;
}
