/*
 * The default number of carriers under a cgroup's CPU quota. Each case sees a made-up /proc and /sys through
 * chroot, so it needs root or user namespaces, and two CPUs.
 */
#include "fixtures.h"

#include <ftw.h>
#include <sched.h>
#include <stdio.h>
#include <sys/stat.h>

static int expected_carriers;

static void put(const char *path, const char *text) {
    char folder[128];
    for (const char *slash = path; (slash = strchr(slash + 1, '/'));) {
        snprintf(folder, sizeof folder, "%.*s", (int)(slash - path), path);
        CHECK(mkdir(folder, 0700) == 0 || errno == EEXIST);
    }
    FILE *file = fopen(path, "w");
    CHECK(file && fputs(text, file) >= 0 && fclose(file) == 0);
}

static void count_carriers_in_here(void) {
    if (chroot(".") != 0 && (unshare(CLONE_NEWUSER) != 0 || chroot(".") != 0))
        FAIL("this test needs root or user namespaces");
    CHECK_EQ(stats_of(NULL).carriers, expected_carriers);
}

static int remove_entry(const char *path, const struct stat *about, int type, struct FTW *walk) {
    (void)about, (void)type, (void)walk;
    return remove(path);
}

static int usable_cpus(void) {
    cpu_set_t cpus;
    CHECK_OK(sched_getaffinity(0, sizeof cpus, &cpus));
    if (CPU_COUNT(&cpus) < 2) FAIL("this test needs two CPUs");
    return CPU_COUNT(&cpus);
}

static void check_quota(void (*describe_cgroup)(const char *quota), const char *quota, int carriers) {
    char root[] = "/tmp/weft-quota-XXXXXX";
    CHECK(mkdtemp(root));
    CHECK_OK(chdir(root));
    describe_cgroup(quota);
    expected_carriers = carriers;
    child_outcome outcome = run_child(count_carriers_in_here);
    CHECK_OK(nftw(root, remove_entry, 8, FTW_DEPTH | FTW_PHYS));
    CHECK_EXITED(outcome, 0);
}

static void version_1(const char *quota) {
    put("proc/self/cgroup", "1:cpu:/app\n");
    put("proc/self/mountinfo", "30 20 0:25 / /sys/fs/cgroup/cpu rw - cgroup cgroup rw,cpu\n");
    put("sys/fs/cgroup/cpu/app/cpu.cfs_period_us", "100000\n");
    put("sys/fs/cgroup/cpu/app/cpu.cfs_quota_us", quota);
}

static void version_2(const char *quota) {
    put("proc/self/cgroup", "0::/app\n");
    put("proc/self/mountinfo", "30 20 0:25 / /sys/fs/cgroup rw - cgroup2 cgroup2 rw\n");
    put("sys/fs/cgroup/cgroup.controllers", "cpu\n");
    put("sys/fs/cgroup/app/cgroup.controllers", "cpu\n");
    put("sys/fs/cgroup/app/cpu.max", quota);
}

TEST_ON(the_count_follows_a_version_1_quota, CARRIERS_UNSET) {
    check_quota(version_1, "-1\n", usable_cpus());
    check_quota(version_1, "100000\n", 1);
}

TEST_ON(the_count_follows_a_version_2_quota, CARRIERS_UNSET) {
    check_quota(version_2, "max 100000\n", usable_cpus());
    check_quota(version_2, "200000 100000\n", 2);
    check_quota(version_2, "100000 100000\n", 1);
    check_quota(version_2, "10000 100000\n", 1);
}
