/* What the CUDA benchmarks share: checks, and contenders that take turns. */
#ifndef BENCH_RACE_H
#define BENCH_RACE_H

#include <functional>
#include <vector>

#include "bench.h"

constexpr int RACE_ROUNDS = 9;

static inline void check(cudaError_t error)
{
    require(error == cudaSuccess, cudaGetErrorString(error));
}

static inline void check(weft_status status)
{
    succeed(status);
}

/* Runs the contenders in turn, once to warm up and then RACE_ROUNDS times. Returns median seconds.
 */
static inline std::vector<double> race(const std::vector<std::function<void()>> &contenders)
{
    std::vector<std::vector<double>> samples(contenders.size());
    for (int round = 0; round <= RACE_ROUNDS; round++) {
        for (size_t k = 0; k < contenders.size(); k++) {
            const double start = seconds_now();
            contenders[k]();
            if (round > 0)
                samples[k].push_back(seconds_now() - start);
        }
    }
    std::vector<double> medians;
    for (std::vector<double> &times : samples)
        medians.push_back(median(times.data(), times.size()));
    return medians;
}

#endif
