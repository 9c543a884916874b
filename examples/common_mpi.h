/* The start-up and shutdown that the MPI examples share. Only rank 0 prints. */
#ifndef EXAMPLES_COMMON_MPI_H
#define EXAMPLES_COMMON_MPI_H

#include <weft/mpi.h>

#include "common.h"

static inline int own_rank(void)
{
    int rank = 0;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    return rank;
}

static inline int rank_count(void)
{
    int ranks = 1;
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    return ranks;
}

static inline void end_mpi(void)
{
    MPI_Finalize();
}

/* Like `start` in common.h, but initialises MPI and opens the context on all ranks. */
static inline weft_context *start_ranks(int *argc, char **argv, int most, const char *usage)
{
    int level = 0;
    MPI_Init_thread(NULL, NULL, MPI_THREAD_MULTIPLE, &level);
    if (atexit(end_mpi) != 0 || (own_rank() > 0 && !freopen("/dev/null", "w", stdout)))
        MPI_Abort(MPI_COMM_WORLD, EXIT_FAILURE);
    weft_context *const ctx = weft_mpi_open_with_arguments(MPI_COMM_WORLD, NULL, argc, argv);
    const bool wants_help = *argc > 1 && strcmp(argv[1], "--help") == 0;
    if (ctx && !wants_help && *argc <= most + 1)
        return ctx;
    if (ctx && own_rank() == 0)
        (void)fprintf(wants_help ? stdout : stderr,
                      "%sWeft's options can be given too, as in --weft-device=cpu.\n", usage);
    else if (own_rank() == 0)
        (void)fprintf(stderr, "%s\n", weft_error());
    exit(ctx && wants_help ? EXIT_SUCCESS : EXIT_USAGE);
}

/* Returns the time once all ranks have finished `work`. A failure is left for weft_close to
 * report. */
static inline double seconds_after(weft_event work)
{
    (void)weft_event_wait(work);
    MPI_Barrier(MPI_COMM_WORLD);
    return seconds_now();
}

#endif
