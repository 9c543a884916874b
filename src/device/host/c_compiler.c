#include "device/host/c_compiler.h"

#include <dirent.h>
#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "util/error.h"

enum { MAX_WORDS = 64, SOURCE = 0, OUTPUT, LOG, FILE_COUNT };

/* The files are in a new folder that no other user can enter. */
typedef struct {
    char folder[PATH_MAX];
    char of[FILE_COUNT][PATH_MAX + 16];
} paths;

static bool make_folder_in(const char *parent, paths *made)
{
    (void)snprintf(made->folder, sizeof made->folder, "%s/weft-XXXXXX", parent);
    return mkdtemp(made->folder) != NULL;
}

/* A batch system may pass on a TMPDIR that only the login node has. */
static weft_status make_folder(paths *made)
{
    static const char *const names[] = {"kernel.c", "kernel.so", "log"};
    const char *const parent = secure_getenv("TMPDIR");
    if (!(parent && *parent == '/' && make_folder_in(parent, made)) &&
        !make_folder_in(P_tmpdir, made))
        return wf_fail(WEFT_ERR_SYSTEM, "cannot make a folder in " P_tmpdir ": %s",
                       strerror(errno));
    for (size_t k = 0; k < FILE_COUNT; k++)
        (void)snprintf(made->of[k], sizeof made->of[k], "%s/%s", made->folder, names[k]);
    return WEFT_OK;
}

/* A compiler that fails may leave files of its own. */
static void remove_folder(const char *path)
{
    DIR *const folder = opendir(path);
    for (const struct dirent *entry; folder && (entry = readdir(folder));)
        (void)unlinkat(dirfd(folder), entry->d_name, 0);
    if (folder)
        (void)closedir(folder);
    (void)rmdir(path);
}

static weft_status write_source(const char *path, const wf_text *source)
{
    FILE *const file = fopen(path, "we");
    bool is_written = file && fwrite(source->data, source->length, 1, file) == 1;
    is_written &= file && fclose(file) == 0;
    return is_written ? WEFT_OK
                      : wf_fail(WEFT_ERR_SYSTEM, "cannot write '%s': %s", path, strerror(errno));
}

/* The contents end with a zero that *size does not count. */
static weft_status read_file(const char *path, void **contents, size_t *size)
{
    struct stat info;
    FILE *const file = fopen(path, "re");
    if (!file)
        return wf_fail(WEFT_ERR_COMPILE, "cannot read '%s': %s", path, strerror(errno));
    *size = fstat(fileno(file), &info) == 0 ? (size_t)info.st_size : 0;
    *contents = calloc(*size + 1, 1);
    *size = *contents ? fread(*contents, 1, *size, file) : 0;
    (void)fclose(file);
    return *contents ? WEFT_OK : wf_no_memory();
}

/* Returns the program's environment with one more entry in place of TMPDIR, or NULL. */
static char **environment_with(char *tmpdir)
{
    size_t count = 0;
    while (environ && environ[count])
        count++;
    char **const entries = (char **)calloc(count + 2, sizeof *entries);
    if (!entries)
        return NULL;
    entries[0] = tmpdir;
    for (size_t k = 0, kept = 1; k < count; k++)
        if (strncmp(environ[k], "TMPDIR=", strlen("TMPDIR=")) != 0)
            entries[kept++] = environ[k];
    return entries;
}

/* Returns an errno. The compiler must not read the program's input, or write to its output. */
static int redirect(posix_spawn_file_actions_t *actions, const char *log)
{
    int error = posix_spawn_file_actions_addopen(actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    if (!error)
        error =
            posix_spawn_file_actions_addopen(actions, STDOUT_FILENO, log, O_WRONLY | O_CREAT, 0600);
    return error ? error : posix_spawn_file_actions_adddup2(actions, STDOUT_FILENO, STDERR_FILENO);
}

/* Returns an errno. */
static int start(char *const *words, const paths *files, pid_t *child)
{
    posix_spawn_file_actions_t actions;
    posix_spawnattr_t attributes;
    sigset_t signals;
    char tmpdir[sizeof "TMPDIR=" + sizeof files->folder];
    (void)snprintf(tmpdir, sizeof tmpdir, "TMPDIR=%s", files->folder);
    char **const environment = environment_with(tmpdir);
    (void)posix_spawn_file_actions_init(&actions);
    (void)posix_spawnattr_init(&attributes);
    (void)posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);
    (void)sigemptyset(&signals);
    (void)posix_spawnattr_setsigmask(&attributes, &signals);
    (void)sigaddset(&signals, SIGCHLD);
    (void)posix_spawnattr_setsigdefault(&attributes, &signals);
    int error = environment ? redirect(&actions, files->of[LOG]) : ENOMEM;
    if (!error)
        error = posix_spawnp(child, words[0], &actions, &attributes, words, environment);
    (void)posix_spawnattr_destroy(&attributes);
    (void)posix_spawn_file_actions_destroy(&actions);
    free((void *)environment);
    return error;
}

/* The program may ignore SIGCHLD or reap the child itself, and then the status is lost. The
 * compiler has ended by then, so its output decides. */
static bool may_have_succeeded(pid_t child)
{
    int status = 0;
    while (waitpid(child, &status, 0) < 0 && errno == EINTR)
        continue;
    return status == 0;
}

static weft_status read_object(const char *path, void **contents, size_t *size)
{
    WF_TRY(read_file(path, contents, size));
    if (*size >= SELFMAG && memcmp(*contents, ELFMAG, SELFMAG) == 0)
        return WEFT_OK;
    free(*contents);
    *contents = NULL;
    return wf_fail(WEFT_ERR_COMPILE, "'%s' is no shared object", path);
}

static weft_status refuse_with_log(const char *compiler, const char *path)
{
    void *log = NULL;
    size_t size = 0;
    WF_TRY(read_file(path, &log, &size));
    while (size && ((char *)log)[size - 1] == '\n')
        ((char *)log)[--size] = '\0';
    wf_set_message("'%s' built nothing%s%s", compiler, size ? ":\n" : "", (const char *)log);
    free(log);
    return WEFT_ERR_COMPILE;
}

/* It changes `line`, which has the command and its flags. */
static weft_status compile(char *line, paths *files, void **output, size_t *size)
{
    char output_flag[] = "-o";
    char libraries[] = "-lm";
    char *words[MAX_WORDS + 5] = {NULL};
    char *rest = NULL;
    size_t count = 0;
    for (char *word; (word = strtok_r(count ? NULL : line, " \t", &rest));) {
        if (count == MAX_WORDS)
            return wf_fail(WEFT_ERR_NO_DEVICE, "the option cc has too many words");
        words[count++] = word;
    }
    words[count++] = files->of[SOURCE];
    words[count++] = output_flag;
    words[count++] = files->of[OUTPUT];
    words[count] = libraries;
    pid_t child = 0;
    const int error = start(words, files, &child);
    if (error)
        return wf_fail(error == ENOMEM ? WEFT_ERR_NO_MEMORY : WEFT_ERR_NO_DEVICE,
                       "cannot run '%s': %s", words[0], strerror(error));
    const weft_status status =
        may_have_succeeded(child) ? read_object(files->of[OUTPUT], output, size) : WEFT_ERR_COMPILE;
    return status == WEFT_ERR_COMPILE ? refuse_with_log(words[0], files->of[LOG]) : status;
}

weft_status wf_run_c_compiler(const char *command, const char *flags, const wf_text *source,
                              void **output, size_t *size)
{
    /* Its user's environment would choose what runs with the program's rights. */
    if (getauxval(AT_SECURE))
        return wf_fail(WEFT_ERR_NO_DEVICE, "a privileged program runs no compiler");
    paths files;
    WF_TRY(make_folder(&files));
    wf_text line = {0};
    wf_text_format(&line, "%s %s", command, flags);
    weft_status status = line.failed ? wf_no_memory() : write_source(files.of[SOURCE], source);
    if (status == WEFT_OK)
        status = compile(line.data, &files, output, size);
    wf_text_free(&line);
    remove_folder(files.folder);
    return status;
}
