/* All the OpenMP code of openmp-probe.c, so that it can be either linked in or loaded late. */
#include <omp.h>

int in_parallel(void (*visit)(int thread));

/* Returns the number of threads. */
int in_parallel(void (*visit)(int thread))
{
    int count = 0;
#pragma omp parallel reduction(+ : count)
    {
        visit(omp_get_thread_num());
        count++;
    }
    return count;
}
