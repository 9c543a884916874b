#include "harness.h"

#include <glob.h>
#include <inttypes.h>
#include <pthread.h>
#include <signal.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <sys/wait.h>
#include <unistd.h>

enum { CASE_SECONDS = 100, MOST_GPUS = 16, NAME_BYTES = 32, LINE_BYTES = 4096, MOST_NOTES = 20 };

typedef struct block {
    struct block *next;
    max_align_t data[];
} block;

weft_context *ctx;
weft_queue *q;
const char *device;
const char *first_gpu;
test_processes processes = {.open = weft_open};

static test_case *cases;
static block *blocks;
static atomic_int failures;
static const char *skip_reason;
static char title[256], progress[64];
static char gpus[MOST_GPUS][NAME_BYTES], why_no_gpu[512] = "they are for another vendor's";
static int gpu_count, results;

void test_register(test_case *added)
{
    test_case **link = &cases;
    while (*link && (*link)->line < added->line)
        link = &(*link)->next;
    added->next = *link;
    *link = added;
}

static void flatten(char *text)
{
    for (; *text; text++)
        if (*text == '\n' || *text == '#')
            *text = ' ';
}

void note(const char *format, ...)
{
    char line[LINE_BYTES];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(line, sizeof line, format, arguments);
    va_end(arguments);
    flatten(line);
    printf("# %s\n", line);
}

static _Noreturn void bail_out(const char *reason)
{
    printf("Bail out! %s: %s\n", title, reason);
    _exit(EXIT_FAILURE);
}

void *scratch(size_t bytes)
{
    block *const added = calloc(1, sizeof *added + bytes);
    if (!added)
        bail_out("out of memory");
    added->next = blocks;
    blocks = added;
    return added->data;
}

void free_scratch(void)
{
    while (blocks) {
        block *const next = blocks->next;
        free(blocks);
        blocks = next;
    }
}

const char *formatted(const char *format, ...)
{
    char *const text = scratch(LINE_BYTES);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, LINE_BYTES, format, arguments);
    va_end(arguments);
    return text;
}

static bool fail(check_site site, const char *got, const char *wanted)
{
    if (failures++ < MOST_NOTES)
        note("%s:%d: %s is %s, not %s; weft_error() is \"%s\"", site.file, site.line, site.text,
             got, wanted, weft_error());
    return false;
}

bool check_true(check_site site, bool holds)
{
    return holds || fail(site, "false", "true");
}

bool check_integer(check_site site, int64_t got, int64_t wanted)
{
    if (got == wanted)
        return true;
    char got_text[NAME_BYTES], wanted_text[NAME_BYTES];
    snprintf(got_text, sizeof got_text, "%" PRId64, got);
    snprintf(wanted_text, sizeof wanted_text, "%" PRId64, wanted);
    return fail(site, got_text, wanted_text);
}

bool check_real(check_site site, double got, double wanted)
{
    if (got == wanted || (isnan(got) && isnan(wanted)))
        return true;
    char got_text[NAME_BYTES], wanted_text[NAME_BYTES];
    snprintf(got_text, sizeof got_text, "%.17g", got);
    snprintf(wanted_text, sizeof wanted_text, "%.17g", wanted);
    return fail(site, got_text, wanted_text);
}

bool check_status(check_site site, weft_status got, weft_status wanted)
{
    return got == wanted || fail(site, weft_status_name(got), weft_status_name(wanted));
}

bool check_string(check_site site, const char *got, const char *wanted)
{
    return (got && strcmp(got, wanted) == 0) || fail(site, got ? got : "NULL", wanted);
}

bool check_error_says(check_site site, const char *part)
{
    if (strstr(weft_error(), part))
        return true;
    char wanted[LINE_BYTES];
    snprintf(wanted, sizeof wanted, "one that says \"%s\"", part);
    return fail(site, "another message", wanted);
}

bool check_refused(check_site site, weft_event event, weft_status wanted)
{
    const bool refused = check_status(site, event.status, wanted);
    site.text = "the next wait";
    return check_status(site, weft_wait(q), event.status) && refused;
}

bool case_has_failed(void)
{
    return failures > 0;
}

void skip_case(const char *reason)
{
    skip_reason = reason;
}

void name_progress(const char *name, uint64_t round)
{
    snprintf(progress, sizeof progress, ", %s=%" PRIu64, name, round);
    alarm(CASE_SECONDS);
}

int64_t rounds_of(int64_t usual)
{
    const char *const text = getenv("WEFT_TEST_PERCENT");
    char *end = NULL;
    const int64_t percent = text ? strtoll(text, &end, 10) : 100;
    if (percent < 1 || percent > INT32_MAX || (text && *end))
        bail_out("WEFT_TEST_PERCENT is no whole number from 1 on");
    return (usual * percent + 99) / 100;
}

bool is_a_short_run(void)
{
    return rounds_of(100) < 100;
}

bool skips_largest_case(void)
{
    if (is_a_short_run())
        skip_case("WEFT_TEST_PERCENT asks for a short run");
    return is_a_short_run();
}

weft_status close_context(void)
{
    const weft_status status = weft_close(ctx);
    ctx = NULL;
    q = NULL;
    return status;
}

void reopen(const char *options)
{
    if (ctx)
        CHECK_OK(close_context());
    /* Cases that block workers on purpose need spare workers, however few cores the machine has. */
    const char *const threads = strstr(options, "threads=") ? "" : ",threads=4";
    ctx =
        processes.open(formatted("device=%s%s%s%s", device, threads, *options ? "," : "", options));
    q = ctx ? weft_queue_create(ctx, NULL, 0) : NULL;
    if (!q)
        bail_out(weft_error());
}

static bool other_threads_sleep(void)
{
    glob_t files;
    if (glob("/proc/self/task/*/stat", GLOB_NOSORT, NULL, &files) != 0)
        return true;
    int running = 0;
    for (size_t k = 0; k < files.gl_pathc; k++) {
        char line[256] = "";
        FILE *const file = fopen(files.gl_pathv[k], "r");
        running += file && fgets(line, sizeof line, file) && !strstr(line, ") S ");
        if (file)
            fclose(file);
    }
    globfree(&files);
    return running <= 1;
}

int run_in_child(int (*body)(void))
{
    for (int tries = 0; IS_SANITIZED && tries < 5000 && !other_threads_sleep(); tries++)
        usleep(1000);
    fflush(stdout);
    const pid_t child = fork();
    if (child == 0) {
        failures = 0;
        signal(SIGALRM, SIG_DFL);
        alarm(CASE_SECONDS / 2);
        const int result = body();
        _exit(failures ? EXIT_FAILURE : result);
    }
    int status = 0;
    if (child < 0 || waitpid(child, &status, 0) != child)
        bail_out("cannot run a child process");
    return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

static void report_signal(int number)
{
    const char *const parts[] = {"Bail out! ", number == SIGALRM ? "out of time" : "crashed",
                                 " in: ",      title,
                                 progress,     "\n"};
    for (size_t k = 0; k < COUNT_OF(parts); k++)
        if (write(STDOUT_FILENO, parts[k], strlen(parts[k])) < 0)
            break;
    raise(number);
}

/* A sanitizer's own handler reports more, so it is not replaced. */
static void catch_signals(void)
{
    const int numbers[] = {SIGALRM, SIGSEGV, SIGBUS, SIGFPE, SIGABRT};
    const struct sigaction once = {.sa_handler = report_signal, .sa_flags = SA_RESETHAND};
    for (size_t k = 0; k < COUNT_OF(numbers); k++) {
        struct sigaction before;
        if (sigaction(numbers[k], NULL, &before) == 0 && before.sa_handler == SIG_DFL)
            sigaction(numbers[k], &once, NULL);
    }
}

#ifdef __SANITIZE_THREAD__
/* TSan identifies a thread by its stack, and after a fork still knows the parent's threads. Stacks
 * of another size keep the C library from reusing the parent's stacks. */
static void avoid_old_stacks(void)
{
    pthread_attr_t attributes;
    size_t size = 0;
    pthread_getattr_default_np(&attributes);
    pthread_attr_getstacksize(&attributes, &size);
    pthread_attr_setstacksize(&attributes, size + (1 << 20));
    pthread_setattr_default_np(&attributes);
    pthread_attr_destroy(&attributes);
}

__attribute__((constructor)) static void prepare_for_forks(void)
{
    pthread_atfork(NULL, NULL, avoid_old_stacks);
}

/* Under TSan's defaults a forked child may start no thread, and each exit takes a second. */
const char *__tsan_default_options(void)
{
    return "die_after_fork=0:atexit_sleep_ms=0";
}
#endif

static void find_gpus(void)
{
    weft_context *const probe = weft_open("threads=1");
    if (!probe)
        bail_out(weft_error());
    const char *name;
    for (int32_t k = 1; gpu_count < MOST_GPUS && (name = weft_device_name(probe, k)); k++)
        if (strncmp(name, "sim", strlen("sim")) != 0)
            snprintf(gpus[gpu_count++], NAME_BYTES, "%s", name);
    if (gpu_count)
        first_gpu = gpus[0];
    else if (!weft_device_description(probe, "gpu"))
        snprintf(why_no_gpu, sizeof why_no_gpu, "%s", weft_error());
    flatten(why_no_gpu);
    weft_close(probe);
}

static bool select_case(const test_case *test, const char *on)
{
    snprintf(title, sizeof title, "%s [%s]", test->name, on);
    for (char *at = title; (at = strchr(at, '_'));)
        *at = ' ';
    const char *const file = getenv("WEFT_TEST_FILE");
    if (file && strcmp(basename(test->file), file) != 0)
        return false;
    const char *const filter = getenv("WEFT_TEST_CASE");
    return !filter || strstr(title, filter);
}

static bool run_case(const test_case *test, const char *on)
{
    if (!select_case(test, on))
        return true;
    failures = 0;
    skip_reason = NULL;
    device = on;
    progress[0] = '\0';
    alarm(CASE_SECONDS);
    reopen("");
    test->run();
    if (ctx)
        check_status(site_of(test->name, test->line, "the final close"), close_context(), WEFT_OK);

    if (processes.any && processes.any(failures > 0))
        failures++;
    if (processes.is_quiet)
        results++;
    else if (skip_reason && !failures)
        printf("ok %d - %s # SKIP %s\n", ++results, title, skip_reason);
    else
        printf("%sok %d - %s\n", failures ? "not " : "", ++results, title);
    free_scratch();
    return !failures;
}

int main(void)
{
    setvbuf(stdout, NULL, _IOLBF, 0);
    catch_signals();
    find_gpus();

    bool passed = true;
    int without_gpu = 0;
    for (const test_case *test = cases; test; test = test->next) {
        if (test->devices & ON_CPU)
            passed &= run_case(test, "cpu");
        if (test->devices & ON_SIM)
            passed &= run_case(test, "sim");
        if (!(test->devices & ON_GPUS))
            continue;
        bool found = false;
        for (int k = 0; k < gpu_count; k++) {
            if (!(test->devices & (strncmp(gpus[k], "hip", strlen("hip")) ? ON_CUDA : ON_HIP)))
                continue;
            passed &= run_case(test, gpus[k]);
            found = true;
        }
        without_gpu += !found && select_case(test, "gpu");
    }
    if (processes.is_quiet)
        return passed ? EXIT_SUCCESS : EXIT_FAILURE;
    if (without_gpu)
        printf("ok %d - cases for a real GPU: %d # SKIP %s\n", ++results, without_gpu, why_no_gpu);
    printf("1..%d\n", results);
    return passed ? EXIT_SUCCESS : EXIT_FAILURE;
}
