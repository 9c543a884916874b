// The staggered Dirac operator by hand: a thread for each site, one array for each component,
// 16-byte loads, 32-bit indices, and the lattice's size known to the compiler.
#include <cstdio>
#include <cstdlib>
#include <vector>

#include "dirac_cuda.h"

namespace {

constexpr int side = PEER_SIDE, sites = side * side * side * side;

double2 *links, *vectors[2];

void check(cudaError_t error)
{
    if (error != cudaSuccess) {
        fprintf(stderr, "benchmark: %s\n", cudaGetErrorString(error));
        exit(EXIT_FAILURE);
    }
}

template <int threads, int blocks>
__global__ void __launch_bounds__(threads, blocks)
    staggered(double mass, double half, const double2 *__restrict__ u,
              const double2 *__restrict__ v, double2 *__restrict__ w)
{
    const int site = blockIdx.x * threads + threadIdx.x;
    double2 sum[3];
#pragma unroll
    for (int a = 0; a < 3; a++) {
        const double2 own = v[a * sites + site];
        sum[a] = {mass * own.x, mass * own.y};
    }
    double sign = half;
#pragma unroll
    for (int mu = 0, step = sites / side; mu < 4; mu++, step /= side) {
        const int place = site / step % side;
        const int ahead = site + (place == side - 1 ? step - side * step : step);
        const int behind = site - (place == 0 ? step - side * step : step);
#pragma unroll
        for (int b = 0; b < 3; b++) {
            double2 f = v[b * sites + ahead], g = v[b * sites + behind];
            f = {sign * f.x, sign * f.y};
            g = {-sign * g.x, -sign * g.y};
#pragma unroll
            for (int a = 0; a < 3; a++) {
                const double2 m = u[(9 * mu + 3 * a + b) * sites + site];
                const double2 n = u[(9 * mu + 3 * b + a) * sites + behind];
                sum[a].x = sum[a].x + m.x * f.x - m.y * f.y + n.x * g.x + n.y * g.y;
                sum[a].y = sum[a].y + m.x * f.y + m.y * f.x + n.x * g.y - n.y * g.x;
            }
        }
        sign = place & 1 ? -sign : sign;
    }
#pragma unroll
    for (int a = 0; a < 3; a++)
        w[a * sites + site] = sum[a];
}

#define VARIANT(threads, blocks)                                                                   \
    {                                                                                              \
        staggered<threads, blocks>, threads, #threads " threads, room for " #blocks " blocks"      \
    }

const struct {
    void (*kernel)(double, double, const double2 *, const double2 *, double2 *);
    int threads;
    const char *name;
} variants[PEER_VARIANTS] = {VARIANT(64, 8),  VARIANT(128, 2), VARIANT(128, 4), VARIANT(128, 8),
                             VARIANT(256, 1), VARIANT(256, 2), VARIANT(256, 4), VARIANT(512, 1)};

double2 *upload(const double *field, int count)
{
    std::vector<double2> arrays(size_t(count) * sites);
    for (size_t k = 0; k < arrays.size(); k++)
        arrays[k % count * sites + k / count] = {field[2 * k], field[2 * k + 1]};
    double2 *memory = nullptr;
    check(cudaMalloc(&memory, arrays.size() * sizeof(double2)));
    check(cudaMemcpy(memory, arrays.data(), arrays.size() * sizeof(double2), cudaMemcpyDefault));
    return memory;
}

} // namespace

void peer_load(const double *given_links, const double *given_vectors)
{
    links = upload(given_links, 36);
    vectors[0] = upload(given_vectors, 3);
    vectors[1] = upload(given_vectors, 3);
}

void peer_run(int variant, double mass, double hop, int repeats)
{
    const auto &chosen = variants[variant];
    for (int k = 0; k < repeats; k++)
        chosen.kernel<<<sites / chosen.threads, chosen.threads>>>(
            mass, hop / 2, links, vectors[k % 2], vectors[1 - k % 2]);
    check(cudaGetLastError());
    check(cudaDeviceSynchronize());
}

const char *peer_name(int variant)
{
    return variants[variant].name;
}

void peer_store(double *field)
{
    std::vector<double2> arrays(size_t(3) * sites);
    check(
        cudaMemcpy(arrays.data(), vectors[0], arrays.size() * sizeof(double2), cudaMemcpyDefault));
    for (size_t k = 0; k < arrays.size(); k++) {
        field[2 * k] = arrays[k % 3 * sites + k / 3].x;
        field[2 * k + 1] = arrays[k % 3 * sites + k / 3].y;
    }
}
