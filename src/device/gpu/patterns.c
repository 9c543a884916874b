/* Scans, sorts and compactions on a GPU: their programs, and the calls that run them. */
#include <stdlib.h>

#include "device/compile.h"
#include "device/gpu/state.h"
#include "util/error.h"

/* The blocks that count digits or flags are limited, because each ends by adding to the same few
 * words. */
enum { MAX_COUNTING_BLOCKS = 2048 };

/* A program never changes once it is in the list, so lookups need no lock. */
struct wf_pattern_program {
    wf_pattern_program *next;
    wf_pattern pattern;
    wf_pattern_tile tile;
    void *module;
    void *pass;  /* a pass over all tiles: the scan, the compaction, or one digit of the sort */
    void *count; /* counts the digits of a sort, or the flags of a partition */
};

static const wf_pattern_program *find(wf_gpu *gpu, const wf_pattern *pattern)
{
    const wf_pattern_program *program = atomic_load(&gpu->patterns);
    wf_tsan_acquire(&gpu->patterns);
    while (program && !wf_patterns_equal(&program->pattern, pattern))
        program = program->next;
    return program;
}

static int64_t tiles_of(const wf_pattern_op *op)
{
    return wf_divide_up(op->count, (int64_t)op->program->tile.threads * op->program->tile.items);
}

/* The size of the scratch memory in 64-bit words, as the device code lays it out. */
static int64_t work_words(const wf_pattern_op *op)
{
    const int64_t tiles = tiles_of(op);
    const int64_t size = op->pattern.number_size;
    if (wf_pattern_sorts(&op->pattern))
        return (1 + size + tiles) * WF_RADIX;
    if (wf_pattern_compacts(&op->pattern))
        return 2 + 2 * tiles;
    return tiles > 1 ? 2 + tiles * size / (int64_t)sizeof(uint32_t) : 0;
}

bool wf_gpu_find_pattern(wf_gpu *gpu, wf_pattern_op *op)
{
    if (!gpu->backend->compile) {
        op->work_size = wf_pattern_host_work_size(op);
        return !wf_gpu_wants_source(gpu) || find(gpu, &op->pattern);
    }
    op->program = find(gpu, &op->pattern);
    if (op->program)
        op->work_size = work_words(op) * (int64_t)sizeof(uint64_t);
    return op->program != NULL;
}

static weft_status load(wf_gpu *gpu, wf_pattern_program *program)
{
    const wf_backend *const backend = gpu->backend;
    const bool scans = wf_pattern_scans(&program->pattern);
    const bool sorts = wf_pattern_sorts(&program->pattern);
    WF_TRY(wf_save_pattern(gpu->config.options->sources, &program->pattern));
    if (!backend->compile)
        return WEFT_OK;
    wf_text source = {0};
    wf_source_of_pattern(&source, &program->pattern);
    WF_TRY(wf_gpu_build(gpu, &source, &program->module));
    const char *const pass = sorts ? "weft_sort_pass" : "weft_compact_pass";
    wf_backend_result result =
        backend->function(gpu->device, program->module, scans ? "weft_scan" : pass, &program->pass);
    if (result == WF_DEVICE_OK && !scans)
        result =
            backend->function(gpu->device, program->module,
                              sorts ? "weft_sort_count" : "weft_compact_count", &program->count);
    const weft_status status = wf_gpu_check(gpu, result);
    if (status != WEFT_OK)
        backend->module_unload(gpu->device, program->module);
    return status;
}

/* Needs the compile lock. */
static weft_status add(wf_gpu *gpu, const wf_pattern *pattern)
{
    wf_pattern_program *const program = malloc(sizeof *program);
    if (!program)
        return wf_no_memory();
    *program = (wf_pattern_program){.next = atomic_load(&gpu->patterns),
                                    .pattern = *pattern,
                                    .tile = wf_tile_of_pattern(pattern)};
    void *const previous = gpu->backend->enter(gpu->device);
    const weft_status status = load(gpu, program);
    gpu->backend->leave(gpu->device, previous);
    wf_tsan_release(&gpu->patterns);
    if (status == WEFT_OK)
        atomic_store(&gpu->patterns, program);
    else
        free(program);
    return status;
}

weft_status wf_gpu_compile_pattern(wf_gpu *gpu, const wf_pattern *pattern)
{
    (void)pthread_mutex_lock(&gpu->compile_lock);
    const weft_status status = find(gpu, pattern) ? WEFT_OK : add(gpu, pattern);
    (void)pthread_mutex_unlock(&gpu->compile_lock);
    return status;
}

void wf_pattern_programs_free(wf_gpu *gpu)
{
    for (wf_pattern_program *program = gpu->patterns, *next = NULL; program; program = next) {
        next = program->next;
        if (program->module)
            gpu->backend->module_unload(gpu->device, program->module);
        free(program);
    }
}

static weft_status launch(wf_gpu *gpu, const wf_pattern_op *op, wf_destination *destination,
                          void *function, int64_t blocks, void **parameters)
{
    const wf_backend_launch how = {.grid = {(uint32_t)blocks, 1},
                                   .block = {(uint32_t)op->program->tile.threads, 1},
                                   .parameters = parameters};
    return wf_gpu_add_launch(gpu, destination, function, &how);
}

static weft_status encode_scan(wf_gpu *gpu, wf_pattern_op *op, wf_destination *destination)
{
    return launch(gpu, op, destination, op->program->pass, tiles_of(op),
                  (void *[]){(void *)&op->to, (void *)&op->from, &op->count, (void *)&op->work});
}

static weft_status encode_sort(wf_gpu *gpu, wf_pattern_op *op, wf_destination *destination)
{
    const int32_t passes = (int32_t)op->pattern.number_size;
    WF_TRY(launch(gpu, op, destination, op->program->count,
                  wf_min(tiles_of(op), MAX_COUNTING_BLOCKS),
                  (void *[]){(void *)&op->sides[0].keys, &op->count, (void *)&op->work}));
    for (int32_t pass = 0; pass < passes; pass++) {
        wf_sort_side *const from = &op->sides[pass % 2];
        wf_sort_side *const to = &op->sides[1 - pass % 2];
        WF_TRY(launch(gpu, op, destination, op->program->pass, tiles_of(op),
                      (void *[]){(void *)&to->keys, (void *)&from->keys, (void *)&to->values,
                                 (void *)&from->values, &op->count, (void *)&op->work, &pass}));
    }
    if (passes % 2 == 0)
        return WEFT_OK;
    WF_TRY(wf_gpu_add_copy(gpu, destination, op->sides[0].keys, op->sides[1].keys,
                           (size_t)(op->count * passes)));
    return wf_gpu_add_copy(gpu, destination, op->sides[0].values, op->sides[1].values,
                           (size_t)op->count * op->pattern.value_size);
}

static weft_status encode_compaction(wf_gpu *gpu, wf_pattern_op *op, wf_destination *destination)
{
    wf_selection *const selection = &op->selection;
    void *parameters[] = {(void *)&op->to,  (void *)&op->from,         (void *)&selection->flags,
                          &op->count,       (void *)&selection->limit, &selection->limit_kind,
                          (void *)&op->work};
    if (op->count && op->pattern.kind == WF_PARTITION)
        WF_TRY(launch(gpu, op, destination, op->program->count,
                      wf_min(tiles_of(op), MAX_COUNTING_BLOCKS), &parameters[2]));
    if (op->count)
        WF_TRY(launch(gpu, op, destination, op->program->pass, tiles_of(op), parameters));
    return wf_gpu_add_copy(gpu, destination, selection->total, (uint64_t *)op->work + 1,
                           (size_t)selection->total_size);
}

weft_status wf_gpu_encode_pattern(wf_gpu *gpu, wf_pattern_op *op, wf_destination *destination)
{
    WF_TRY(wf_gpu_add_set(gpu, destination, op->work, 0, (size_t)op->work_size));
    if (wf_pattern_sorts(&op->pattern))
        WF_TRY(encode_sort(gpu, op, destination));
    else if (wf_pattern_compacts(&op->pattern))
        WF_TRY(encode_compaction(gpu, op, destination));
    else
        WF_TRY(encode_scan(gpu, op, destination));
    if (!destination->graph) /* a graph's launches are counted when it runs */
        wf_gpu_count(gpu, WF_LAUNCHES, 1);
    return WEFT_OK;
}
