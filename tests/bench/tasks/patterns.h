/* Five patterns of dependencies among tasks that do next to nothing. A task is a pure function of
 * its index, so no graph is stored. */
#ifndef BENCH_PATTERNS_H
#define BENCH_PATTERNS_H

#include <stdalign.h>
#include <stdbool.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef enum pattern {
    CHAIN,       /* every task updates the same cell */
    INDEPENDENT, /* updates cycle through 1,024 cells */
    STENCIL,     /* 16 wide, periodic and double-buffered: three reads and a write */
    FAN,         /* one writer, then 1,000 readers that each update their own cell */
    RANDOM,      /* two reads and an update, of three different cells */
    PATTERN_COUNT
} pattern;

enum { CELL_COUNT = 4096, MAX_READS = 3 };

/* Each cell has its own cache line, so that false sharing does not affect the figures. */
typedef struct cell {
    alignas(64) uint64_t value;
} cell;

extern cell cells[CELL_COUNT];

typedef struct task_cells {
    uint32_t out, read_count, in[MAX_READS];
    bool write_only;
} task_cells;

const char *pattern_name(pattern which);

/* Chooses the pattern for the functions below, and gives the cells their first values. */
void pattern_start(pattern which);
void pattern_restart(void);

/* Makes each task longer by `steps` dependent multiplications, which change no result. */
void pattern_set_grain(uint32_t steps);

task_cells cells_of_task(uint64_t index);
void run_task(uint64_t index);

/* Returns whether the cells hold the result of running `tasks` tasks in order. Sets the grain to
 * 0. */
bool matches_serial_run(uint64_t tasks);

#ifdef __cplusplus
}
#endif

#endif
