/* Who advances the messages, and when. */
#include "mpi/post.h"

#include <linux/futex.h>
#include <sched.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "util/clock.h"

/* Moving this much takes about a millisecond, for which no worker or submitter should be kept. */
enum { FEWEST_LONG_BYTES = 4 << 20 };

/* While all workers are busy the thread takes a core from one of them, so it looks in rarely. */
#define NAP (500 * WF_MICROSECOND)
#define NAP_IN_A_LONG_MESSAGE (50 * WF_MICROSECOND)
#define YIELDING_TIME (2 * WF_MILLISECOND)
#define LINGERING_TIME (20 * WF_MILLISECOND)

enum { AWAKE, NAPPING, ASLEEP };

/* Ending an errand can start the next, which must not nest without end. */
static _Thread_local bool is_advancing;

static bool is_long(const wf_errand *errand)
{
    return errand->bytes >= FEWEST_LONG_BYTES || errand->is_direct;
}

static bool is_busy(wf_post *post)
{
    return atomic_load(&post->errands) || atomic_load(&post->has_requests);
}

static void wake_thread(wf_post *post)
{
    if (atomic_load(&post->mood) != AWAKE && atomic_exchange(&post->mood, AWAKE) != AWAKE)
        (void)syscall(SYS_futex, &post->mood, FUTEX_WAKE_PRIVATE, 1, NULL, NULL, 0);
}

typedef struct {
    wf_post *post;
    wf_errand *fresh; /* oldest first */
    bool has_moved;
} turn;

static void run_turn(void *self)
{
    turn *const now = self;
    for (wf_errand *errand = now->fresh, *next = NULL; errand; errand = next) {
        next = errand->next;
        wf_errand_begin(errand);
    }
    now->has_moved = (!now->post->is_finalised && wf_wire_poll(now->post)) || now->fresh;
}

/* Under the lock. A GPU-aware MPI wants the device current in any call that may touch its memory.
 */
static bool take_a_turn(wf_post *post)
{
    turn now = {post, NULL, false};
    for (wf_errand *errand = atomic_exchange(&post->inbox, NULL), *next = NULL; errand;
         errand = next) {
        next = errand->next;
        errand->next = now.fresh;
        now.fresh = errand;
    }
    const uint8_t device = atomic_load(&post->device);
    if (device)
        wf_services()->with_device(post->context, device, run_turn, &now);
    else
        run_turn(&now);
    atomic_store(&post->has_requests, post->requests.count > 0);
    return now.has_moved || post->done;
}

static void finish(wf_post *post, wf_errand *errand)
{
    atomic_fetch_sub(&post->long_errands, is_long(errand));
    atomic_fetch_sub(&post->errands, 1);
    if (errand->is_done) {
        atomic_store(errand->is_done, true);
        return;
    }
    if (errand->status != WEFT_OK && errand->node.status == WEFT_OK)
        wf_mpi_say("%s", wf_errand_message(errand));
    wf_services()->finish(&errand->node, errand->status, errand->code);
    wf_errand_free(errand);
}

/* Whoever finds the lock taken leaves the inbox to its holder, who looks again afterwards. */
static bool advance(wf_post *post, bool may_take_long)
{
    bool has_moved = false;
    is_advancing = true;
    do {
        if (!may_take_long && atomic_load(&post->long_errands)) {
            wake_thread(post);
            break;
        }
        if (pthread_mutex_trylock(&post->lock) != 0)
            break;
        has_moved |= take_a_turn(post);
        wf_errand *errand = post->done;
        post->done = NULL;
        (void)pthread_mutex_unlock(&post->lock);
        for (wf_errand *next = NULL; errand; errand = next) {
            next = errand->next;
            finish(post, errand);
        }
    } while (atomic_load(&post->inbox));
    is_advancing = false;
    return has_moved;
}

bool wf_post_advance(wf_post *post)
{
    return advance(post, true);
}

void wf_post_nudge(wf_post *post)
{
    if (!is_advancing && is_busy(post))
        (void)advance(post, atomic_load(&post->is_stopping));
}

void wf_post_start(wf_errand *errand)
{
    wf_post *const post = errand->post;
    atomic_fetch_add(&post->long_errands, is_long(errand));
    atomic_fetch_add(&post->errands, 1);
    errand->next = atomic_load(&post->inbox);
    while (!atomic_compare_exchange_weak(&post->inbox, &errand->next, errand))
        continue;
    wf_post_nudge(post);
    if (is_busy(post) &&
        (atomic_load(&post->mood) == ASLEEP || wf_services()->has_sleeping_worker(post->context)))
        wake_thread(post);
}

void wf_post_start_node(weft_outside_ *node)
{
    wf_post_start(WF_CONTAINER(node, wf_errand, node));
}

/* Ranks may outnumber the cores, so this never just spins. */
void wf_post_pause(int64_t waited)
{
    const struct timespec nap = wf_timespec(wf_min(waited / 100, NAP));
    if (waited < YIELDING_TIME)
        (void)sched_yield();
    else
        (void)nanosleep(&nap, NULL);
}

void wf_post_run(wf_errand *errand)
{
    atomic_bool is_done = false;
    errand->is_done = &is_done;
    wf_post_start(errand);
    for (const int64_t start = wf_now(); !atomic_load(&is_done);)
        if (!wf_post_advance(errand->post))
            wf_post_pause(wf_now() - start);
    errand->is_done = NULL;
}

static void rest(wf_post *post, int64_t time)
{
    const uint32_t mood = time == WF_FOREVER ? ASLEEP : NAPPING;
    const struct timespec limit = wf_timespec(time);
    atomic_store(&post->mood, mood);
    if (!atomic_load(&post->is_stopping) && (mood == NAPPING || !is_busy(post)))
        (void)syscall(SYS_futex, &post->mood, FUTEX_WAIT_PRIVATE, mood,
                      mood == ASLEEP ? NULL : &limit, NULL, 0);
    atomic_store(&post->mood, AWAKE);
}

static void *keep_advancing(void *self)
{
    wf_post *const post = self;
    (void)prctl(PR_SET_TIMERSLACK, 1000UL); /* or each nap lasts 50 microseconds more */
    for (int64_t last_move = wf_now(); !atomic_load(&post->is_stopping);) {
        if (is_busy(post) && wf_post_advance(post))
            last_move = wf_now();
        const int64_t waited = wf_now() - last_move;
        const int64_t longest = atomic_load(&post->long_errands) && atomic_load(&post->has_requests)
                                    ? NAP_IN_A_LONG_MESSAGE
                                    : NAP;
        if (!is_busy(post))
            rest(post, waited < LINGERING_TIME ? NAP : WF_FOREVER);
        else if (!wf_services()->has_sleeping_worker(post->context))
            rest(post, longest);
        else if (waited < YIELDING_TIME)
            (void)sched_yield();
        else
            rest(post, wf_min(waited / 100, longest));
    }
    return NULL;
}

weft_status wf_post_init(wf_post *post, MPI_Comm comm)
{
    const int *bound = NULL;
    int has_bound = 0;
    post->comm = comm;
    post->next_letter = MPI_REQUEST_NULL;
    (void)pthread_mutex_init(&post->lock, NULL);
    WF_TRY(wf_wire_check(MPI_Comm_rank(comm, &post->rank)));
    WF_TRY(wf_wire_check(MPI_Comm_size(comm, &post->ranks)));
    (void)MPI_Comm_get_attr(MPI_COMM_WORLD, MPI_TAG_UB, (void *)&bound, &has_bound);
    post->most_tag = has_bound ? *bound : INT16_MAX;
    post->peers = calloc((size_t)post->ranks, sizeof *post->peers);
    return post->peers ? WEFT_OK : wf_mpi_no_memory();
}

weft_status wf_post_open(wf_post *post, weft_context *context)
{
    post->context = context;
    wf_wire_listen(post);
    WF_TRY(wf_services()->start_thread(&post->thread, "weft-mpi", keep_advancing, post));
    post->has_thread = true;
    return WEFT_OK;
}

void wf_post_stop_thread(wf_post *post)
{
    atomic_store(&post->is_stopping, true);
    wake_thread(post);
    if (post->has_thread)
        (void)pthread_join(post->thread, NULL);
    post->has_thread = false;
}

void wf_post_free(wf_post *post)
{
    wf_post_stop_thread(post);
    if (!post->is_finalised && post->next_letter != MPI_REQUEST_NULL) {
        (void)MPI_Cancel(&post->next_letter);
        (void)MPI_Wait(&post->next_letter, MPI_STATUS_IGNORE);
    }
    if (!post->is_finalised)
        (void)MPI_Comm_free(&post->comm);
    for (int32_t k = 0; k < post->ranks && post->peers; k++)
        free(post->peers[k].farewell);
    free(post->peers);
    free(post->farewell);
    free(post->unclaimed);
    free((void *)post->requests.items);
    free(post->purposes.items);
    (void)pthread_mutex_destroy(&post->lock);
}
