#include "tools/compile/explain.h"

#include <dirent.h>
#include <errno.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tools/compile/files.h"

enum { EXIT_NOT_RUN = 127 };

static bool fail_for(const char *name)
{
    fprintf(stderr, "weft-compile: %s: %s\n", name, strerror(errno));
    return false;
}

static bool is_folder(const char *path)
{
    struct stat info;
    return stat(path, &info) == 0 && S_ISDIR(info.st_mode);
}

static bool print_file(const char *path, long *printed)
{
    const saved_kind kind = kind_of_saved_file(path);
    if (kind != SAVED_EXPLANATION)
        return access(path, F_OK) == 0 || fail_for(path);
    char *const text = read_text(path);
    if (!text)
        return false;
    printf("%s%s", (*printed)++ ? "\n" : "", text);
    free(text);
    return true;
}

static bool print_folder(const char *folder, long *printed)
{
    struct dirent **entries = NULL;
    const int count = scandir(folder, &entries, NULL, alphasort);
    bool succeeded = count >= 0 || fail_for(folder);
    for (int k = 0; k < count; k++) {
        char path[PATH_MAX + NAME_MAX + 2];
        snprintf(path, sizeof path, "%s/%s", folder, entries[k]->d_name);
        if (kind_of_saved_file(path) == SAVED_EXPLANATION)
            succeeded &= print_file(path, printed);
        free(entries[k]);
    }
    free((void *)entries);
    return succeeded;
}

/* The program's output goes to the standard error, so that the explanations can be piped alone. An
 * interrupt ends only the program, so a long one can be stopped once it has launched its kernels.
 */
static bool run_program(char *const *words, const char *folder)
{
    signal(SIGCHLD, SIG_DFL);
    void (*const on_interrupt)(int) = signal(SIGINT, SIG_IGN);
    const pid_t child = fork();
    if (child == 0) {
        signal(SIGINT, on_interrupt);
        if (setenv("WEFT_SOURCES", folder, 1) == 0 && dup2(STDERR_FILENO, STDOUT_FILENO) >= 0)
            execvp(words[0], words);
        fail_for(words[0]);
        _exit(EXIT_NOT_RUN);
    }
    int status = 0;
    const bool has_run = (child > 0 && waitpid(child, &status, 0) == child) || fail_for(words[0]);
    signal(SIGINT, on_interrupt);
    if (WIFSIGNALED(status))
        fprintf(stderr, "weft-compile: %s died: %s\n", words[0], strsignal(WTERMSIG(status)));
    else if (status && WEXITSTATUS(status) != EXIT_NOT_RUN)
        fprintf(stderr, "weft-compile: %s ended with the status %d\n", words[0],
                WEXITSTATUS(status));
    return has_run && status == 0;
}

static void remove_folder(const char *path)
{
    DIR *const folder = opendir(path);
    for (const struct dirent *entry; folder && (entry = readdir(folder));)
        unlinkat(dirfd(folder), entry->d_name, 0);
    if (folder)
        closedir(folder);
    rmdir(path);
}

static bool make_folder_in(const char *parent, char folder[PATH_MAX])
{
    snprintf(folder, PATH_MAX, "%s/weft-XXXXXX", parent);
    return mkdtemp(folder) != NULL;
}

/* A reader such as `head` may leave early, and the folder must still be removed. */
static bool print_for_program(char *const *words, long *printed)
{
    char folder[PATH_MAX];
    const char *const parent = getenv("TMPDIR");
    if (!(parent && *parent == '/' && make_folder_in(parent, folder)) &&
        !make_folder_in(P_tmpdir, folder))
        return fail_for(P_tmpdir);
    bool succeeded = run_program(words, folder);
    sigset_t broken_pipe;
    sigemptyset(&broken_pipe);
    sigaddset(&broken_pipe, SIGPIPE);
    sigprocmask(SIG_BLOCK, &broken_pipe, NULL);
    succeeded &= print_folder(folder, printed);
    remove_folder(folder);
    sigprocmask(SIG_UNBLOCK, &broken_pipe, NULL);
    return succeeded;
}

bool explain(char *const *words)
{
    const bool is_program = !is_folder(*words) && kind_of_saved_file(*words) == NOT_SAVED;
    long printed = 0;
    bool succeeded = !is_program || print_for_program(words, &printed);
    for (char *const *word = words; *word && !is_program; word++)
        succeeded &= is_folder(*word) ? print_folder(*word, &printed) : print_file(*word, &printed);
    if (succeeded && !printed)
        fprintf(stderr, "weft-compile: %s\n",
                is_program ? "the program launched no kernel"
                           : "there is no explanation here: a program saves them as .txt files");
    return succeeded && printed;
}
