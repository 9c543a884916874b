#include "kernel/specialise.h"

#include <stdlib.h>
#include <string.h>

#include "kernel/footprint.h"
#include "kernel/races.h"
#include "kernel/sums.h"
#include "util/error.h"

/* A launch whose proof depends on more integers than this is proved again each time. */
enum { MAX_KEY_WORDS = 256 };

typedef struct wf_specialisation {
    struct wf_specialisation *next;
    wf_kernel kernel;
    wf_subscript subscripts[];
} specialisation;

/* All that a proof depends on. */
typedef struct {
    uint32_t count; /* 0 if the proof cannot be remembered */
    uint64_t hash;
    int64_t words[MAX_KEY_WORDS];
} launch_key;

typedef struct wf_proved_launch {
    const wf_kernel *kernel;
    int64_t words[]; /* the key, and then the derived numbers */
} proved_launch;

/* A subscript that the compiler cannot evaluate may depend on anything in the program. */
static bool has_hidden_inputs(const wf_body_summary *summary)
{
    for (uint32_t k = 0; k < summary->program->array_count; k++)
        for (uint32_t d = 0; d < summary->program->arrays[k].rank; d++)
            if (!summary->dimensions[k][d].lo &&
                summary->program->arrays[k].declared[d].form != WF_ALL)
                return true;
    return false;
}

/* Returns false for a term that has no value, as after a division by zero. */
static bool read_input(const wf_input *input, const char *args, int64_t *word)
{
    *word = 0;
    if (input->size == sizeof(int64_t)) {
        memcpy(word, args + input->offset, sizeof(int64_t));
    } else if (input->size == sizeof(int32_t)) {
        int32_t value = 0;
        memcpy(&value, args + input->offset, sizeof value);
        *word = value;
    } else {
        wf_wide value = 0;
        if (!wf_term_evaluate(&(wf_valuation){.args = args}, input->term, &value))
            return false;
        *word = (int64_t)value;
    }
    return true;
}

static void make_key(const wf_body_summary *summary, const char *args, const weft_box *range,
                     bool watches_races, launch_key *key)
{
    key->count = 0;
    key->hash = 0;
    if (summary->input_count > MAX_KEY_WORDS - 2 * WEFT_MAX_RANK - 1)
        return;
    key->words[key->count++] = watches_races;
    for (int32_t d = 0; d < range->rank; d++) {
        key->words[key->count++] = range->dim[d].lo;
        key->words[key->count++] = range->dim[d].hi;
    }
    for (uint32_t k = 0; k < summary->input_count; k++) {
        if (!read_input(&summary->inputs[k], args, &key->words[key->count++])) {
            key->count = 0;
            return;
        }
    }
    for (uint32_t k = 0; k < key->count; k++)
        key->hash = key->hash * UINT64_C(0x9e3779b97f4a7c15) + (uint64_t)key->words[k];
    key->hash = wf_mix(key->hash);
}

static size_t derived_bytes(const wf_kernel *special)
{
    return special->args_size - special->written->args_size;
}

/* A key has two places, so that the few launches of a time loop do not evict each other. */
static proved_launch **places_of(wf_specialisations *known, const launch_key *key)
{
    return &known->recent[key->hash % (WF_REMEMBERED_LAUNCHES / 2) * 2];
}

static const wf_kernel *recall(const wf_kernel *general, const launch_key *key, char *args)
{
    wf_specialisations *const known = general->specialisations;
    proved_launch *const *const places = places_of(known, key);
    const wf_kernel *special = NULL;
    wf_lock_take(&known->lock);
    for (size_t k = 0; k < 2 && !special; k++) {
        if (!places[k] || memcmp(places[k]->words, key->words, key->count * sizeof(int64_t)) != 0)
            continue;
        special = places[k]->kernel;
        memcpy(args + general->args_size, places[k]->words + key->count, derived_bytes(special));
    }
    wf_lock_drop(&known->lock);
    return special;
}

/* Without memory, the launch is only proved again. */
static void remember(const wf_kernel *general, const launch_key *key, const char *args,
                     const wf_kernel *special)
{
    const size_t key_bytes = key->count * sizeof(int64_t);
    proved_launch *const launch = malloc(sizeof *launch + key_bytes + derived_bytes(special));
    if (!launch)
        return;
    launch->kernel = special;
    memcpy(launch->words, key->words, key_bytes);
    memcpy(launch->words + key->count, args + general->args_size, derived_bytes(special));
    proved_launch **const places = places_of(general->specialisations, key);
    wf_lock_take(&general->specialisations->lock);
    proved_launch *const oldest = places[1];
    places[1] = places[0];
    places[0] = launch;
    wf_lock_drop(&general->specialisations->lock);
    free(oldest);
}

/* Puts the numbers at the end of the arguments. */
static void use_derived(wf_kernel *kernel, wf_subscript *subscript, const wf_derived *derived,
                        char *args)
{
    wf_derived_numbers *const numbers = (void *)(args + kernel->args_size);
    numbers->least = derived->least;
    numbers->greatest = derived->greatest;
    numbers->divisor = derived->divisor;
    int64_t steps = 0;
    for (uint32_t d = 0; d < kernel->rank; d++) {
        numbers->slope[d] = derived->slope[d];
        steps += derived->slope[d];
        subscript->indices |= (uint32_t)(derived->slope[d] != 0) << d;
    }
    subscript->form = derived->form;
    subscript->derived_at = (uint32_t)kernel->args_size;
    subscript->is_stepped = derived->divisor != 1;
    subscript->mixes_indices = subscript->indices & (subscript->indices - 1);
    subscript->is_index =
        derived->form == WF_EXACT && !subscript->mixes_indices && steps == 1 && !derived->least;
    kernel->args_size += sizeof *numbers + kernel->rank * sizeof(int64_t);
}

static void choose_subscripts(specialisation *made, const wf_kernel *general,
                              const wf_derived *derived, char *args)
{
    wf_kernel *const kernel = &made->kernel;
    const wf_program *const program = general->summary->program;
    for (uint32_t s = 0, d = 0; s < general->subscript_count; s++) {
        wf_subscript *const subscript = &made->subscripts[s];
        *subscript = general->subscripts[s];
        d = s && subscript[-1].parameter == subscript->parameter ? d + 1 : 0;
        const wf_array *const array =
            program->parameter_arrays[subscript->parameter - general->parameters];
        if (derived[s].form != WF_ALL)
            use_derived(kernel, subscript, &derived[s], args);
        else if (wf_is_uncheckable(array, d) &&
                 kernel->proof.widened >> wf_array_number(program, array) & 1)
            *subscript = (wf_subscript){
                .parameter = subscript->parameter, .text = subscript->text, .form = WF_ALL};
    }
}

static void finish_arguments(wf_kernel *kernel, const struct weft_interval *interior, char *args)
{
    /* The interior and the search for races share their room. A body with only tests for a boundary
     * always has that room, so that its short and long launches have the same code on a GPU. */
    const bool has_only_tests =
        kernel->summary->wrap_count && !kernel->summary->subscript_wrap_count;
    if ((kernel->proof.idle_wraps || has_only_tests) && !kernel->watched) {
        kernel->interior_at = kernel->proof.idle_wraps ? (uint32_t)kernel->args_size : 0;
        memcpy(args + kernel->args_size, interior, kernel->rank * sizeof *interior);
        kernel->args_size += kernel->rank * sizeof *interior;
    }
    const size_t filled = kernel->args_size;
    if (kernel->watched) {
        kernel->races_at = (uint32_t)filled;
        kernel->args_size += sizeof(wf_race_numbers) +
                             (size_t)__builtin_popcount(kernel->watched) * sizeof(wf_shadow);
    }
    kernel->args_size = wf_align(kernel->args_size, kernel->args_alignment);
    memset(args + filled, 0, kernel->args_size - filled);
}

static bool are_same(const wf_kernel *a, const wf_kernel *b)
{
    return wf_proofs_equal(&a->proof, &b->proof) && a->watched == b->watched &&
           a->sums.copied == b->sums.copied && a->sums.in_registers == b->sums.in_registers &&
           a->sums.in_tables == b->sums.in_tables && a->sums.is_ordered == b->sums.is_ordered &&
           a->sums.is_jammed == b->sums.is_jammed &&
           memcmp(a->subscripts, b->subscripts, a->subscript_count * sizeof(wf_subscript)) == 0;
}

/* Returns the specialisation that is like `made`, which is either listed or freed. */
static const wf_kernel *intern(wf_specialisations *known, specialisation *made)
{
    wf_lock_take(&known->lock);
    specialisation *same = known->all;
    while (same && !are_same(&same->kernel, &made->kernel))
        same = same->next;
    if (!same) {
        made->next = known->all;
        known->all = made;
    }
    wf_lock_drop(&known->lock);
    if (!same)
        return &made->kernel;
    free(made);
    return &same->kernel;
}

static __attribute__((noinline)) weft_status prove(const wf_kernel *general, char *args,
                                                   const weft_box *range, bool watches_races,
                                                   const wf_kernel **special)
{
    struct weft_interval interior[WEFT_MAX_RANK] = {{0}};
    wf_derived derived[WF_MAX_SUBSCRIPTS];
    wf_proof proof;
    WF_TRY(wf_subscripts_check(general, args, range));
    WF_TRY(wf_prove(general->summary, general->written, args, range, &proof, derived, interior));
    specialisation *const made =
        malloc(sizeof *made + general->subscript_count * sizeof(wf_subscript));
    if (!made)
        return wf_no_memory();
    /* The fields after these may change while they are read. */
    made->kernel = (wf_kernel){0};
    memcpy(&made->kernel, general, offsetof(wf_kernel, specialisations));
    proof.guarded |= watches_races ? general->summary->private_guards : 0;
    made->kernel.proof = proof;
    made->kernel.subscripts = made->subscripts;
    choose_subscripts(made, general, derived, args);
    made->kernel.watched = watches_races ? proof.may_race : 0;
    finish_arguments(&made->kernel, interior, args);
    /* The plan needs the footprints, and so what follows from the subscripts. */
    wf_kernel_complete(&made->kernel);
    made->kernel.sums = wf_plan_sums(&made->kernel, args, range);
    wf_kernel_complete(&made->kernel);
    *special = intern(general->specialisations, made);
    return WEFT_OK;
}

weft_status wf_specialise(const wf_kernel *general, void *args, const weft_box *range,
                          bool watches_races, const wf_kernel **special)
{
    launch_key key;
    make_key(general->summary, args, range, watches_races, &key);
    const wf_kernel *const known = key.count ? recall(general, &key, args) : NULL;
    if (known) {
        *special = known;
        return WEFT_OK;
    }
    WF_TRY(prove(general, args, range, watches_races, special));
    if (key.count && !has_hidden_inputs(general->summary))
        remember(general, &key, args, *special);
    return WEFT_OK;
}
