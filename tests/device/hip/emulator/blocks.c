/* Runs a grid. Each thread of a block is a coroutine, which runs until it needs other lanes. So the
 * lanes are as far out of step as the code allows, and a missing barrier gives a wrong result. */
#undef _FORTIFY_SOURCE /* it forbids a jump to another stack */
#include <link.h>
#include <pthread.h>
#include <setjmp.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <ucontext.h>

#include "emulator.h"

/* So many blocks are resident that a scan's look-back can span more than two wavefronts' worth of
 * blocks. */
enum { MOST_RESIDENT = 144, MOST_THREADS = 1024, STACK_BYTES = 128 << 10, POISON = 0xa5 };

/* The compiler's built-in jumps, where it has them, are several times as fast as the C
 * library's. */
#if defined(__clang__) && !defined(__x86_64__)
#define SAVE(place) _setjmp(place)
#define RESTORE(place) _longjmp(place, 1)
#else
#define SAVE(place) __builtin_setjmp((void **)(place))
#define RESTORE(place) __builtin_longjmp((void **)(place), 1)
#endif

typedef enum { READY, EXCHANGING, PAUSED, AT_BARRIER, DONE } lane_state;

typedef struct {
    jmp_buf resume, start;
    emulated_place place;
    lane_state state;
    uint64_t given;
} lane;

typedef struct {
    lane *lanes[MOST_THREADS]; /* made when first needed, and kept */
    emulated_values values[MOST_THREADS / 32];
    char *shared; /* saved here while another block runs */
    uint32_t barriers;
} block;

emulated_place emulated_here;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER; /* guards all other state */
static block blocks[MOST_RESIDENT];
static jmp_buf scheduler;
static lane *running;
static const emulated_values *exchanged;

static struct {
    const emulated_kernel *kernel;
    void *const *parameters;
    dim3 size, block_size;
    uint32_t threads;
    char *shared;
    size_t shared_bytes;
    bool diverged;
} grid;

void *or_abort(void *memory)
{
    if (!memory || memory == MAP_FAILED)
        abort();
    return memory;
}

static void restore(jmp_buf place)
{
    RESTORE(place);
}

/* These pointers hide the functions from the optimiser, which would conclude that they change
 * nothing and never return. */
static void (*volatile jump)(jmp_buf place) = restore;
static int (*volatile enter)(const ucontext_t *context) = setcontext;

static void yield(lane_state state)
{
    running->state = state;
    if (!SAVE(running->resume))
        jump(scheduler);
}

const emulated_values *emulated_exchange(uint64_t value)
{
    running->given = value;
    yield(EXCHANGING);
    return exchanged;
}

void emulated_barrier(void)
{
    yield(AT_BARRIER);
}

void emulated_pause(void)
{
    yield(PAUSED);
}

void emulated_exit(void)
{
    jump(running->start);
    abort();
}

static void lane_main(void)
{
    (void)SAVE(running->start);
    for (;;) {
        yield(DONE);
        grid.kernel->run(grid.parameters);
    }
}

/* Only a lane's start uses a ucontext, since each switch of a ucontext is a system call. */
static lane *make_lane(void)
{
    static ucontext_t start;
    running = or_abort(calloc(1, sizeof *running));
    getcontext(&start);
    start.uc_stack.ss_size = STACK_BYTES;
    start.uc_stack.ss_sp = or_abort(mmap(NULL, STACK_BYTES, PROT_READ | PROT_WRITE,
                                         MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0));
    makecontext(&start, lane_main, 0);
    if (!SAVE(scheduler))
        enter(&start);
    return running;
}

static void resume(lane *which)
{
    running = which;
    emulated_here = which->place;
    if (!SAVE(scheduler))
        jump(running->resume);
}

/* Whether some lanes wait at a barrier while others exchange values. Only the patterns exchange
 * across a whole wavefront: in a kernel, each 32 lanes are a warp with a path of its own. */
static bool has_diverged(lane *const *lanes, uint32_t count)
{
    const uint32_t width = grid.kernel->waits_for_other_blocks ? count : 32;
    for (uint32_t k = 0, seen = 0; k < count; k++) {
        seen = (k % width ? seen : 0) | 1U << lanes[k]->state;
        if (seen & 1U << AT_BARRIER && seen & 1U << EXCHANGING)
            return true;
    }
    return false;
}

/* Returns false if a lane waits for another block. */
static bool run_wavefront(lane *const *lanes, uint32_t count, emulated_values *values)
{
    for (exchanged = values;;) {
        uint32_t seen = 0;
        for (uint32_t k = count; k--;) {
            if (lanes[k]->state == READY || lanes[k]->state == PAUSED)
                resume(lanes[k]);
            seen |= 1U << lanes[k]->state;
        }
        if (seen & 1U << PAUSED || !(seen & 1U << EXCHANGING))
            return !(seen & 1U << PAUSED);
        grid.diverged |= has_diverged(lanes, count);
        *values = (emulated_values){{0}, 0};
        for (uint32_t k = 0; k < count; k++) {
            if (lanes[k]->state != EXCHANGING)
                continue;
            lanes[k]->state = READY;
            values->of[k] = lanes[k]->given;
            values->nonzero |= (uint64_t)(lanes[k]->given != 0) << k;
        }
    }
}

/* Runs the block up to its next barrier, or until it pauses. Returns whether the block has ended.
 * The wavefronts take turns at going first. */
static bool advance(block *which)
{
    const uint32_t width = (uint32_t)grid.kernel->lanes;
    const uint32_t count = (grid.threads + width - 1) / width;
    bool arrived = true;
    for (uint32_t k = 0; k < count; k++) {
        const uint32_t nth = which->barriers % 2 ? count - 1 - k : k;
        arrived &= run_wavefront(which->lanes + nth * width,
                                 grid.threads < width ? grid.threads : width, &which->values[nth]);
    }
    bool ended = arrived;
    for (uint32_t k = 0; k < grid.threads && arrived; k++) {
        if (which->lanes[k]->state == AT_BARRIER) {
            which->lanes[k]->state = READY;
            ended = false;
        }
    }
    which->barriers += arrived;
    return ended;
}

static void start_block(block *which, uint32_t nth)
{
    const dim3 size = grid.block_size;
    which->barriers = nth;
    memset(which->shared, POISON, grid.shared_bytes);
    for (uint32_t k = 0; k < grid.threads; k++) {
        if (!which->lanes[k])
            which->lanes[k] = make_lane();
        which->lanes[k]->state = READY;
        which->lanes[k]->place = (emulated_place){{k % size.x, k / size.x, 0},
                                                  {nth % grid.size.x, nth / grid.size.x, 0},
                                                  {size.x, size.y, 1},
                                                  {grid.size.x, grid.size.y, 1},
                                                  (int32_t)k % grid.kernel->lanes};
    }
}

static int find_shared_memory(struct dl_phdr_info *object, size_t size, void *inside)
{
    (void)size;
    for (int k = 0; k < object->dlpi_phnum && object->dlpi_tls_data; k++) {
        grid.shared = object->dlpi_tls_data;
        grid.shared_bytes = object->dlpi_phdr[k].p_memsz;
        if (object->dlpi_phdr[k].p_type == PT_TLS &&
            (uintptr_t)inside - (uintptr_t)grid.shared < grid.shared_bytes)
            return 1;
    }
    return 0;
}

static void run_in_turn(uint32_t count)
{
    blocks->shared = grid.shared;
    while (count--)
        for (start_block(blocks, count); !advance(blocks);)
            continue;
}

/* The blocks take steps in a random order, which is the same in every run. */
static void run_interleaved(uint32_t count)
{
    block *active[MOST_RESIDENT];
    uint32_t resident = 0;
    char *const kept = or_abort(malloc(MOST_RESIDENT * grid.shared_bytes));
    for (; count && resident < MOST_RESIDENT; resident++) {
        active[resident] = &blocks[resident];
        active[resident]->shared = kept + resident * grid.shared_bytes;
        start_block(active[resident], --count);
    }
    for (uint64_t random = 1; resident;) {
        random = random * UINT64_C(6364136223846793005) + 1;
        block **const next = &active[(random >> 33) % resident];
        memcpy(grid.shared, (*next)->shared, grid.shared_bytes);
        if (!advance(*next))
            memcpy((*next)->shared, grid.shared, grid.shared_bytes);
        else if (count)
            start_block(*next, --count);
        else
            *next = active[--resident];
    }
    free(kept);
}

bool run_grid(const emulated_kernel *kernel, dim3 size, dim3 block_size, void *const *parameters)
{
    pthread_mutex_lock(&lock);
    grid.kernel = kernel;
    grid.parameters = parameters;
    grid.size = size;
    grid.block_size = block_size;
    grid.threads = block_size.x * block_size.y;
    grid.diverged = false;
    dl_iterate_phdr(find_shared_memory, kernel->shared_memory());
    (kernel->waits_for_other_blocks ? run_interleaved : run_in_turn)(size.x * size.y);
    const bool sound = !grid.diverged;
    pthread_mutex_unlock(&lock);
    return sound;
}
