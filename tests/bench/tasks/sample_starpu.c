/* The patterns on StarPU, with one handle for each cell. Its scheduler and its bound on waiting
 * tasks come from the environment. As in Weft, the submitting thread is not one of the workers. */
#include <starpu.h>

#include "patterns.h"
#include "sampler.h"

static starpu_data_handle_t handles[CELL_COUNT];

/* The index is passed as the pointer's value, which saves StarPU an allocation. */
static void cell_body(void *buffers[], void *index)
{
    (void)buffers;
    run_task((uintptr_t)index);
}

static void submit_task(uint64_t index)
{
    static struct starpu_codelet codelet = {.cpu_funcs = {cell_body},
                                            .nbuffers = STARPU_VARIABLE_NBUFFERS};
    const task_cells accessed = cells_of_task(index);
    struct starpu_task *const task = starpu_task_create();
    task->cl = &codelet;
    task->cl_arg = (void *)(uintptr_t)index;
    task->handles[0] = handles[accessed.out];
    task->modes[0] = accessed.write_only ? STARPU_W : STARPU_RW;
    for (task->nbuffers = 1; task->nbuffers <= (int)accessed.read_count; task->nbuffers++) {
        task->handles[task->nbuffers] = handles[accessed.in[task->nbuffers - 1]];
        task->modes[task->nbuffers] = STARPU_R;
    }
    if (starpu_task_submit(task))
        fail("StarPU refused a task");
}

static void wait_for_all(void)
{
    if (starpu_task_wait_for_all())
        fail("StarPU refused a wait");
}

void take_sample(sample *taken)
{
    if (taken->replays || taken->loops)
        decline("StarPU has neither replays nor loops");
    if (taken->threads > STARPU_MAXCPUS)
        decline("this build of StarPU has too few workers");
    struct starpu_conf settings;
    starpu_conf_init(&settings);
    settings.ncpus = taken->threads;
    settings.ncuda = 0;
    settings.nopencl = 0;
    if (starpu_init(&settings))
        fail("StarPU did not start");
    for (uint32_t k = 0; k < CELL_COUNT; k++)
        starpu_variable_data_register(&handles[k], STARPU_MAIN_RAM, (uintptr_t)&cells[k].value,
                                      sizeof cells[k].value);
    drive(taken, submit_task, wait_for_all);
    for (uint32_t k = 0; k < CELL_COUNT; k++)
        starpu_data_unregister(handles[k]);
    starpu_shutdown();
}
