/* A fake machine with several NUMA nodes. hwloc is told its shape, and this program replaces the
 * kernel's affinity calls, so a thread knows where it would be running. */
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#include "../support/fixtures.h"

enum { WORKERS = 4, NODE_WORKERS = 2, UNBOUND = -1 };

static uint64_t machine_mask = 1;
static _Thread_local int bound_to = UNBOUND; /* the first of the thread's processors */

int sched_getaffinity(pid_t pid, size_t cpusetsize, cpu_set_t *cpuset)
{
    (void)pid;
    memset(cpuset, 0, cpusetsize);
    memcpy(cpuset, &machine_mask, sizeof machine_mask);
    return 0;
}

int sched_setaffinity(pid_t pid, size_t cpusetsize, const cpu_set_t *cpuset)
{
    (void)pid;
    for (bound_to = 0; !CPU_ISSET_S((size_t)bound_to, cpusetsize, cpuset);)
        bound_to++;
    return 0;
}

static void open_machine(const char *shape, uint64_t mask)
{
    CHECK_OK(close_context());
    machine_mask = mask;
    setenv("HWLOC_SYNTHETIC", shape, 1);
    reopen("");
    unsetenv("HWLOC_SYNTHETIC");
}

/* Worker k has processor k. */
static void open_two_nodes(void)
{
    open_machine("pack:2 [numa] core:2 pu:1", 0xf);
}

static void await_count(const atomic_int *count, int wanted)
{
    for (int poll = 0; poll < 100000 && *count < wanted; poll++)
        nanosleep(&(struct timespec){.tv_nsec = 200000}, NULL);
}

TEST(the_machine_is_described_within_the_mask)
{
    open_machine("pack:2 group:2 [numa] core:4 pu:2", UINT32_MAX);
    CHECK(strstr(weft_device_description(ctx, "cpu"),
                 "2 package(s), 4 NUMA node(s), 16 core(s), 32 thread(s)"));
    open_machine("pack:2 group:2 [numa] core:4 pu:2", 0x0ff0);
    CHECK(strstr(weft_device_description(ctx, "cpu"),
                 "1 package(s), 2 NUMA node(s), 4 core(s), 8 thread(s)"));
}

/* ---- Stealing. Each worker finishes a holder task, and so has that task's followers in its
 * list. */

enum { FOLLOWERS = 4 };

typedef struct {
    int thief;
    atomic_int holding, blocked, taken;
    int worker_of[WORKERS]; /* the worker of each holder */
    int victims[WORKERS * FOLLOWERS];
    gate *others_go, *thief_goes, *end;
} scene;

typedef struct {
    scene *all;
    int holder;
} role;

static int hold(const weft_frame *frame)
{
    const role *const own = frame->args;
    own->all->worker_of[own->holder] = bound_to;
    own->all->holding++;
    return !gate_await(bound_to == own->all->thief ? own->all->thief_goes : own->all->others_go);
}

static int follow(const weft_frame *frame)
{
    const role *const own = frame->args;
    scene *const all = own->all;
    if (bound_to != all->thief) {
        all->blocked++;
        return !gate_await(all->end);
    }
    all->victims[all->taken] = all->worker_of[own->holder];
    all->taken++;
    usleep(100); /* tiny tasks would not be left for others to steal */
    return 0;
}

static int distance(int a, int b)
{
    return (a != b) + (a / NODE_WORKERS != b / NODE_WORKERS);
}

static void steal_as(int thief)
{
    static const weft_task holder = {.name = "hold", .cpu = hold};
    static const weft_task follower = {.name = "follow", .cpu = follow};
    enum { LEFT = WORKERS * FOLLOWERS - (WORKERS - 1) };
    open_two_nodes();
    scene all = {.thief = thief,
                 .others_go = gate_create(),
                 .thief_goes = gate_create(),
                 .end = gate_create()};
    const weft_buffer start = zeros(weft_shape(1));
    weft_view view;
    weft_map(start, WEFT_UPDATE, &view);
    for (int k = 0; k < WORKERS; k++) {
        const role own = {&all, k};
        const weft_buffer token = weft_token_create(ctx, "held");
        weft_submit(q, &holder, &own, sizeof own, weft_read(start), weft_write(token));
        for (int n = 0; n < FOLLOWERS; n++)
            weft_submit(q, &follower, &own, sizeof own, weft_read(token));
    }
    weft_event_wait(task_nothing(q, unrelated())); /* by now every follower waits for its holder */
    linger();
    weft_unmap(start);
    await_count(&all.holding, WORKERS);
    gate_open(all.others_go);
    await_count(&all.blocked, WORKERS - 1);
    gate_open(all.thief_goes);
    await_count(&all.taken, LEFT);
    CHECK_EQ(all.taken, LEFT);
    for (int k = 1; k < LEFT; k++)
        CHECK(distance(thief, all.victims[k - 1]) <= distance(thief, all.victims[k]));
    gate_open(all.end);
    CHECK_OK(weft_wait(q));
}

TEST(a_worker_steals_in_its_own_node_first)
{
    for (int thief = 0; thief < WORKERS; thief++)
        steal_as(thief);
}

/* ---- First touch. The memory is protected, and the signal handler notes which thread touches each
 * stripe. */

enum {
    STRIPES = 32,
    STRIPE_BYTES = 1 << 20,
    ELEMENTS = STRIPES * (STRIPE_BYTES / sizeof(int32_t))
};

static char *watched;
static atomic_int touched_by[STRIPES], arrivals;
static atomic_int order[WORKERS][STRIPES], touches[WORKERS];
static atomic_int
    lone_worker; /* the others stop in their first stripe until this one has done the rest */

static void note_touch(int number, siginfo_t *about, void *unused)
{
    (void)unused;
    const uintptr_t stripe = ((uintptr_t)about->si_addr - (uintptr_t)watched) / STRIPE_BYTES;
    if (stripe >= STRIPES) {
        signal(number, SIG_DFL);
        return;
    }
    touched_by[stripe] = bound_to;
    if (bound_to != UNBOUND && lone_worker != UNBOUND) {
        order[bound_to][touches[bound_to]] = (int)stripe;
        if (!touches[bound_to]++) {
            arrivals++;
            await_count(&arrivals, WORKERS);
            await_count(&touches[lone_worker], bound_to == lone_worker ? 0 : STRIPES - WORKERS + 1);
        }
    }
    mprotect(watched + stripe * STRIPE_BYTES, STRIPE_BYTES, PROT_READ | PROT_WRITE);
}

static void watch(int worker, void (*use)(void))
{
    const struct sigaction action = {.sa_sigaction = note_touch, .sa_flags = SA_SIGINFO};
    struct sigaction before;
    open_two_nodes();
    lone_worker = worker;
    arrivals = 0;
    for (int k = 0; k < WORKERS; k++)
        touches[k] = 0;
    watched = mmap(NULL, sizeof(int32_t) * ELEMENTS, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    sigaction(SIGSEGV, &action, &before);
    use();
    sigaction(SIGSEGV, &before, NULL);
    munmap(watched, sizeof(int32_t) * ELEMENTS);
}

static int home_of(int stripe)
{
    return stripe * WORKERS / STRIPES;
}

static void run_a_kernel(void)
{
    const weft_buffer x = wrap((int32_t *)(void *)watched, weft_shape(ELEMENTS));
    kernel_add(q, x, 1);
    CHECK_OK(weft_buffer_release(x));
}

static void run_a_fill(void)
{
    const weft_buffer x = wrap((int32_t *)(void *)watched, weft_shape(ELEMENTS));
    fill(q, x, 1);
    CHECK_OK(weft_buffer_release(x));
}

TEST(kernels_and_fills_start_each_worker_on_one_part_and_then_go_to_near_parts)
{
    for (int lone = 0; lone < WORKERS; lone++) {
        watch(lone, lone < NODE_WORKERS ? run_a_kernel : run_a_fill);
        for (int k = 0; k < WORKERS; k++)
            CHECK_EQ(order[k][0], k * STRIPES / WORKERS);
        for (int k = 1; k < touches[lone]; k++)
            CHECK(distance(lone, home_of(order[lone][k - 1])) <=
                  distance(lone, home_of(order[lone][k])));
    }
}

/* The thread that reads a stripe here writes it in the buffer. */
static void run_a_put(void)
{
    CHECK_OK(weft_put(zeros(weft_shape(ELEMENTS)), watched));
}

TEST(a_put_writes_each_part_from_where_its_worker_runs)
{
    watch(UNBOUND, run_a_put);
    for (int stripe = 0; stripe < STRIPES; stripe++)
        CHECK_EQ(touched_by[stripe], home_of(stripe));
    CHECK_EQ(bound_to, UNBOUND);
}

static int count_resident(const weft_frame *frame)
{
    const size_t page = (size_t)sysconf(_SC_PAGESIZE);
    int resident = 0;
    for (size_t at = 0; at < sizeof(int32_t) * ELEMENTS; at += STRIPE_BYTES) {
        unsigned char state = 0;
        char *const byte = (char *)frame->view[0].ptr + at;
        resident += mincore(byte - (uintptr_t)byte % page, page, &state) != 0 || state & 1;
    }
    return resident;
}

TEST(a_created_buffer_has_no_pages_until_work_touches_them)
{
    static const weft_task task = {.name = "count_resident", .cpu = count_resident};
    open_two_nodes();
    CHECK_OK(
        weft_event_wait(weft_submit(q, &task, NULL, 0, weft_update(zeros(weft_shape(ELEMENTS))))));
}
