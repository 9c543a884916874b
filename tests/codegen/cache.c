/* The disk cache, with fake code. cache-with-compilers.sh tests it with real compilers. */
#include "codegen/cache.h"

#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <sys/resource.h>
#include <sys/uio.h>
#include <sys/wait.h>

#include "../support/folders.h"

enum { CODE_BYTES = 1000, LIMIT = 20 * CODE_BYTES, NOBODY = 65534, PROCESSES = 16 };

static const char *top;
static wf_cache cache;
static bool is_disk_full;

/* The linker sends the cache's writes here. To simulate a full disk, only a part is written. */
ssize_t writev_on_disk(int file, const struct iovec *parts, int count) __asm__("__wrap_writev");
ssize_t real_writev(int file, const struct iovec *parts, int count) __asm__("__real_writev");

ssize_t writev_on_disk(int file, const struct iovec *parts, int count)
{
    return real_writev(file, parts, is_disk_full ? 1 : count);
}

#define TEST_CACHE(name)                                                                           \
    static void name##_body(void);                                                                 \
    TEST(name)                                                                                     \
    {                                                                                              \
        top = folder_create();                                                                     \
        cache = (wf_cache){formatted("%s/new/cache", top), 0};                                     \
        name##_body();                                                                             \
        folder_remove(top);                                                                        \
    }                                                                                              \
    static void name##_body(void)

static wf_text key_of(int32_t number, char text[32])
{
    return (wf_text){.data = text, .length = (size_t)snprintf(text, 32, "source %d", number)};
}

static bool store(int32_t number)
{
    char text[32], code[CODE_BYTES];
    const wf_text key = key_of(number, text);
    memset(code, number, sizeof code);
    return wf_cache_store(cache, &key, code, sizeof code);
}

/* Also checks that the code which is found is the right code. */
static bool finds(int32_t number)
{
    char text[32], wanted[CODE_BYTES];
    const wf_text key = key_of(number, text);
    size_t size = 0;
    void *const code = wf_cache_load(cache, &key, &size);
    const bool found = code != NULL;
    CHECK(!found || size == sizeof wanted);
    CHECK(!found || memcmp(code, memset(wanted, number, sizeof wanted), sizeof wanted) == 0);
    free(code);
    return found;
}

typedef struct {
    size_t count;
    int64_t bytes;
    const char *first;
} files;

static files files_like(const char *pattern)
{
    glob_t found = {0};
    glob(formatted("%s/%s", cache.folder, pattern), 0, NULL, &found);
    files seen = {found.gl_pathc, 0, found.gl_pathc ? formatted("%s", found.gl_pathv[0]) : ""};
    struct stat about;
    for (size_t k = 0; k < found.gl_pathc; k++)
        seen.bytes += stat(found.gl_pathv[k], &about) == 0 ? about.st_size : 0;
    globfree(&found);
    return seen;
}

static const char *only_entry(void)
{
    CHECK(store(1) && finds(1));
    return files_like("*.code").first;
}

static void make_old(const char *path)
{
    CHECK_EQ(utimensat(AT_FDCWD, path, (struct timespec[]){{1000, 0}, {1000, 0}}, 0), 0);
}

TEST_CACHE(a_missing_folder_is_made_private_and_may_go_again)
{
    struct stat about;
    const mode_t before = umask(0);
    CHECK(!finds(1) && store(1) && finds(1) && !finds(2));
    umask(before);
    CHECK(stat(cache.folder, &about) == 0 && (about.st_mode & 0777) == 0700);
    folder_remove(cache.folder);
    CHECK(!finds(1) && store(1) && finds(1));
    cache.folder = "/dev/null/cache";
    CHECK(!store(1) && !finds(1));
}

TEST_CACHE(every_changed_byte_and_every_wrong_length_is_noticed)
{
    const int file = open(only_entry(), O_RDWR);
    const off_t size = lseek(file, 0, SEEK_END);
    for (off_t at = 0; at < size; at++) {
        unsigned char byte = 0;
        CHECK_EQ(pread(file, &byte, 1, at), 1);
        CHECK_EQ(pwrite(file, &(unsigned char){byte ^ 1U << at % 8}, 1, at), 1);
        CHECK(!finds(1));
        CHECK_EQ(pwrite(file, &byte, 1, at), 1);
    }
    CHECK(finds(1));
    CHECK(ftruncate(file, size + 1) == 0 && !finds(1));
    for (off_t length = size - 1; length >= 0; length--)
        CHECK(ftruncate(file, length) == 0 && !finds(1));
    close(file);
    CHECK(store(1) && finds(1));
}

TEST_CACHE(an_entry_under_the_name_of_another_is_not_used)
{
    const char *const first = only_entry();
    const char *const kept = formatted("%s/kept", top);
    CHECK(rename(first, kept) == 0 && store(2));
    CHECK(rename(kept, files_like("*.code").first) == 0 && !finds(2));
}

TEST_CACHE(a_link_or_a_pipe_in_place_of_an_entry_is_replaced)
{
    const char *const entry = only_entry();
    const char *const kept = formatted("%s/kept", top);
    CHECK(rename(entry, kept) == 0 && symlink(kept, entry) == 0 && !finds(1));
    CHECK(unlink(entry) == 0 && mkfifo(entry, 0600) == 0 && !finds(1));
    CHECK(store(1) && finds(1));
}

TEST_CACHE(nothing_is_loaded_from_where_others_can_write)
{
    const char *const entry = only_entry();
    const mode_t modes[] = {0720, 0702, 01777};
    for (size_t k = 0; k < COUNT_OF(modes); k++) {
        CHECK(chmod(cache.folder, modes[k]) == 0 && !finds(1));
        CHECK(!store(2) && errno == EPERM);
        CHECK(chmod(cache.folder, 0755) == 0 && finds(1));
        CHECK(chmod(entry, modes[k] & 0666) == 0 && !finds(1));
        CHECK(chmod(entry, 0644) == 0 && finds(1));
    }
}

TEST_CACHE(nothing_is_loaded_from_what_another_user_owns)
{
    const char *const entry = only_entry();
    if (geteuid() != 0 || chown(entry, NOBODY, NOBODY) != 0) {
        skip_case("only root can give a file away");
        return;
    }
    CHECK(!finds(1) && store(1) && finds(1));
    CHECK(chown(cache.folder, NOBODY, NOBODY) == 0 && !finds(1) && !store(1));
}

enum { CANNOT_DROP_ROOT = 77 };

/* Root may write anywhere, so root first becomes another user, who must be able to reach the
 * folder. */
static int use_read_only(void)
{
    CHECK_EQ(chdir(cache.folder), 0);
    cache.folder = ".";
    if (geteuid() == 0 && setuid(NOBODY) != 0)
        return CANNOT_DROP_ROOT;
    CHECK(finds(1));
    CHECK(!store(2) && errno == EACCES);
    return 0;
}

TEST_CACHE(a_read_only_folder_is_still_read)
{
    const char *const entry = only_entry();
    make_old(entry);
    CHECK(chmod(entry, 0444) == 0 && chmod(cache.folder, 0555) == 0);
    const int result = run_in_child(use_read_only);
    if (result == CANNOT_DROP_ROOT)
        skip_case("root cannot become another user here");
    else
        CHECK_EQ(result, 0);
    chmod(cache.folder, 0700);
}

static int store_past_the_file_limit(void)
{
    struct rlimit before;
    getrlimit(RLIMIT_FSIZE, &before);
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){0, before.rlim_max});
    const bool is_refused = !store(2) && errno == EFBIG;
    setrlimit(RLIMIT_FSIZE, &before);
    return !is_refused;
}

TEST_CACHE(a_full_disk_or_a_limit_on_files_loses_nothing_and_leaves_nothing)
{
    only_entry();
    is_disk_full = true;
    CHECK(!store(1) && !store(2) && errno == ENOSPC);
    is_disk_full = false;
    CHECK_EQ(run_in_child(store_past_the_file_limit), 0);
    CHECK(finds(1) && !finds(2));
    CHECK_EQ(files_like("*.draft").count, 0);
}

TEST_CACHE(the_size_stays_under_the_limit_and_what_is_used_stays)
{
    cache.limit = LIMIT;
    const char *const favourite = only_entry();
    for (int32_t number = 2; number < 100; number++) {
        CHECK(store(number) && finds(number));
        CHECK(files_like("*.code").bytes <= LIMIT);
        make_old(favourite);
        CHECK(finds(1));
        usleep(number % 4 ? 0 : 10000); /* file times have a coarse resolution */
    }
    CHECK(files_like("*.code").bytes > LIMIT / 2 && !finds(2));
    cache.limit = CODE_BYTES;
    CHECK(!store(2) && errno == E2BIG);
    cache.limit = 3 * (int64_t)CODE_BYTES / 2;
    CHECK(store(2) && finds(2));
    CHECK_EQ(files_like("*.code").count, 1);
}

TEST_CACHE(trimming_removes_abandoned_temporary_files_and_nothing_foreign)
{
    const char *const names[] = {"notes.txt", "my.code", "0123456789abcdef.draft",
                                 "fedcba9876543210.draft"};
    for (int32_t number = 0; number < 40; number++)
        CHECK(store(number));
    for (size_t k = 0; k < COUNT_OF(names); k++) {
        file_write(formatted("%s/%s", cache.folder, names[k]), "text");
        if (k < 3)
            make_old(files_like(names[k]).first);
    }
    file_write(files_like("*.size").first, "a damaged tally, long enough");
    cache.limit = LIMIT;
    CHECK(store(40) && files_like("*.code").bytes <= LIMIT);
    for (size_t k = 0; k < COUNT_OF(names); k++)
        CHECK_EQ(files_like(names[k]).count, k != 2);
}

static _Noreturn void crowd_in(int start, int32_t own)
{
    char unused = 0;
    CHECK_EQ(read(start, &unused, 1), 0);
    for (int32_t k = 0; k < 60; k++) {
        const int32_t number = own % 2 ? k : (k + 7 * own) % 60;
        CHECK(finds(number) || store(number));
    }
    _exit(case_has_failed());
}

static void run_a_crowd(void)
{
    int start[2];
    CHECK_EQ(pipe(start), 0);
    for (int32_t own = 0; own < PROCESSES; own++) {
        if (fork() != 0)
            continue;
        close(start[1]);
        crowd_in(start[0], own);
    }
    close(start[0]);
    close(start[1]);
    for (int32_t k = 0, status = 0; k < PROCESSES; k++)
        CHECK(wait(&status) > 0 && status == 0);
    CHECK_EQ(files_like("*.draft").count, 0);
}

TEST_CACHE(sixteen_processes_start_at_once_with_and_without_trimming)
{
    CHECK_OK(close_context());
    run_a_crowd();
    for (int32_t number = 0; number < 60; number++)
        CHECK(finds(number));
    folder_remove(cache.folder);
    cache.limit = LIMIT;
    run_a_crowd();
    CHECK(files_like("*.code").bytes <= LIMIT + PROCESSES * (int64_t)(CODE_BYTES + 64));
}
