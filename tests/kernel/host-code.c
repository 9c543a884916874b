/* How generated code for the CPU is built and cached, and what happens without a compiler. A
 * process keeps each kernel's code, so every launch here is in a child. */
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include "../support/folders.h"
#include "../support/stderr.h"
#include "guards.h"

/* clang-format off */
#define DEFINE_GATHER(name, added)                                                                 \
    WEFT_KERNEL(name, (i), (WEFT_IN(int32_t, at, i), WEFT_IN(int32_t, x, WEFT_ALL),                \
                            WEFT_OUT(int32_t, y, i)), { y[i] = x[at[i]] + added; })

DEFINE_GATHER(gather, 0)
DEFINE_GATHER(gather_1, 1)
DEFINE_GATHER(gather_2, 2)
DEFINE_GATHER(gather_3, 3)

WEFT_KERNEL(take_slots, (i), (WEFT_IN(int32_t, bin, i), WEFT_INOUT(int32_t, n, WEFT_ALL),
                              WEFT_INOUT(int32_t, taken, WEFT_ALL)),
{ taken[n[bin[i]]++] = 1; })

WEFT_KERNEL(tally, (i), (WEFT_IN(int32_t, bin, i), WEFT_INOUT(int32_t, n, WEFT_ALL)),
{ n[bin[i]] += 2; })
/* clang-format on */

typedef weft_event gather_kernel(weft_queue *, weft_box, weft_buffer, weft_buffer, weft_buffer);

/* The case's folder has the cache, the compiler `cc`, and the file `calls`, in which that compiler
 * notes the processors that it may use. */
static const char *folder, *options, *wanted_words;

static void begin(const char *compiler_text)
{
    CHECK_OK(close_context());
    folder = folder_create();
    options = formatted("cache=%s/cache,cc=%s/cc", folder, folder);
    file_write(formatted("%s/calls", folder), "");
    file_write(formatted("%s/cc", folder),
               formatted("#!/bin/sh\nenv -u OMP_NUM_THREADS nproc >>'%s/calls'\n%s\n", folder,
                         compiler_text));
    CHECK_EQ(chmod(formatted("%s/cc", folder), 0700), 0);
}

#define WORKING "exec cc \"$@\" -O0"

/* Returns how often the compiler has run, and sets *processors from its last run. */
static int read_calls(long *processors)
{
    int count = 0;
    char line[32];
    FILE *const file = fopen(formatted("%s/calls", folder), "r");
    for (; file && fgets(line, sizeof line, file); count++)
        *processors = strtol(line, NULL, 10);
    CHECK(file && fclose(file) == 0);
    return count;
}

static int calls(void)
{
    return read_calls(&(long){0});
}

static int entries_in(const char *path)
{
    int count = 0;
    DIR *const opened = opendir(path);
    for (const struct dirent *entry; opened && (entry = readdir(opened));)
        count += entry->d_name[0] != '.';
    if (opened)
        closedir(opened);
    return count;
}

static void check_guards_of(gather_kernel *kernel, int32_t added)
{
    const weft_box all = weft_shape(3);
    const weft_buffer y = zeros(all);
    kernel(q, all, indices_with(3, 0, 2), ramp(all), y);
    CHECK_INTS(y, added + 2, added + 1, added + 2);
    CHECK_FAULT(kernel(q, all, indices_with(3, 1, 3), part(ramp(weft_shape(4)), 0, 3), y),
                "i = 1 reads x[3]");
}

static int has_guards(void)
{
    reopen(options);
    check_guards_of(gather, 0);
    return close_context() != WEFT_OK;
}

static int runs_right_after_one_message(void)
{
    enum { COUNT = 200000 };
    stderr_catch *const caught = catch_stderr();
    reopen(options);
    const weft_box all = weft_shape(COUNT);
    const weft_buffer bin = zeros(all), n = zeros(weft_shape(1)), taken = zeros(all);
    const weft_buffer y = zeros(all);
    gather(q, all, ramp(all), ramp(all), y);
    take_slots(q, all, bin, n, taken);
    tally(q, all, bin, n);
    CHECK_ARRAY(y, ramp_memory(COUNT), COUNT);
    CHECK_ALL(taken, 1);
    CHECK_INTS(n, 3 * COUNT);
    CHECK_OK(close_context());
    const char *const said = caught_stderr(caught);
    const char *const first = strstr(said, "'gather' runs without guards");
    if (!CHECK(first && strstr(said, wanted_words) &&
               !strstr(strchr(first, '\n'), "without guards")))
        note("the standard error has: %s", said);
    return 0;
}

static void check_no_code(const char *words)
{
    wanted_words = words;
    CHECK_EQ(run_in_child(runs_right_after_one_message), 0);
}

static void damage_cache(void)
{
    glob_t found;
    if (!CHECK_EQ(glob(formatted("%s/cache/*.code", folder), 0, NULL, &found), 0))
        return;
    const int file = open(found.gl_pathv[0], O_WRONLY);
    CHECK(lseek(file, -1000, SEEK_END) > 0 && write(file, "damage", 6) == 6);
    close(file);
    globfree(&found);
}

TEST_ON(ON_CPU | ON_SIM, the_cache_serves_later_processes_unless_it_is_damaged)
{
    begin(WORKING);
    CHECK_EQ(run_in_child(has_guards), 0);
    CHECK_EQ(run_in_child(has_guards), 0);
    CHECK_EQ(calls(), 1);
    damage_cache();
    CHECK_EQ(run_in_child(has_guards), 0);
    CHECK_EQ(calls(), 2);
    options = formatted("cache=%s/cache,cc=off", folder);
    CHECK_EQ(run_in_child(has_guards), 0);
    folder_remove(folder);
}

TEST(code_is_not_taken_from_a_folder_that_others_can_write)
{
    begin(WORKING);
    CHECK_EQ(run_in_child(has_guards), 0);
    CHECK_EQ(chmod(formatted("%s/cache", folder), 0777), 0);
    CHECK_EQ(run_in_child(has_guards), 0);
    CHECK_EQ(calls(), 2);
    options = formatted("cache=%s/cache,cc=off", folder);
    check_no_code("the option cc is off");
    folder_remove(folder);
}

TEST_ON(ON_CPU | ON_SIM, a_missing_compiler_costs_only_the_guards)
{
    begin(WORKING);
    options = formatted("cache=off,cc=%s/absent", folder);
    check_no_code("absent': No such file");
    folder_remove(folder);
}

TEST(so_does_a_faulty_one_and_it_leaves_nothing_in_the_cache)
{
    static const char *const faults[][2] = {
        {"echo no licence >&2; exit 1", "no licence"},
        {"exit 0", "built nothing"},
        {"kill -9 $$", "built nothing"},
        {"while [ $1 != -o ]; do shift; done; echo text >$2", "built nothing"},
        {"while [ $1 != -o ]; do shift; done; printf '\\177ELF' >$2", "cannot be loaded"},
    };
    for (size_t k = 0; k < COUNT_OF(faults); k++) {
        begin(faults[k][0]);
        check_no_code(faults[k][1]);
        CHECK_EQ(entries_in(formatted("%s/cache", folder)), 0);
        folder_remove(folder);
        reopen("");
    }
}

static int with_a_limit_on_files(void)
{
    unsetenv("WEFT_SOURCES");
    CHECK_EQ(setrlimit(RLIMIT_FSIZE, &(struct rlimit){2000, 2000}), 0);
    const int result = runs_right_after_one_message();
    signal(SIGXFSZ, SIG_IGN);
    return result;
}

TEST(a_limit_on_the_size_of_files_does_not_end_the_process)
{
    begin(WORKING);
    wanted_words = "File too large";
    CHECK_EQ(run_in_child(with_a_limit_on_files), 0);
    CHECK_EQ(run_in_child(has_guards), 0);
    CHECK_EQ(run_in_child(with_a_limit_on_files), 0);
    folder_remove(folder);
}

static int ignoring_children(void)
{
    signal(SIGCHLD, SIG_IGN);
    return has_guards();
}

static void reap(int number)
{
    (void)number;
    const int kept = errno;
    while (waitpid(-1, NULL, WNOHANG) > 0)
        continue;
    errno = kept;
}

static int reaping_children(void)
{
    sigaction(SIGCHLD, &(struct sigaction){.sa_handler = reap}, NULL);
    return has_guards();
}

static int without_standard_files(void)
{
    for (int file = 0; file <= STDERR_FILENO; file++)
        close(file);
    return has_guards();
}

static int without_a_temporary_folder(void)
{
    setenv("TMPDIR", formatted("%s/absent", folder), 1);
    return has_guards();
}

TEST(the_compiler_runs_whatever_the_program_has_done_to_the_process)
{
    int (*const programs[])(void) = {ignoring_children, reaping_children, without_standard_files,
                                     without_a_temporary_folder};
    begin("[ -d \"$TMPDIR\" ] && " WORKING);
    options = formatted("cache=off,cc=%s/cc", folder);
    for (size_t k = 0; k < COUNT_OF(programs); k++)
        if (!CHECK_EQ(run_in_child(programs[k]), 0))
            note("in the program %zu", k);
    folder_remove(folder);
}

static int with_several_kernels(void)
{
    gather_kernel *const kernels[] = {gather, gather_1, gather_2, gather_3};
    const char *const temporary = formatted("%s/a 'b' $c", folder);
    CHECK_EQ(mkdir(temporary, 0700), 0);
    setenv("TMPDIR", temporary, 1);
    reopen(options);
    const int files = entries_in("/proc/self/fd");
    for (int round = 0; round < 2; round++)
        for (int32_t k = 0; k < (int32_t)COUNT_OF(kernels); k++)
            check_guards_of(kernels[k], k);
    CHECK_EQ(calls(), COUNT_OF(kernels));
    CHECK_EQ(entries_in("/proc/self/fd"), files);
    CHECK_EQ(entries_in(temporary), 0);
    CHECK_EQ(waitpid(-1, NULL, WNOHANG), -1);
    return close_context() != WEFT_OK;
}

TEST(each_kernel_gets_its_own_code_and_leaves_no_file_or_process)
{
    begin("case $TMPDIR in *\"a 'b' \"*) touch \"$TMPDIR/litter\" && " WORKING "; esac");
    CHECK_EQ(run_in_child(with_several_kernels), 0);
    folder_remove(folder);
}

typedef struct {
    pthread_barrier_t *start;
    weft_buffer at, x, y;
} launcher;

static void *launch_at_once(void *self)
{
    const launcher *const own = self;
    weft_queue *const queue = weft_queue_create(ctx, NULL, 0);
    pthread_barrier_wait(own->start);
    gather(queue, weft_shape(3), own->at, own->x, own->y);
    CHECK_STATUS(weft_wait(queue), WEFT_ERR_ACCESS);
    return NULL;
}

static int with_several_threads(void)
{
    enum { THREADS = 3 };
    pthread_t threads[THREADS];
    launcher launchers[THREADS];
    pthread_barrier_t start;
    pthread_barrier_init(&start, NULL, THREADS);
    reopen(options);
    for (int k = 0; k < THREADS; k++) {
        launchers[k] =
            (launcher){&start, indices_with(3, k, -1), ramp(weft_shape(3)), zeros(weft_shape(3))};
        CHECK_EQ(pthread_create(&threads[k], NULL, launch_at_once, &launchers[k]), 0);
    }
    for (int k = 0; k < THREADS; k++)
        pthread_join(threads[k], NULL);
    return has_guards();
}

TEST(threads_may_launch_a_new_kernel_at_once)
{
    begin(WORKING);
    CHECK_EQ(run_in_child(with_several_threads), 0);
    folder_remove(folder);
}

static int with_old_and_new_code(void)
{
    reopen(options);
    check_guards_of(gather, 0);
    check_guards_of(gather_1, 1);
    return close_context() != WEFT_OK;
}

static int before_a_fork(void)
{
    options = formatted("cache=off,cc=%s/cc", folder);
    return has_guards() || run_in_child(with_old_and_new_code) || has_guards();
}

TEST(a_forked_child_keeps_the_code_and_can_build_more)
{
    begin(WORKING);
    CHECK_EQ(run_in_child(before_a_fork), 0);
    CHECK_EQ(calls(), 2);
    folder_remove(folder);
}

static int bound_to_one_processor(void)
{
    cpu_set_t all;
    cpu_set_t one;
    CHECK_EQ(sched_getaffinity(0, sizeof all, &all), 0);
    reopen(options);
    CPU_ZERO(&one);
    CPU_SET((size_t)sched_getcpu(), &one);
    CHECK_EQ(sched_setaffinity(0, sizeof one, &one), 0);
    check_guards_of(gather, 0);
    long processors = 0;
    CHECK_EQ(read_calls(&processors), 1);
    CHECK_EQ(processors, CPU_COUNT(&all));
    return close_context() != WEFT_OK;
}

TEST(the_compiler_is_not_bound_with_the_thread_that_starts_it)
{
    begin(WORKING);
    CHECK_EQ(run_in_child(bound_to_one_processor), 0);
    folder_remove(folder);
}
