#include "workers/quota.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define NO_QUOTA INT32_MAX

/* The process's group in the hierarchy of version 1 that has the controller `cpu`, and in that of
 * version 2. Either may be NULL. */
typedef struct {
    char *old, *unified;
} groups;

static FILE *open_at(const char *folder, const char *name)
{
    char path[PATH_MAX];
    return (size_t)snprintf(path, sizeof path, "%s/%s", folder, name) < sizeof path
               ? fopen(path, "re")
               : NULL;
}

/* Reads up to two numbers. One that is missing, or "max", is 0. */
static void read_numbers(const char *folder, const char *name, int64_t numbers[2])
{
    char line[64] = "";
    FILE *const file = open_at(folder, name);
    if (file) {
        if (!fgets(line, sizeof line, file))
            line[0] = '\0';
        (void)fclose(file);
    }
    char *rest = line;
    numbers[0] = strtoll(line, &rest, 10);
    numbers[1] = strtoll(rest, NULL, 10);
}

static int64_t quota_at(const char *folder, bool is_unified)
{
    int64_t limit[2];
    int64_t period[2];
    read_numbers(folder, is_unified ? "cpu.max" : "cpu.cfs_quota_us", limit);
    if (is_unified)
        period[0] = limit[1];
    else
        read_numbers(folder, "cpu.cfs_period_us", period);
    return limit[0] > 0 && period[0] > 0 ? wf_divide_up(limit[0], period[0]) : NO_QUOTA;
}

static bool lists_cpu(char *names)
{
    while (names)
        if (strcmp(strsep(&names, ","), "cpu") == 0)
            return true;
    return false;
}

/* A line of /proc/self/cgroup is NUMBER:CONTROLLERS:PATH. */
static groups find_groups(const char *root)
{
    groups found = {NULL, NULL};
    FILE *const file = open_at(root, "proc/self/cgroup");
    char *line = NULL;
    for (size_t room = 0; file && getline(&line, &room, file) > 0;) {
        char *rest = line;
        (void)strsep(&rest, ":");
        char *const controllers = strsep(&rest, ":");
        char **const own = !rest                    ? NULL
                           : !*controllers          ? &found.unified
                           : lists_cpu(controllers) ? &found.old
                                                    : NULL;
        if (own && !*own)
            *own = strdup(strsep(&rest, "\n"));
    }
    free(line);
    if (file)
        (void)fclose(file);
    return found;
}

/* The kernel writes a space or a backslash in a path as three octal digits. */
static char *unescaped(char *path)
{
    char *to = path;
    for (const char *at = path; *at; at++) {
        const bool is_escape = *at == '\\' && strspn(at + 1, "01234567") >= 3;
        *to++ = (char)(is_escape ? (at[1] - '0') << 6 | (at[2] - '0') << 3 | (at[3] - '0') : *at);
        at += is_escape ? 3 : 0;
    }
    *to = '\0';
    return path;
}

/* A mount shows the hierarchy from the group `top` down. In a container, `top` is often the
 * process's own group. If the process's group is not below `top`, the mount says nothing about
 * it. */
static int64_t quota_in_mount(const char *root, const char *top, const char *mount,
                              const char *group, bool is_unified)
{
    const size_t shown = strcmp(top, "/") == 0 ? 0 : strlen(top);
    char folder[PATH_MAX];
    if (strncmp(group, top, shown) != 0 || (group[shown] && group[shown] != '/') ||
        strncmp(group + shown, "/../", strlen("/../")) == 0 ||
        (size_t)snprintf(folder, sizeof folder, "%s%s%s", root, mount, group + shown) >=
            sizeof folder)
        return NO_QUOTA;
    char *const below = folder + strlen(root) + strlen(mount);
    int64_t tightest = quota_at(folder, is_unified);
    for (char *slash; (slash = strrchr(below, '/'));) {
        *slash = '\0';
        tightest = wf_min(tightest, quota_at(folder, is_unified));
    }
    return tightest;
}

/* A line of mountinfo is ID PARENT DEVICE TOP MOUNT OPTIONS... - TYPE SOURCE CONTROLLERS. */
static int64_t quota_in_line(const char *root, char *line, groups own)
{
    char *kind = strstr(line, " - cgroup");
    if (!kind)
        return NO_QUOTA;
    *kind = '\0';
    kind += strlen(" - ");
    char *fields[5];
    for (size_t k = 0; k < WF_COUNT(fields); k++)
        fields[k] = strsep(&line, " ");
    const bool is_unified = strcmp(strsep(&kind, " "), "cgroup2") == 0;
    (void)strsep(&kind, " ");
    const char *const group = is_unified                        ? own.unified
                              : lists_cpu(strsep(&kind, " \n")) ? own.old
                                                                : NULL;
    return group && fields[3] && fields[4]
               ? quota_in_mount(root, unescaped(fields[3]), unescaped(fields[4]), group, is_unified)
               : NO_QUOTA;
}

int64_t wf_cpu_quota(const char *root)
{
    const groups own = find_groups(root);
    FILE *const mounts = open_at(root, "proc/self/mountinfo");
    int64_t tightest = NO_QUOTA;
    char *line = NULL;
    for (size_t room = 0; mounts && getline(&line, &room, mounts) > 0;)
        tightest = wf_min(tightest, quota_in_line(root, line, own));
    free(line);
    if (mounts)
        (void)fclose(mounts);
    free(own.old);
    free(own.unified);
    return tightest;
}
