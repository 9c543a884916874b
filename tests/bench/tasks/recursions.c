/* Usage: recursions-RUNTIME fibonacci|queens THREADS
 * Prints the milliseconds of the second of two runs, and the process's peak of memory in MiB. */
#include "recursions.h"

#include <stdio.h>
#include <string.h>
#include <sys/resource.h>

#include "../common/timing.h"

int main(int argc, char **argv)
{
    const int threads = argc == 3 ? (int)strtol(argv[2], NULL, 10) : 0;
    double start = 0;
    for (int run = 0; run < 2; run++) {
        start = seconds_now();
        if (threads < 1 ||
            !(strcmp(argv[1], "queens") == 0 ? run_queens(threads) == 14200
                                             : run_fibonacci(30, threads) == 832040)) {
            (void)fputs("The arguments or the result are wrong.\n", stderr);
            return EXIT_FAILURE;
        }
    }
    const double seconds = seconds_now() - start;
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    printf("%.3f %.1f\n", 1e3 * seconds, (double)usage.ru_maxrss / 1024);
    return EXIT_SUCCESS;
}
