/* Compares scans, sorts and compactions with CUB's on the first GPU, with the data already on the
 * device. */
#include <cub/device/device_radix_sort.cuh>
#include <cub/device/device_scan.cuh>
#include <cub/device/device_select.cuh>

#include "compare.h"

#define ROUNDS rounds_or(7)
constexpr int SCANS_IN_A_ROUND = 10, BLOCK = 256;
constexpr double SCAN_TARGET = 0.85, UNALIGNED_TARGET = 0.9;

static weft_context *context;
static weft_queue *queue;

/* Writes numbers of `bits` random bits. Sums of small numbers are exact in any order. */
template <class T> static __global__ void randomise(T *to, int64_t count, int bits)
{
    const int64_t i = blockIdx.x * int64_t{BLOCK} + threadIdx.x;
    uint64_t value = (i + 1) * 0x9e3779b97f4a7c15;
    value = (value ^ value >> 32) * 0xd6e8feb86659fd93;
    value = (value ^ value >> 32) * 0xd6e8feb86659fd93;
    if (i < count)
        to[i] = static_cast<T>(value >> (64 - bits));
}

template <class T> static __global__ void number(T *to, int64_t count)
{
    const int64_t i = blockIdx.x * int64_t{BLOCK} + threadIdx.x;
    if (i < count)
        to[i] = static_cast<T>(i);
}

template <class T>
static __global__ void compare(const T *a, const T *b, int64_t count, int *differs)
{
    const int64_t i = blockIdx.x * int64_t{BLOCK} + threadIdx.x;
    if (i < count && a[i] != b[i])
        *differs = 1;
}

using memory_user = std::function<void(void *)>;

/* Runs `body` on the slice's device memory, and waits for it. */
static void with_memory(weft_access access, const memory_user &body)
{
    weft_task task;
    task.cuda = [](const weft_frame *frame) -> int {
        const cudaError_t error = cudaStreamSynchronize(static_cast<cudaStream_t>(frame->stream));
        (**static_cast<const memory_user *const *>(frame->args))(frame->view[0].ptr);
        return error != cudaSuccess || cudaDeviceSynchronize() != cudaSuccess;
    };
    const auto *const address = &body;
    weft_submit(queue, &task, &address, sizeof address, access);
    succeed(weft_wait(queue));
}

/* The same elements twice: for Weft as a slice that starts at `offset` in a buffer, and for CUB. */
template <class T> struct twins {
    const int64_t count, offset, blocks = (count + BLOCK - 1) / BLOCK;
    weft_buffer whole, slice;
    T *plain;

    twins(int64_t count, int64_t offset) : count(count), offset(offset)
    {
        whole = weft_buffer_create(context, "array", WEFT_TYPE(T), weft_shape(count + offset));
        slice = weft_slice(whole, weft_span(offset, offset + count));
        succeed(cudaMalloc(&plain, (count + offset) * sizeof(T)));
        plain += offset;
    }

    ~twins()
    {
        succeed(weft_buffer_release(whole));
        succeed(cudaFree(plain - offset));
    }

    void fill(int bits)
    {
        with_memory(weft_write(whole), [&](void *own) {
            succeed(cudaMemset(own, 0, offset * sizeof(T)));
            randomise<<<blocks, BLOCK>>>(static_cast<T *>(own) + offset, count, bits);
            randomise<<<blocks, BLOCK>>>(plain, count, bits);
        });
    }

    void require_equal_to(const T *wanted)
    {
        int *differs;
        succeed(cudaMallocHost(&differs, sizeof *differs));
        *differs = 0;
        with_memory(weft_read(slice), [&](void *own) {
            compare<<<blocks, BLOCK>>>(static_cast<const T *>(own), wanted, count, differs);
        });
        require(!*differs, "Weft's result differs from CUB's");
        succeed(cudaFreeHost(differs));
    }
};

/* `cub` makes one of CUB's calls, with the temporary storage that it is given. */
static void race_cub(const char *title, int64_t count, int repeats, double target,
                     const std::function<void()> &prepare, const std::function<void()> &weft,
                     const std::function<cudaError_t(void *, size_t &)> &cub)
{
    size_t size = 0;
    void *space;
    succeed(cub(nullptr, size));
    succeed(cudaMalloc(&space, size));
    const auto with_weft = [&] {
        for (int k = 0; k < repeats; k++)
            weft();
        succeed(weft_wait(queue));
    };
    const auto with_cub = [&] {
        for (int k = 0; k < repeats; k++)
            succeed(cub(space, size));
        succeed(cudaDeviceSynchronize());
    };
    const std::vector<double> seconds =
        race_by_own_clocks(ROUNDS, {[&] { return prepare(), seconds_for(with_weft); },
                                    [&] { return seconds_for(with_cub); }});
    succeed(cudaFree(space));
    const double billions = count * 1e-9 * repeats;
    report_rate(title, "10^9/s", billions / seconds[0], "CUB", billions / seconds[1], target);
}

template <class T> static void race_scans(const char *title, int count, int offset, double target)
{
    twins<T> from(count, offset), to(count, offset);
    from.fill(2);
    to.fill(2);
    race_cub(
        title, count, SCANS_IN_A_ROUND, target, [] {},
        [&] { weft_inclusive_scan(queue, to.slice, from.slice, WEFT_ADD); },
        [&](void *space, size_t &size) {
            return cub::DeviceScan::InclusiveSum(space, size, from.plain, to.plain, count);
        });
    to.require_equal_to(to.plain);
}

/* Half of the flags are set. Both results start alike, so that what is left over compares equal. */
template <class T> static void race_compactions(const char *title, int count)
{
    twins<T> from(count, 0), to(count, 0);
    twins<uint8_t> flags(count, 0);
    twins<int32_t> chosen(1, 0);
    from.fill(24);
    to.fill(1);
    flags.fill(1);
    race_cub(
        title, count, SCANS_IN_A_ROUND, SCAN_TARGET, [] {},
        [&] { weft_compact(queue, to.slice, chosen.slice, from.slice, flags.slice); },
        [&](void *space, size_t &size) {
            return cub::DeviceSelect::Flagged(space, size, from.plain, flags.plain, to.plain,
                                              chosen.plain, count);
        });
    to.require_equal_to(to.plain);
    chosen.require_equal_to(chosen.plain);
}

template <class Key> static void race_sorts(const char *title, int count)
{
    twins<Key> keys(count, 0), sorted(count, 0);
    race_cub(
        title, count, 1, NO_TARGET, [&] { keys.fill(8 * sizeof(Key)); },
        [&] { weft_sort(queue, keys.slice); },
        [&](void *space, size_t &size) {
            return cub::DeviceRadixSort::SortKeys(space, size, keys.plain, sorted.plain, count);
        });
    keys.require_equal_to(sorted.plain);
}

template <class T> static void race_sorts_by_key(const char *title, int count)
{
    twins<T> keys(count, 0), values(count, 0), sorted_keys(count, 0), sorted_values(count, 0);
    race_cub(
        title, count, 1, NO_TARGET,
        [&] {
            keys.fill(8 * sizeof(T));
            with_memory(weft_write(values.slice), [&](void *own) {
                number<<<values.blocks, BLOCK>>>(static_cast<T *>(own), count);
                number<<<values.blocks, BLOCK>>>(values.plain, count);
            });
        },
        [&] { weft_sort_by_key(queue, keys.slice, values.slice); },
        [&](void *space, size_t &size) {
            return cub::DeviceRadixSort::SortPairs(space, size, keys.plain, sorted_keys.plain,
                                                   values.plain, sorted_values.plain, count);
        });
    keys.require_equal_to(sorted_keys.plain);
    values.require_equal_to(sorted_values.plain);
}

int main()
{
    context = weft_open(nullptr);
    queue = queue_on_gpu(context);
    race_scans<double>("inclusive sum of 2^27 double", 1 << 27, 0, SCAN_TARGET);
    race_scans<int32_t>("inclusive sum of 2^28 int32_t", 1 << 28, 0, SCAN_TARGET);
    race_scans<double>("sum of 2^27 double, unaligned", 1 << 27, 1, UNALIGNED_TARGET);
    race_scans<int32_t>("sum of 2^28 int32_t, unaligned", 1 << 28, 1, UNALIGNED_TARGET);
    race_scans<int32_t>("sum of 2^20 int32_t", 1 << 20, 0, NO_TARGET);
    race_compactions<int32_t>("compaction of 2^28 int32_t", 1 << 28);
    race_compactions<double>("compaction of 2^27 double", 1 << 27);
    race_sorts<uint32_t>("sort of 2^27 uint32_t", 1 << 27);
    race_sorts<double>("sort of 2^26 double", 1 << 26);
    race_sorts_by_key<uint32_t>("sort of 2^27 uint32_t, with values", 1 << 27);
    succeed(weft_close(context));
    return EXIT_SUCCESS;
}
