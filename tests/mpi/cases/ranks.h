/* Cases for several ranks. The program runs on 8 ranks, and a case passes if it passes on all of
 * them. */
#ifndef TESTS_MPI_RANKS_H
#define TESTS_MPI_RANKS_H

#include <weft/mpi.h>

#include "../../support/fixtures.h"

/* The communicator of `ctx`, this process's rank in it, and its size. */
extern MPI_Comm comm;
extern int rank, ranks;

/* Runs `body` in three rounds. The 8 ranks form groups of 1, 3 and 4, then one group of 8, and then
 * groups of 2 and 6. Each group has a new context. */
void on_every_count(void (*body)(void));

/* These have one round: on_pairs with four pairs, and on_few with two groups of three and a
 * pair. */
void on_pairs(void (*body)(void));
void on_few(void (*body)(void));

#define TEST_RANKS(devices, groups, name)                                                          \
    static void name##_body(void);                                                                 \
    TEST_ON(devices, name)                                                                         \
    {                                                                                              \
        groups(name##_body);                                                                       \
    }                                                                                              \
    static void name##_body(void)

#define EVERYWHERE (ON_CPU | ON_SIM | ON_GPUS)

/* Unlike MPI's own collectives, these sleep while they wait. */
void barrier(void);
int64_t total_of(int64_t own);

/* Grids for any number of ranks. The first cuts only the last dimension, and the second cuts
 * all. */
const int32_t *by_columns(int32_t dims);
const int32_t *by_all(void);

/* These create a distributed buffer of int32_t. The second fills it with 0, 1, 2 ... */
weft_buffer distributed(weft_box shape, const int32_t *grid);
weft_buffer distributed_ramp(weft_box shape, const int32_t *grid);

/* Waits, and returns how much a counter has grown since the last call for that counter in this
 * context. */
int64_t newly(const char *counter);

bool check_same(check_site site, weft_buffer got, weft_buffer wanted, size_t element_size);
#define CHECK_SAME(T, got, wanted) check_same(SITE(#got), got, wanted, sizeof(T))

#endif
