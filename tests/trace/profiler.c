/* A mock of NVTX and ROCTx, which prints the calls that it gets. */
#include <stdio.h>

int nvtxRangePushA(const char *name)
{
    return fprintf(stderr, "push %s\n", name);
}

int nvtxRangePop(void)
{
    return fprintf(stderr, "pop\n");
}

int roctxRangePushA(const char *name) __attribute__((alias("nvtxRangePushA")));
int roctxRangePop(void) __attribute__((alias("nvtxRangePop")));
