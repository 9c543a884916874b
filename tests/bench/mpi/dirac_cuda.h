/* The hand-written peer of the benchmark dirac. Fields are dense, and the complex numbers of one
 * site are adjacent. */
#ifndef BENCH_DIRAC_CUDA_H
#define BENCH_DIRAC_CUDA_H

#ifdef __cplusplus
extern "C" {
#endif

enum { PEER_SIDE = 32, PEER_VARIANTS = 8 };

void peer_load(const double *links, const double *vectors);

/* Applies mass + hop D an even number of times, each time to the last result, and waits. */
void peer_run(int variant, double mass, double hop, int repeats);
const char *peer_name(int variant);
void peer_store(double *vectors);

#ifdef __cplusplus
}
#endif

#endif
