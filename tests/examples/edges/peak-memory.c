/* peak-memory FILE COMMAND...: runs the command, writes its largest resident size in KiB to FILE,
 * and exits as the command did. */
#include <stdio.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

enum { EXIT_CANNOT_RUN = 127, EXIT_SIGNAL_BASE = 128 };

int main(int argc, char **argv)
{
    if (argc < 3) {
        fputs("Usage: peak-memory FILE COMMAND...\n", stderr);
        return EXIT_CANNOT_RUN;
    }
    const pid_t child = fork();
    if (child == 0) {
        execvp(argv[2], argv + 2);
        perror(argv[2]);
        _exit(EXIT_CANNOT_RUN);
    }

    int status;
    struct rusage usage;
    if (child < 0 || wait4(child, &status, 0, &usage) != child) {
        perror("peak-memory");
        return EXIT_CANNOT_RUN;
    }
    FILE *report = fopen(argv[1], "w");
    if (report)
        fprintf(report, "%ld\n", usage.ru_maxrss);
    if (!report || fclose(report) != 0) {
        perror(argv[1]);
        return EXIT_CANNOT_RUN;
    }
    return WIFEXITED(status) ? WEXITSTATUS(status) : EXIT_SIGNAL_BASE + WTERMSIG(status);
}
