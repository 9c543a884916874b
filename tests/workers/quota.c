/* CPU quotas, read from fake /proc and cgroup files. */
#include "workers/quota.h"

#include "../support/folders.h"

#define OTHER_MOUNTS                                                                               \
    "22 1 8:1 / / rw,relatime shared:1 - ext4 /dev/sda1 rw\n"                                      \
    "31 25 0:27 / /sys/fs/cgroup/cpuset rw shared:9 - cgroup cgroup rw,cpuset\n"
#define UNIFIED "30 24 0:26 / /sys/fs/cgroup rw shared:4 - cgroup2 cgroup2 rw,nsdelegate\n"

static const char *root;

static void put(const char *path, const char *text)
{
    file_write(formatted("%s/%s", root, path), text);
}

static void machine(const char *mounts, const char *groups)
{
    root = folder_create();
    put("proc/self/mountinfo", formatted(OTHER_MOUNTS "%s", mounts));
    put("proc/self/cgroup", groups);
}

static void put_old(const char *folder, const char *quota)
{
    put(formatted("%s/cpu.cfs_quota_us", folder), quota);
    put(formatted("%s/cpu.cfs_period_us", folder), "100000\n");
}

TEST(version_2_gives_the_tightest_of_nested_groups_rounded_up)
{
    machine(UNIFIED, "0::/jobs/job:1/step\n");
    put("sys/fs/cgroup/jobs/job:1/step/cpu.max", "max 100000\n");
    put("sys/fs/cgroup/jobs/other/cpu.max", "100000 100000\n");
    CHECK_EQ(wf_cpu_quota(root), INT32_MAX);
    put("sys/fs/cgroup/jobs/job:1/cpu.max", "800000 100000\n");
    CHECK_EQ(wf_cpu_quota(root), 8);
    put("sys/fs/cgroup/jobs/cpu.max", "125000 50000\n");
    CHECK_EQ(wf_cpu_quota(root), 3);
    put("sys/fs/cgroup/jobs/job:1/step/cpu.max", "1000 100000\n");
    CHECK_EQ(wf_cpu_quota(root), 1);
    folder_remove(root);
}

TEST(a_container_with_its_own_namespace_has_its_quota_at_the_top)
{
    machine(UNIFIED, "0::/\n");
    put("sys/fs/cgroup/cpu.max", "200000 100000\n");
    CHECK_EQ(wf_cpu_quota(root), 2);
    put("proc/self/cgroup", "0::/../elsewhere\n");
    CHECK_EQ(wf_cpu_quota(root), INT32_MAX);
    folder_remove(root);
}

TEST(version_1_is_nested_too_and_may_stand_beside_version_2)
{
    machine("32 25 0:28 / /sys/fs/cgroup/cpu,cpuacct rw - cgroup cgroup rw,cpu,cpuacct\n"
            "33 25 0:29 / /sys/fs/cgroup/unified rw - cgroup2 cgroup2 rw\n",
            "5:cpuset:/wrong\n4:cpu,cpuacct:/slurm/job\n0::/init.scope\n");
    put_old("sys/fs/cgroup/cpu,cpuacct/wrong", "100000\n");
    put_old("sys/fs/cgroup/cpuset/slurm/job", "100000\n");
    put_old("sys/fs/cgroup/cpu,cpuacct/slurm/job", "-1\n");
    CHECK_EQ(wf_cpu_quota(root), INT32_MAX);
    put_old("sys/fs/cgroup/cpu,cpuacct/slurm", "550000\n");
    CHECK_EQ(wf_cpu_quota(root), 6);
    put_old("sys/fs/cgroup/cpu,cpuacct/slurm/job", "400000\n");
    CHECK_EQ(wf_cpu_quota(root), 4);
    folder_remove(root);
}

TEST(a_mount_may_start_below_the_top_and_lie_anywhere)
{
    machine("32 25 0:28 /docker/abc /my\\040groups ro - cgroup cgroup rw,cpuacct,cpu\n",
            "3:cpuacct,cpu:/docker/abc/inner\n");
    put_old("my groups", "300000\n");
    CHECK_EQ(wf_cpu_quota(root), 3);
    put_old("my groups/inner", "200000\n");
    CHECK_EQ(wf_cpu_quota(root), 2);
    put("proc/self/cgroup", "3:cpuacct,cpu:/docker/abcd\n");
    CHECK_EQ(wf_cpu_quota(root), INT32_MAX);
    folder_remove(root);
}

TEST(missing_and_malformed_files_are_no_quota)
{
    CHECK_EQ(wf_cpu_quota("/dev/null"), INT32_MAX);
    machine(" - cgroup2\n1 2 - cgroup x\n1 2 3 / /a - cgroup\n" UNIFIED,
            "\nnonsense\n1:cpu\n0::/a");
    const char *const texts[] = {"", "0 0", "100000", "-5 10", "many few", "100000 0"};
    for (size_t k = 0; k < COUNT_OF(texts); k++) {
        put("sys/fs/cgroup/a/cpu.max", texts[k]);
        CHECK_EQ(wf_cpu_quota(root), INT32_MAX);
    }
    folder_remove(root);
}
