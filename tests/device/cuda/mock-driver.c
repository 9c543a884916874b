/* A mock of NVIDIA's driver. It sets and copies memory during the call, and runs no kernels. It
 * enforces the rules of stream capture that cuda.h states. These variables control it:
 *
 *   MOCK_CUDA_DEVICES  the devices' architectures, such as "70 90"; CUDA_VISIBLE_DEVICES applies
 *   MOCK_CUDA_VERSION  what cuDriverGetVersion returns, by default the version of the headers
 *   MOCK_CUDA_LOG      a file that gets a line for each call that a test looks for
 *
 * When built with BEFORE_12_3, the mock lacks the calls that came with that release. */
#include <cuda.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#if CUDA_VERSION >= 11040 && !defined(cuDeviceGetUuid)
#define cuDeviceGetUuid cuDeviceGetUuid_v2
#endif

/* NOLINTBEGIN(misc-unused-parameters, readability-inconsistent-declaration-parameter-name,
 * readability-non-const-parameter) */
#define SUCCEEDS(name, ...)                                                                        \
    CUresult name(__VA_ARGS__)                                                                     \
    {                                                                                              \
        return CUDA_SUCCESS;                                                                       \
    }
#define IS_UNSAFE(name, ...)                                                                       \
    CUresult name(__VA_ARGS__)                                                                     \
    {                                                                                              \
        return check_unsafe_call();                                                                \
    }

enum { MOST_DEVICES = 8, MOST_STEPS = 256, DEVICE_BYTES = 1 << 28 };

/* A copy, or a memset if `from` is NULL. */
typedef struct {
    void *to;
    const void *from;
    size_t size;
    int byte;
} step;

struct CUgraph_st {
    step steps[MOST_STEPS];
    size_t count;
};

struct CUstream_st {
    _Atomic(CUgraph) capture;
    CUstreamCaptureMode mode;
};

static char handle; /* the handle of every object that needs no state */
static _Thread_local CUcontext current;
static _Thread_local CUstreamCaptureMode thread_mode;
static atomic_int captures, global_captures;
static atomic_bool is_capture_broken;

static void log_call(const char *what)
{
    const char *const path = getenv("MOCK_CUDA_LOG");
    FILE *const file = path ? fopen(path, "a") : NULL;
    if (file) {
        fprintf(file, "%s\n", what);
        fclose(file);
    }
}

/* ---- Devices. */

static int read_numbers(const char *text, int numbers[MOST_DEVICES])
{
    int count = 0;
    for (char *end = NULL; text && count < MOST_DEVICES; text = end + (*end == ',')) {
        numbers[count] = (int)strtol(text, &end, 10);
        if (end == text || numbers[count] < 0)
            break;
        count++;
    }
    return count;
}

/* Stores the position in MOCK_CUDA_DEVICES of each device that the process sees. */
static int visible_devices(int places[MOST_DEVICES])
{
    const char *const visible = getenv("CUDA_VISIBLE_DEVICES");
    const int count = read_numbers(getenv("MOCK_CUDA_DEVICES"), places);
    for (int k = 0; k < count; k++)
        places[k] = k;
    return visible ? read_numbers(visible, places) : count;
}

static int place_of(CUdevice device)
{
    int places[MOST_DEVICES] = {0};
    visible_devices(places);
    return places[device];
}

CUresult cuDeviceGetCount(int *count)
{
    *count = visible_devices((int[MOST_DEVICES]){0});
    return CUDA_SUCCESS;
}

CUresult cuInit(unsigned flags)
{
    log_call("init");
    return visible_devices((int[MOST_DEVICES]){0}) ? CUDA_SUCCESS : CUDA_ERROR_NO_DEVICE;
}

CUresult cuDriverGetVersion(int *version)
{
    const char *const text = getenv("MOCK_CUDA_VERSION");
    *version = text ? (int)strtol(text, NULL, 10) : CUDA_VERSION;
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetAttribute(int *value, CUdevice_attribute which, CUdevice device)
{
    int architectures[MOST_DEVICES] = {0};
    read_numbers(getenv("MOCK_CUDA_DEVICES"), architectures);
    const int architecture = architectures[place_of(device)];
    *value = which == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR   ? architecture / 10
             : which == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR ? architecture % 10
                                                                     : 1;
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetUuid(CUuuid *uuid, CUdevice device)
{
    *uuid = (CUuuid){{'G', (char)place_of(device)}};
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetName(char *name, int size, CUdevice device)
{
    snprintf(name, (size_t)size, "mock %d", place_of(device));
    return CUDA_SUCCESS;
}

#define GIVES(result, value, name, ...)                                                            \
    CUresult name(__VA_ARGS__)                                                                     \
    {                                                                                              \
        *(result) = (value);                                                                       \
        return CUDA_SUCCESS;                                                                       \
    }

/* clang-format off */
GIVES(text, error == CUDA_ERROR_NO_DEVICE ? "no device" : "refused by the mock", cuGetErrorString, CUresult error, const char **text)
GIVES(device, ordinal, cuDeviceGet, CUdevice *device, int ordinal)
GIVES(bytes, DEVICE_BYTES, cuDeviceTotalMem, size_t *bytes, CUdevice device)
GIVES(unused, *total = DEVICE_BYTES, cuMemGetInfo, size_t *unused, size_t *total)
GIVES(context, (void *)&handle, cuDevicePrimaryCtxRetain, CUcontext *context, CUdevice device)
GIVES(context, current, cuCtxGetCurrent, CUcontext *context)
GIVES(&current, context, cuCtxSetCurrent, CUcontext context)
GIVES(possible, 0, cuDeviceCanAccessPeer, int *possible, CUdevice device, CUdevice peer)
GIVES(least, *most = 0, cuCtxGetStreamPriorityRange, int *least, int *most)
SUCCEEDS(cuCtxEnablePeerAccess, CUcontext peer, unsigned flags)
/* clang-format on */

/* ---- Capture. A refused call invalidates the capture. */

static CUresult refuse(void)
{
    is_capture_broken = true;
    return CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED;
}

static CUresult check_unsafe_call(void)
{
    return global_captures && thread_mode == CU_STREAM_CAPTURE_MODE_GLOBAL ? refuse()
                                                                           : CUDA_SUCCESS;
}

CUresult cuCtxSynchronize(void)
{
    return captures ? refuse() : CUDA_SUCCESS;
}

CUresult cuThreadExchangeStreamCaptureMode(CUstreamCaptureMode *mode)
{
    const CUstreamCaptureMode previous = thread_mode;
    thread_mode = *mode;
    *mode = previous;
    return CUDA_SUCCESS;
}

CUresult cuGraphCreate(CUgraph *graph, unsigned flags)
{
    *graph = calloc(1, sizeof **graph);
    return *graph ? CUDA_SUCCESS : CUDA_ERROR_OUT_OF_MEMORY;
}

CUresult cuGraphDestroy(CUgraph graph)
{
    free(graph);
    return CUDA_SUCCESS;
}

/* This call is slow on purpose, so that another thread's call is likely to fall inside even a short
 * capture. */
static CUresult begin_capture(CUstream stream, CUgraph graph, CUstreamCaptureMode mode)
{
    is_capture_broken = false;
    stream->mode = mode;
    stream->capture = graph;
    captures++;
    global_captures += mode == CU_STREAM_CAPTURE_MODE_GLOBAL;
    nanosleep(&(struct timespec){.tv_nsec = 20000000}, NULL);
    return CUDA_SUCCESS;
}

CUresult cuStreamBeginCapture(CUstream stream, CUstreamCaptureMode mode)
{
    CUgraph graph = NULL;
    const CUresult result = cuGraphCreate(&graph, 0);
    return result == CUDA_SUCCESS ? begin_capture(stream, graph, mode) : result;
}

CUresult cuStreamEndCapture(CUstream stream, CUgraph *graph)
{
    *graph = atomic_exchange(&stream->capture, NULL);
    captures--;
    global_captures -= stream->mode == CU_STREAM_CAPTURE_MODE_GLOBAL;
    if (!is_capture_broken)
        return CUDA_SUCCESS;
    free(*graph);
    *graph = NULL;
    return CUDA_ERROR_STREAM_CAPTURE_INVALIDATED;
}

/* ---- Memory, streams and events. */

CUresult cuMemAlloc(CUdeviceptr *address, size_t size)
{
    const CUresult result = check_unsafe_call();
    *address = result == CUDA_SUCCESS ? (uintptr_t)calloc(size, 1) : 0;
    return *address || result != CUDA_SUCCESS ? result : CUDA_ERROR_OUT_OF_MEMORY;
}

CUresult cuMemFree(CUdeviceptr address)
{
    free((void *)(uintptr_t)address);
    return check_unsafe_call();
}

CUresult cuMemHostAlloc(void **memory, size_t size, unsigned flags)
{
    *memory = calloc(size, 1);
    return *memory ? check_unsafe_call() : CUDA_ERROR_OUT_OF_MEMORY;
}

CUresult cuMemFreeHost(void *memory)
{
    free(memory);
    return check_unsafe_call();
}

CUresult cuStreamCreateWithPriority(CUstream *stream, unsigned flags, int priority)
{
    *stream = calloc(1, sizeof **stream);
    return *stream ? CUDA_SUCCESS : CUDA_ERROR_OUT_OF_MEMORY;
}

CUresult cuStreamDestroy(CUstream stream)
{
    free(stream);
    return CUDA_SUCCESS;
}

static CUresult add_step(CUgraph graph, step what)
{
    if (graph->count == MOST_STEPS)
        return CUDA_ERROR_OUT_OF_MEMORY;
    graph->steps[graph->count++] = what;
    return CUDA_SUCCESS;
}

static CUresult enqueue(CUstream stream, step what)
{
    if (stream && stream->capture)
        return add_step(stream->capture, what);
    if (what.from)
        memcpy(what.to, what.from, what.size);
    else
        memset(what.to, what.byte, what.size);
    return CUDA_SUCCESS;
}

static void *pointer(CUdeviceptr address)
{
    return (void *)(uintptr_t)address;
}

CUresult cuMemcpyHtoDAsync(CUdeviceptr to, const void *from, size_t size, CUstream stream)
{
    return enqueue(stream, (step){pointer(to), from, size, 0});
}

CUresult cuMemcpyDtoHAsync(void *to, CUdeviceptr from, size_t size, CUstream stream)
{
    return enqueue(stream, (step){to, pointer(from), size, 0});
}

CUresult cuMemcpyDtoDAsync(CUdeviceptr to, CUdeviceptr from, size_t size, CUstream stream)
{
    return enqueue(stream, (step){pointer(to), pointer(from), size, 0});
}

CUresult cuMemsetD8Async(CUdeviceptr to, unsigned char byte, size_t size, CUstream stream)
{
    return enqueue(stream, (step){pointer(to), NULL, size, byte});
}

/* The pitch that the devices report makes Weft copy row by row. */
CUresult cuMemcpy3DAsync(const CUDA_MEMCPY3D *box, CUstream stream)
{
    return CUDA_ERROR_NOT_SUPPORTED;
}

/* clang-format off */
GIVES(status, stream && stream->capture ? CU_STREAM_CAPTURE_STATUS_ACTIVE : CU_STREAM_CAPTURE_STATUS_NONE,
      cuStreamIsCapturing, CUstream stream, CUstreamCaptureStatus *status)
GIVES(event, (void *)&handle, cuEventCreate, CUevent *event, unsigned flags)
GIVES(milliseconds, 1, cuEventElapsedTime, float *milliseconds, CUevent start, CUevent end)
SUCCEEDS(cuPointerGetAttributes, unsigned count, CUpointer_attribute *asked, void **answers, CUdeviceptr address)
SUCCEEDS(cuStreamWaitEvent, CUstream stream, CUevent event, unsigned flags)
SUCCEEDS(cuEventRecord, CUevent event, CUstream stream)
SUCCEEDS(cuEventDestroy, CUevent event)
IS_UNSAFE(cuMemHostRegister, void *memory, size_t size, unsigned flags)
IS_UNSAFE(cuMemHostUnregister, void *memory)
IS_UNSAFE(cuStreamQuery, CUstream stream)
IS_UNSAFE(cuStreamSynchronize, CUstream stream)
IS_UNSAFE(cuEventQuery, CUevent event)
IS_UNSAFE(cuEventSynchronize, CUevent event)
/* clang-format on */

/* ---- Code. */

CUresult cuModuleLoadDataEx(CUmodule *module, const void *code, unsigned count,
                            CUjit_option *options, void **values)
{
    const bool is_unoptimised = count && *options == CU_JIT_OPTIMIZATION_LEVEL && !*values;
    log_call(strncmp(code, "\177ELF", 4) == 0 ? "load machine code"
             : !strstr(code, ".target")       ? "load nonsense"
             : is_unoptimised                 ? "load PTX unoptimised"
                                              : "load PTX");
    *module = (void *)&handle;
    return check_unsafe_call();
}

CUresult cuModuleLoadData(CUmodule *module, const void *code)
{
    return cuModuleLoadDataEx(module, code, 0, NULL, NULL);
}

/* clang-format off */
GIVES(function, (void *)&handle, cuModuleGetFunction, CUfunction *function, CUmodule module, const char *name)
IS_UNSAFE(cuModuleUnload, CUmodule module)
SUCCEEDS(cuFuncSetAttribute, CUfunction function, CUfunction_attribute which, int value)
SUCCEEDS(cuLaunchKernel, CUfunction function, unsigned grid_x, unsigned grid_y, unsigned grid_z,
         unsigned block_x, unsigned block_y, unsigned block_z, unsigned shared, CUstream stream,
         void **parameters, void **extra)
/* clang-format on */

/* ---- Graphs. Their steps run in the order in which they were added. */
#if CUDA_VERSION >= 12030

#define NEW_NODE CUgraphNode *node, CUgraph graph, const CUgraphNode *after, size_t count

CUresult cuGraphAddMemsetNode(NEW_NODE, const CUDA_MEMSET_NODE_PARAMS *row, CUcontext context)
{
    *node = (void *)&handle;
    return add_step(graph, (step){pointer(row->dst), NULL, row->width, (int)row->value});
}

CUresult cuGraphAddMemcpyNode(NEW_NODE, const CUDA_MEMCPY3D *row, CUcontext context)
{
    *node = (void *)&handle;
    return add_step(graph,
                    (step){pointer(row->dstDevice), pointer(row->srcDevice), row->WidthInBytes, 0});
}

CUresult cuGraphLaunch(CUgraphExec executable, CUstream stream)
{
    const struct CUgraph_st *const graph = (void *)executable;
    log_call("launch graph");
    for (size_t k = 0; k < graph->count; k++)
        enqueue(stream, graph->steps[k]);
    return CUDA_SUCCESS;
}

/* clang-format off */
GIVES(node, (void *)&handle, cuGraphAddKernelNode, NEW_NODE, const CUDA_KERNEL_NODE_PARAMS *launch)
GIVES(node, (void *)&handle, cuGraphAddEmptyNode, NEW_NODE)
GIVES(count, 0, cuGraphGetNodes, CUgraph graph, CUgraphNode *nodes, size_t *count)
GIVES(executable, (void *)graph, cuGraphInstantiateWithFlags, CUgraphExec *executable, CUgraph graph, unsigned long long flags)
SUCCEEDS(cuGraphNodeGetType, CUgraphNode node, CUgraphNodeType *type)
SUCCEEDS(cuGraphMemcpyNodeGetParams, CUgraphNode node, CUDA_MEMCPY3D *copy)
SUCCEEDS(cuGraphExecDestroy, CUgraphExec executable)
SUCCEEDS(cuGraphExecKernelNodeSetParams, CUgraphExec executable, CUgraphNode node, const CUDA_KERNEL_NODE_PARAMS *launch)
SUCCEEDS(cuLaunchKernelEx, const CUlaunchConfig *config, CUfunction function, void **parameters, void **extra)

#ifndef BEFORE_12_3
SUCCEEDS(cuGraphAddDependencies_v2, CUgraph graph, const CUgraphNode *from, const CUgraphNode *to,
         const CUgraphEdgeData *data, size_t count)
GIVES(status, CU_STREAM_CAPTURE_STATUS_ACTIVE, cuStreamGetCaptureInfo_v3, CUstream stream,
      CUstreamCaptureStatus *status, cuuint64_t *id, CUgraph *graph, const CUgraphNode **last,
      const CUgraphEdgeData **data, size_t *count)
/* clang-format on */

CUresult cuStreamBeginCaptureToGraph(CUstream stream, CUgraph graph, const CUgraphNode *after,
                                     const CUgraphEdgeData *data, size_t count,
                                     CUstreamCaptureMode mode)
{
    return begin_capture(stream, graph, mode);
}
#endif

#endif
/* NOLINTEND(misc-unused-parameters, readability-inconsistent-declaration-parameter-name,
 * readability-non-const-parameter) */
