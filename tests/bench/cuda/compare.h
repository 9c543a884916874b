/* What the CUDA benchmarks share: error checks, and timing several contenders in turn. */
#ifndef BENCH_RACE_H
#define BENCH_RACE_H

#include <algorithm>
#include <functional>
#include <vector>

#include "../common/bench.h"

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

/* Runs the contenders in turn, once to warm up and then `rounds` times. Each contender returns the
 * seconds that it measured. Returns the median for each contender. */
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

/* The same, but this measures the whole call of each contender. */
static inline std::vector<double> race(int rounds,
                                       const std::vector<std::function<void()>> &contenders)
{
    std::vector<std::function<double()>> timed;
    for (const std::function<void()> &contender : contenders)
        timed.push_back([&] { return seconds_for(contender); });
    return race_by_own_clocks(rounds, timed);
}

/* Returns the best time among the peers. The first contender is Weft, and is left out. */
static inline double best_peer(const std::vector<double> &seconds)
{
    return *std::min_element(seconds.begin() + 1, seconds.end());
}

#endif
