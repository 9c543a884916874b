#include "patterns.h"

enum { INDEPENDENT_CELLS = 1024, STENCIL_WIDTH = 16, FAN_READERS = 1000 };

cell cells[CELL_COUNT];

static pattern current;
static uint32_t grain;

/* splitmix64 */
static uint64_t mix(uint64_t bits)
{
    bits += 0x9e3779b97f4a7c15U;
    bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9U;
    bits = (bits ^ bits >> 27) * 0x94d049bb133111ebU;
    return bits ^ bits >> 31;
}

const char *pattern_name(pattern which)
{
    static const char *const names[PATTERN_COUNT] = {"chain", "independent", "stencil", "fan",
                                                     "random"};
    return names[which];
}

void pattern_start(pattern which)
{
    current = which;
    pattern_restart();
}

void pattern_restart(void)
{
    for (uint32_t k = 0; k < CELL_COUNT; k++)
        cells[k].value = mix(k);
}

void pattern_set_grain(uint32_t steps)
{
    grain = steps;
}

static task_cells stencil_task(uint64_t index)
{
    const uint32_t x = (uint32_t)(index % STENCIL_WIDTH);
    const uint32_t from = (uint32_t)(index / STENCIL_WIDTH % 2) * STENCIL_WIDTH;
    task_cells task = {.out = STENCIL_WIDTH - from + x, .read_count = 3, .write_only = true};
    for (uint32_t k = 0; k < task.read_count; k++)
        task.in[k] = from + (x + STENCIL_WIDTH - 1 + k) % STENCIL_WIDTH;
    return task;
}

static task_cells random_task(uint64_t index)
{
    task_cells task = {.read_count = 2};
    uint64_t bits = index;
    do {
        bits = mix(bits);
        task.out = (uint32_t)(bits % CELL_COUNT);
        task.in[0] = (uint32_t)((bits >> 20) % CELL_COUNT);
        task.in[1] = (uint32_t)((bits >> 40) % CELL_COUNT);
    } while (task.out == task.in[0] || task.out == task.in[1] || task.in[0] == task.in[1]);
    return task;
}

task_cells cells_of_task(uint64_t index)
{
    switch (current) {
    case INDEPENDENT:
        return (task_cells){.out = (uint32_t)(index % INDEPENDENT_CELLS)};
    case STENCIL:
        return stencil_task(index);
    case FAN: {
        const uint32_t out = (uint32_t)(index % (FAN_READERS + 1));
        return (task_cells){.out = out, .read_count = out != 0};
    }
    case RANDOM:
        return random_task(index);
    default:
        return (task_cells){.out = 0};
    }
}

/* The updates do not commute, so a wrong order changes the checksum. */
void run_task(uint64_t index)
{
    const task_cells task = cells_of_task(index);
    uint64_t value = task.write_only ? index : cells[task.out].value + index;
    for (uint32_t k = 0; k < task.read_count; k++)
        value = value * 31 + cells[task.in[k]].value;
    uint64_t idle = value;
    for (uint32_t step = 0; step < grain; step++) {
        idle = idle * 0x5851f42d4c957f2dU + 1;
        __asm__ volatile("" : "+r"(idle));
    }
    cells[task.out].value = mix(value);
}

static uint64_t checksum(void)
{
    uint64_t sum = 0;
    for (uint32_t k = 0; k < CELL_COUNT; k++)
        sum = mix(sum ^ cells[k].value);
    return sum;
}

bool matches_serial_run(uint64_t tasks)
{
    const uint64_t found = checksum();
    grain = 0;
    pattern_restart();
    for (uint64_t index = 0; index < tasks; index++)
        run_task(index);
    return found == checksum();
}
