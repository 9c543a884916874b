/* What the CUDA benchmarks share: checks, and contenders that take turns. */
#ifndef BENCH_RACE_H
#define BENCH_RACE_H

#include <algorithm>
#include <functional>
#include <vector>

#include "bench.h"

static inline void succeed(cudaError_t error)
{
    require(error == cudaSuccess, cudaGetErrorString(error));
}

static inline weft_queue *queue_on_gpu(weft_context *context)
{
    weft_queue *const queue = weft_queue_create(context, "cuda", 0);
    require(queue != nullptr, weft_error());
    return queue;
}

static inline double seconds_for(const std::function<void()> &work)
{
    const double start = seconds_now();
    work();
    return seconds_now() - start;
}

/* Runs the contenders in turn, once to warm up and then `rounds` times. Each returns the seconds
 * that count. Gives the median of each. */
static inline std::vector<double>
race_by_own_clocks(int rounds, const std::vector<std::function<double()>> &contenders)
{
    std::vector<std::vector<double>> samples(contenders.size());
    for (int round = 0; round <= rounds; round++)
        for (size_t k = 0; k < contenders.size(); k++)
            samples[k].push_back(contenders[k]());
    std::vector<double> medians;
    for (std::vector<double> &times : samples)
        medians.push_back(median(times.data() + 1, rounds));
    return medians;
}

/* The same, for contenders all of whose time counts. */
static inline std::vector<double> race(int rounds,
                                       const std::vector<std::function<void()>> &contenders)
{
    std::vector<std::function<double()>> timed;
    for (const std::function<void()> &contender : contenders)
        timed.push_back([&] { return seconds_for(contender); });
    return race_by_own_clocks(rounds, timed);
}

/* The least time of the contenders after the first, which is Weft. */
static inline double best_peer(const std::vector<double> &seconds)
{
    return *std::min_element(seconds.begin() + 1, seconds.end());
}

#endif
