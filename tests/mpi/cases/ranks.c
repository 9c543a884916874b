#include "ranks.h"

#include <stdlib.h>
#include <time.h>

enum { RANKS = 8, MOST_COUNTERS = 8 };

MPI_Comm comm;
int rank, ranks;

static int world_rank;
static weft_context *gpu_keeper;
static struct {
    const char *name;
    int64_t value;
} counters[MOST_COUNTERS];

static int64_t total_over(MPI_Comm among, int64_t own)
{
    MPI_Request request;
    MPI_Iallreduce(MPI_IN_PLACE, &own, 1, MPI_INT64_T, MPI_SUM, among, &request);
    for (int is_over = 0; MPI_Test(&request, &is_over, MPI_STATUS_IGNORE), !is_over;)
        nanosleep(&(struct timespec){.tv_nsec = 200000}, NULL);
    return own;
}

int64_t total_of(int64_t own)
{
    return total_over(comm, own);
}

void barrier(void)
{
    total_of(0);
}

static bool any_rank(bool has_failed)
{
    return total_over(MPI_COMM_WORLD, has_failed) > 0;
}

/* One context stays open, because restarting a GPU's driver for every context would take most of
 * the time. */
static weft_context *open_on_ranks(const char *options)
{
    if (!gpu_keeper && first_gpu && (gpu_keeper = weft_open("threads=1")))
        weft_queue_create(gpu_keeper, first_gpu, 0);
    memset(counters, 0, sizeof counters);
    MPI_Comm_rank(comm, &rank);
    MPI_Comm_size(comm, &ranks);
    return weft_mpi_open(comm, options);
}

static void end_mpi(void)
{
    if (gpu_keeper)
        weft_close(gpu_keeper);
    MPI_Finalize();
}

__attribute__((constructor)) static void start_mpi(void)
{
    int level = 0;
    MPI_Init_thread(NULL, NULL, MPI_THREAD_MULTIPLE, &level);
    atexit(end_mpi);
    comm = MPI_COMM_WORLD;
    MPI_Comm_rank(comm, &world_rank);
    MPI_Comm_size(comm, &ranks);
    if (ranks != RANKS) {
        printf("Bail out! This needs %d ranks: use `make check-mpi`\n", RANKS);
        exit(EXIT_FAILURE);
    }
    processes = (test_processes){open_on_ranks, any_rank, world_rank > 0};
}

/* `groups` has one character for each rank. Ranks with the same character form a group. */
static void run_in_groups(const char *groups, void (*body)(void))
{
    if (ctx)
        CHECK_OK(close_context());
    total_over(MPI_COMM_WORLD, 0);
    MPI_Comm_split(MPI_COMM_WORLD, groups[world_rank], 0, &comm);
    const bool had_failed = case_has_failed();
    reopen("threads=2");
    body();
    if (ctx)
        CHECK_OK(close_context());
    if (!had_failed && case_has_failed())
        note("that was rank %d of %d", rank, ranks);
    MPI_Comm_free(&comm);
    comm = MPI_COMM_WORLD;
}

void on_every_count(void (*body)(void))
{
    static const char *const groups[] = {"abbbcccc", "aaaaaaaa", "aabbbbbb"};
    const int64_t count = COUNT_OF(groups);
    for (int64_t k = 0; k < count && k < rounds_of(count); k++)
        run_in_groups(groups[k], body);
}

void on_pairs(void (*body)(void))
{
    run_in_groups("aabbccdd", body);
}

void on_few(void (*body)(void))
{
    run_in_groups("aaabbbcc", body);
}

const int32_t *by_columns(int32_t dims)
{
    static const int32_t grid[] = {1, 1, 1, 1, 1, 0};
    return grid + WEFT_MAX_RANK - dims;
}

const int32_t *by_all(void)
{
    static const int32_t grid[WEFT_MAX_RANK] = {0};
    return grid;
}

weft_buffer distributed(weft_box shape, const int32_t *grid)
{
    return weft_mpi_buffer_create(ctx, "shared", WEFT_TYPE(int32_t), shape, grid);
}

weft_buffer distributed_ramp(weft_box shape, const int32_t *grid)
{
    const weft_buffer buffer = distributed(shape, grid);
    CHECK_OK(weft_put(buffer, ramp_memory(volume(shape))));
    return buffer;
}

int64_t newly(const char *counter)
{
    size_t k = 0;
    while (counters[k].name && strcmp(counters[k].name, counter) != 0)
        k++;
    CHECK_OK(weft_wait(q));
    const int64_t before = counters[k].value;
    counters[k].name = counter;
    counters[k].value = weft_counter(ctx, counter);
    return counters[k].value - before;
}

bool check_same(check_site site, weft_buffer got, weft_buffer wanted, size_t element_size)
{
    const size_t bytes = (size_t)volume(weft_buffer_shape(wanted)) * element_size;
    char *const both = calloc(2 * bytes + 1, 1);
    bool were_read = check_status(site, weft_get(got, both), WEFT_OK);
    were_read &= check_status(site, weft_get(wanted, both + bytes), WEFT_OK);
    size_t same = 0;
    while (both && same < bytes && both[same] == both[bytes + same])
        same++;
    free(both);
    site.text = formatted("the number of leading elements that are right in %s", site.text);
    return were_read &&
           check_integer(site, (int64_t)(same / element_size), (int64_t)(bytes / element_size));
}
