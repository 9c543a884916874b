/* Operations on streams, and graphs of them. A graph runs each node as late as its edges allow, so
 * a missing edge gives a wrong result. */
#include <stdlib.h>
#include <string.h>

#include "emulator.h"

/* HIP's releases name these structs differently. */
typedef struct node {
    step what;
    void *parameters[EMULATED_MOST_PARAMETERS];
    struct graph *child;
    size_t index, *after, after_count;
    bool has_run;
} node;

typedef struct graph {
    node **nodes;
    size_t count;
} graph;

static hipError_t run_graph(const graph *which);

static hipError_t run_step(const step *what)
{
    const hipKernelNodeParams *const launch = &what->launch;
    if (what->type == hipGraphNodeTypeKernel)
        return run_grid(((hipFunction_t)launch->func)->kernel, launch->gridDim, launch->blockDim,
                        launch->kernelParams)
                   ? hipSuccess
                   : hipErrorLaunchFailure;
    if (what->type == hipGraphNodeTypeMemset)
        memset(what->copy.dstPtr.ptr, what->byte, what->copy.extent.width);
    return what->type == hipGraphNodeTypeMemcpy ? run_copy(&what->copy) : hipSuccess;
}

static hipError_t run_node(const graph *whole, node *which)
{
    hipError_t error = hipSuccess;
    if (which->has_run)
        return error;
    which->has_run = true;
    for (size_t k = which->after_count; k-- && error == hipSuccess;)
        error = run_node(whole, whole->nodes[which->after[k]]);
    if (error != hipSuccess)
        return error;
    return which->child ? run_graph(which->child) : run_step(&which->what);
}

static hipError_t run_graph(const graph *which)
{
    hipError_t error = hipSuccess;
    for (size_t k = 0; k < which->count; k++)
        which->nodes[k]->has_run = false;
    for (size_t k = which->count; k-- && error == hipSuccess;)
        error = run_node(which, which->nodes[k]);
    return error;
}

static void *copy_of(const void *bytes, size_t size)
{
    void *const copy = or_abort(malloc(size + 1));
    return size ? memcpy(copy, bytes, size) : copy;
}

static void set_step(node *which, const step *what)
{
    which->what = *what;
    if (what->type != hipGraphNodeTypeKernel)
        return;
    const emulated_kernel *const kernel = ((hipFunction_t)what->launch.func)->kernel;
    for (uint32_t k = 0; k < kernel->parameter_count; k++) {
        free(which->parameters[k]);
        which->parameters[k] = copy_of(what->launch.kernelParams[k], kernel->sizes[k]);
    }
    which->what.launch.kernelParams = which->parameters;
}

static node *add_node(graph *to, const step *what, const hipGraphNode_t *after, size_t count)
{
    node *const added = or_abort(calloc(1, sizeof *added));
    set_step(added, what);
    added->after = or_abort(calloc(count + 1, sizeof(size_t)));
    for (; added->after_count < count; added->after_count++)
        added->after[added->after_count] = ((node *)after[added->after_count])->index;
    to->nodes = or_abort(realloc(to->nodes, (to->count + 1) * sizeof(node *)));
    added->index = to->count++;
    return to->nodes[added->index] = added;
}

static graph *duplicate(const graph *original)
{
    graph *const copy = or_abort(calloc(1, sizeof *copy));
    for (size_t k = 0; k < original->count; k++) {
        const node *const from = original->nodes[k];
        node *const to = add_node(copy, &from->what, NULL, 0);
        free(to->after);
        to->after = copy_of(from->after, from->after_count * sizeof(size_t));
        to->after_count = from->after_count;
        to->child = from->child ? duplicate(from->child) : NULL;
    }
    return copy;
}

hipError_t enqueue(hipStream_t stream, const step *what)
{
    graph *const capture = stream ? (graph *)stream->capture : NULL;
    if (stream && stream->gpu != current_gpu)
        return outcome(hipErrorInvalidHandle);
    if (stream && stream->is_broken)
        return outcome(hipErrorStreamCaptureInvalidated);
    if (!capture)
        return outcome(run_step(what));
    hipGraphNode_t last = capture->count ? (void *)capture->nodes[capture->count - 1] : NULL;
    add_node(capture, what, &last, last != NULL);
    return hipSuccess;
}

hipError_t hipGraphCreate(hipGraph_t *pGraph, unsigned flags)
{
    *pGraph = flags ? NULL : calloc(1, sizeof(graph));
    return outcome(*pGraph ? hipSuccess : hipErrorInvalidValue);
}

hipError_t hipGraphDestroy(hipGraph_t handle)
{
    graph *const which = (graph *)handle;
    for (size_t k = 0; k < which->count; k++) {
        node *const each = which->nodes[k];
        for (int n = 0; n < EMULATED_MOST_PARAMETERS; n++)
            free(each->parameters[n]);
        if (each->child)
            hipGraphDestroy((hipGraph_t)each->child);
        free(each->after);
        free(each);
    }
    free(which->nodes);
    free(which);
    return hipSuccess;
}

hipError_t hipGraphAddKernelNode(hipGraphNode_t *added, hipGraph_t to, const hipGraphNode_t *after,
                                 size_t count, const hipKernelNodeParams *launch)
{
    const hipError_t error = check_launch(launch);
    if (error == hipSuccess)
        *added = (void *)add_node(
            (graph *)to, &(step){.type = hipGraphNodeTypeKernel, .launch = *launch}, after, count);
    return outcome(error);
}

hipError_t hipGraphAddEmptyNode(hipGraphNode_t *added, hipGraph_t to, const hipGraphNode_t *after,
                                size_t count)
{
    *added = (void *)add_node((graph *)to, &(step){.type = hipGraphNodeTypeEmpty}, after, count);
    return hipSuccess;
}

hipError_t hipGraphAddMemsetNode(hipGraphNode_t *added, hipGraph_t to, const hipGraphNode_t *after,
                                 size_t count, const hipMemsetParams *row)
{
    if (row->elementSize != 1 || row->height != 1 || !row->width)
        return outcome(hipErrorInvalidValue);
    const step set = {.type = hipGraphNodeTypeMemset,
                      .copy = {.dstPtr = {.ptr = row->dst}, .extent = {row->width, 1, 1}},
                      .byte = (int)row->value};
    *added = (void *)add_node((graph *)to, &set, after, count);
    return hipSuccess;
}

hipError_t hipGraphAddMemcpyNode1D(hipGraphNode_t *added, hipGraph_t to,
                                   const hipGraphNode_t *after, size_t count, void *dst,
                                   const void *src, size_t size, hipMemcpyKind kind)
{
    const step copy = {.type = hipGraphNodeTypeMemcpy,
                       .copy = {.srcPtr = {(void *)src, size, size, 1},
                                .dstPtr = {dst, size, size, 1},
                                .extent = {size, 1, 1},
                                .kind = kind}};
    *added = (void *)add_node((graph *)to, &copy, after, count);
    return hipSuccess;
}

hipError_t hipGraphAddChildGraphNode(hipGraphNode_t *added, hipGraph_t to,
                                     const hipGraphNode_t *after, size_t count, hipGraph_t child)
{
    node *const made = add_node((graph *)to, &(step){.type = hipGraphNodeTypeGraph}, after, count);
    made->child = duplicate((graph *)child);
    *added = (void *)made;
    return hipSuccess;
}

hipError_t hipGraphGetNodes(hipGraph_t handle, hipGraphNode_t *nodes, size_t *count)
{
    const graph *const which = (graph *)handle;
    for (size_t k = 0; nodes && k < which->count && k < *count; k++)
        nodes[k] = (void *)which->nodes[k];
    *count = which->count;
    return hipSuccess;
}

hipError_t hipGraphNodeGetType(hipGraphNode_t which, hipGraphNodeType *type)
{
    *type = ((node *)which)->what.type;
    return hipSuccess;
}

/* The tests have one capture in the global mode at a time. */
static _Atomic(hipStream_t) global_capture;
static _Thread_local hipStreamCaptureMode thread_mode;

hipError_t check_unsafe_call(void)
{
    hipStream_t capturing = global_capture;
    if (!capturing || thread_mode != hipStreamCaptureModeGlobal)
        return hipSuccess;
    capturing->is_broken = true;
    return outcome(hipErrorStreamCaptureUnsupported);
}

hipError_t hipThreadExchangeStreamCaptureMode(hipStreamCaptureMode *mode)
{
    const hipStreamCaptureMode previous = thread_mode;
    thread_mode = *mode;
    *mode = previous;
    return hipSuccess;
}

hipError_t hipStreamIsCapturing(hipStream_t stream, hipStreamCaptureStatus *status)
{
    *status = stream && stream->capture ? hipStreamCaptureStatusActive : hipStreamCaptureStatusNone;
    return hipSuccess;
}

hipError_t hipStreamBeginCapture(hipStream_t stream, hipStreamCaptureMode mode)
{
    stream->is_broken = false;
    if (stream->capture)
        return outcome(hipErrorIllegalState);
    if (mode == hipStreamCaptureModeGlobal)
        global_capture = stream;
    return hipGraphCreate(&stream->capture, 0);
}

hipError_t hipStreamEndCapture(hipStream_t stream, hipGraph_t *captured)
{
    if (global_capture == stream)
        global_capture = NULL;
    *captured = stream->capture;
    stream->capture = NULL;
    if (!*captured || !stream->is_broken)
        return outcome(*captured ? hipSuccess : hipErrorIllegalState);
    hipGraphDestroy(*captured);
    *captured = NULL;
    return outcome(hipErrorStreamCaptureInvalidated);
}

hipError_t hipGraphInstantiateWithFlags(hipGraphExec_t *executable, hipGraph_t original,
                                        unsigned long long flags)
{
    *executable = flags ? NULL : (void *)duplicate((graph *)original);
    return outcome(flags ? hipErrorInvalidValue : hipSuccess);
}

hipError_t hipGraphExecDestroy(hipGraphExec_t executable)
{
    return hipGraphDestroy((hipGraph_t)executable);
}

hipError_t hipGraphExecKernelNodeSetParams(hipGraphExec_t executable, hipGraphNode_t which,
                                           const hipKernelNodeParams *launch)
{
    const hipError_t error = check_launch(launch);
    if (error == hipSuccess)
        set_step(((graph *)executable)->nodes[((node *)which)->index],
                 &(step){.type = hipGraphNodeTypeKernel, .launch = *launch});
    return outcome(error);
}

hipError_t hipGraphLaunch(hipGraphExec_t executable, hipStream_t stream)
{
    return outcome(stream->gpu == current_gpu ? run_graph((graph *)executable)
                                              : hipErrorInvalidHandle);
}
