/* What a host can ask of carriers. */
#include "hosting.h"

#include <sched.h>
#include <stdatomic.h>
#include <sys/resource.h>

#define CARRIER_OPTIONS(...) (&(weft_carrier_options){.size = sizeof(weft_carrier_options), __VA_ARGS__})
#define OUTFITTED(count, ...) NEW_RUNTIME(.carriers = count, .carrier_options = CARRIER_OPTIONS(__VA_ARGS__))

static _Thread_local int started_as = -1;
static atomic_int starts, stops;

static void note_start(void *context, int carrier) {
    CHECK(context == &starts);
    started_as = carrier;
    starts++;
}

static void note_stop(void *context, int carrier) {
    CHECK(context == &starts);
    CHECK_EQ(started_as, carrier);
    stops++;
}

static void *check_carrier(void *unused) {
    char name[16], expected[16] = "jobs-0";
    expected[5] += weft_carrier();
    CHECK_OK(pthread_getname_np(pthread_self(), name, sizeof name));
    CHECK_STR(name, expected);
    CHECK_EQ(started_as, weft_carrier());
    return unused;
}

static void *check_on_a_spare(void *unused) {
    migrate();
    return check_carrier(unused);
}

TEST_ALONE(carriers_and_spares_have_names_and_callbacks) {
    for (int count = 1; count <= 3; count += 2) {
        weft_runtime *runtime = OUTFITTED(count, .name = "jobs", .on_start = note_start, .on_stop = note_stop,
                                          .context = &starts);
        join(SPAWN(check_carrier, NULL, .runtime = runtime));
        join(SPAWN(check_on_a_spare, NULL, .runtime = runtime));
        free_runtime(runtime);
        CHECK_GE(starts, count == 1 ? 2 : 5);
        CHECK_EQ(stops, starts);
    }
}

static void *check_cut_name(void *unused) {
    char name[16];
    CHECK_OK(pthread_getname_np(pthread_self(), name, sizeof name));
    CHECK_STR(name, "fourteen bytes");
    return unused;
}

TEST_ALONE(a_long_name_is_cut_between_two_letters) {
    join(SPAWN(check_cut_name, NULL, .runtime = OUTFITTED(1, .name = "fourteen bytes\xe2\x82\xac")));
}

static void *only_cpu(void *unused) {
    (void)unused;
    cpu_set_t set;
    CHECK_OK(sched_getaffinity(0, sizeof set, &set));
    CHECK_EQ(CPU_COUNT(&set), 1);
    return AS_POINTER(sched_getcpu());
}

TEST_ALONE(a_carrier_keeps_to_its_cpu) {
    cpu_set_t allowed;
    CHECK_OK(sched_getaffinity(0, sizeof allowed, &allowed));
    for (uint32_t cpu = 0; cpu < CPU_SETSIZE; cpu++) {
        if (!CPU_ISSET(cpu, &allowed)) continue;
        uint32_t cpus[] = {cpu, cpu, cpu};
        weft_runtime *runtime = OUTFITTED(0, .cpus = cpus, .cpu_count = 3);
        CHECK_EQ(stats_of(runtime).carriers, 3);
        CHECK_EQ(join(SPAWN(only_cpu, NULL, .runtime = runtime)), cpu);
        free_runtime(runtime);
    }
}

static void *count_cpus(void *unused) {
    (void)unused;
    cpu_set_t set;
    CHECK_OK(sched_getaffinity(0, sizeof set, &set));
    return AS_POINTER(CPU_COUNT(&set));
}

static void *count_a_helpers_cpus(void *count) {
    CHECK_OK(weft_blocking(count_cpus, NULL, &count));
    return count;
}

TEST_ALONE(a_helper_does_not_keep_to_the_cpu_of_the_carrier_that_starts_it) {
    SKIP_IF(count_cpus(NULL) == AS_POINTER(1), "there is one CPU");
    uint32_t cpu = sched_getcpu();
    weft_runtime *runtime = OUTFITTED(1, .cpus = &cpu, .cpu_count = 1);
    CHECK_EQ(join(SPAWN(count_a_helpers_cpus, NULL, .runtime = runtime)), count_cpus(NULL));
}

static void *own_sleeps(void *unused) {
    (void)unused;
    struct rusage usage;
    CHECK_OK(getrusage(RUSAGE_THREAD, &usage));
    return AS_POINTER(usage.ru_nvcsw);
}

/* How often the carrier went to sleep in 50 gaps between threads. */
static intptr_t sleeps_with(int64_t spin_ns) {
    weft_runtime *runtime = OUTFITTED(1, .spin_ns = spin_ns);
    intptr_t before = join(SPAWN(own_sleeps, NULL, .runtime = runtime)), after = before;
    for (int i = 0; i < 50; i++) os_sleep(2 * MS), after = join(SPAWN(own_sleeps, NULL, .runtime = runtime));
    free_runtime(runtime);
    return after - before;
}

TEST_ALONE(an_idle_carrier_spins_for_as_long_as_it_is_told) {
    CHECK_LT(sleeps_with(SECOND), sleeps_with(WEFT_NO_SPIN));
}

static int try_options(uint32_t flags, const weft_carrier_options *options) {
    weft_runtime *runtime;
    return weft_runtime_new(&runtime, RUNTIME_OPTIONS(.flags = flags, .carrier_options = options));
}

TEST_ALONE(bad_carrier_options_start_nothing) {
    uint32_t absent[] = {1023, UINT32_MAX};
    for (int i = 0; i < 2; i++)
        CHECK_EQ(try_options(0, CARRIER_OPTIONS(.cpus = &absent[i], .cpu_count = 1, .on_start = note_start)),
                 -EINVAL);
    CHECK_EQ(try_options(0, CARRIER_OPTIONS(.cpu_count = 1)), -EINVAL);
    CHECK_EQ(try_options(0, CARRIER_OPTIONS(.spin_ns = -2)), -EINVAL);
    CHECK_EQ(try_options(0, CARRIER_OPTIONS(.spin_ns = SECOND + 1)), -EINVAL);
    CHECK_EQ(try_options(0, &(weft_carrier_options){.size = 4}), -EINVAL);
    CHECK_EQ(try_options(WEFT_RUNTIME_HOSTED, CARRIER_OPTIONS(.name = "host")), -EINVAL);
    CHECK_EQ(starts, 0);
}
