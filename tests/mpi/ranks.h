/* Cases for several ranks. The program runs on 8, and a case passes if it does on all. */
#ifndef TESTS_MPI_RANKS_H
#define TESTS_MPI_RANKS_H

#include <weft/mpi.h>

#include "../support/fixtures.h"

/* Of the communicator that `ctx` is on. */
extern MPI_Comm comm;
extern int rank, ranks;

/* Cuts the 8 ranks into groups of 1, 3 and 4; of 8; and of 2 and 6. These are the case's rounds.
 * Each group runs `body` in a new context. */
void on_every_count(void (*body)(void));

/* Four pairs do, or two groups of three and a pair. */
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

/* These sleep while they wait, unlike MPI's own. */
void barrier(void);
int64_t total_of(int64_t own);

/* Grids for any number of ranks: cut along the last dimension, and along all. */
const int32_t *by_columns(int32_t dims);
const int32_t *by_all(void);

/* A distributed buffer of int32_t, and one that holds 0, 1, 2 ... */
weft_buffer spread(weft_box shape, const int32_t *grid);
weft_buffer spread_ramp(weft_box shape, const int32_t *grid);

/* By how much a counter has grown since the last call for it in this context, after a wait. */
int64_t newly(const char *counter);

bool check_same(check_site site, weft_buffer got, weft_buffer wanted, size_t element_size);
#define CHECK_SAME(T, got, wanted) check_same(SITE(#got), got, wanted, sizeof(T))

#endif
