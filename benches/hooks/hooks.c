/*
 * Measures libweft_hooks on two carriers. Usage: hooks [WORKLOAD...]. benches/README.md describes the
 * workloads.
 *
 * Each run is a new process of this program: with the hooks preloaded, or on pthreads and without them.
 */
#include "requests.h"
#include "sockets.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <glob.h>
#include <math.h>
#include <pthread.h>
#include <stdatomic.h>

enum { MOST_THREADS = 5000, ROUNDS = 5, MESSAGE = 64, ECHO_ENDS = 200 };

typedef struct figures {
    double seconds, cpu_seconds, os_threads, mebibytes;
} figures;

/* One run */

static server host;
static int repeats;
static atomic_int running;
static int64_t last_end;
static weft_fn client;
static weft_socket ends[MOST_THREADS];
static PGconn *databases[MOST_THREADS];

static void *nap(void *index) {
    CHECK_OK(sleep(1));
    return index;
}

/* Even threads read, and odd ones write to them a second later. */
static void *read_late(void *index) {
    intptr_t own = (intptr_t)index, other;
    int fd = weft_socket_fd(ends[own]);
    if (own % 2 == 0)
        CHECK(read(fd, &other, sizeof other) == sizeof other && other == own + 1);
    else
        CHECK(sleep(1) == 0 && write(fd, &own, sizeof own) == sizeof own);
    return index;
}

static void *pop(void *index) {
    redisContext *redis = open_redis(&host);
    redisReply *reply = redisCommand(redis, "BLPOP list%d 1", (int)(intptr_t)index);
    CHECK(reply && reply->type == REDIS_REPLY_NIL);
    freeReplyObject(reply);
    redisFree(redis);
    return index;
}

static void *ask_redis(void *index) {
    redisContext *redis = open_redis(&host);
    int id = (intptr_t)index;
    for (int i = 0; i < repeats; i++) check_reply(redisCommand(redis, "ECHO %d", id + i), id + i);
    redisFree(redis);
    return index;
}

static void *fetch(const char *path, void *index) {
    page body;
    CURL *curl = new_transfer(&host, false, path, (intptr_t)index, &body);
    for (int i = 0; i < repeats; i++) {
        body.length = 0;
        CHECK_OK(curl_easy_perform(curl));
        CHECK_EQ(atoi(body.text + strspn(body.text, ".")), index);
    }
    curl_easy_cleanup(curl);
    return index;
}

static void *fetch_slowly(void *index) { return fetch("/slow?seconds=1&", index); }
static void *ask_nginx(void *index) { return fetch("/echo?", index); }

static void *query_slowly(void *index) {
    int id = (intptr_t)index;
    CHECK_EQ(ask_postgres(databases[id], "SELECT $1::int FROM pg_sleep(1)", id), id);
    return index;
}

static void *connect_and_query(void *index) {
    databases[(intptr_t)index] = open_postgres(&host);
    return query_slowly(index);
}

/* Even threads are clients, and odd ones their servers. */
static inline void *converse(void *index, bool is_hooked) {
    weft_socket end = ends[(intptr_t)index];
    int fd = weft_socket_fd(end), message[MESSAGE / sizeof(int)] = {0};
    for (int step = (intptr_t)index % 2, last = step + 2 * repeats, trip = 1; step < last; step++) {
        if (step % 2 == 0) {
            message[0] = trip;
            CHECK_EQ(is_hooked ? write(fd, message, MESSAGE)
                               : weft_socket_write(end, message, MESSAGE, WEFT_FOREVER),
                     MESSAGE);
        } else {
            message[0] = 0;
            CHECK_EQ(is_hooked ? read(fd, message, MESSAGE)
                               : weft_socket_read(end, message, MESSAGE, WEFT_FOREVER),
                     MESSAGE);
            CHECK_EQ(message[0], trip);
        }
        trip += step % 2 != (intptr_t)index % 2;
    }
    return index;
}

static void *echo_hooked(void *index) { return converse(index, true); }
static void *echo_own(void *index) { return converse(index, false); }

static const weft_fn CLIENTS[] = {nap,          read_late, pop,          ask_redis,
                                  fetch_slowly, ask_nginx, query_slowly, connect_and_query,
                                  echo_hooked,  echo_own};

static void connect_ends(int count, bool blocking) {
    weft_socket listener = listen_on(LOOPBACK);
    for (int i = 0; i < count; i += 2) {
        connection link = connect_through(listener, LOOPBACK);
        ends[i] = link.client, ends[i + 1] = link.server;
    }
    for (int i = 0; blocking && i < count; i++) CHECK_OK(fcntl(weft_socket_fd(ends[i]), F_SETFL, 0));
}

/* Only libpq looks up a name. */
static int helper_count(void) {
    glob_t found;
    int count = 0;
    CHECK_OK(glob("/proc/self/task/*/comm", 0, NULL, &found));
    for (size_t i = 0; i < found.gl_pathc; i++) {
        char name[32] = "";
        int file = open(found.gl_pathv[i], O_RDONLY);
        count += read(file, name, sizeof name - 1) > 0 && strcmp(name, "weft-helper\n") == 0;
        close(file);
    }
    globfree(&found);
    return count;
}

static void *run_client(void *index) {
    CHECK(client(index) == index);
    if (--running == 0) last_end = monotonic_now();
    return NULL;
}

static figures run_here(int count, bool on_pthreads) {
    static weft_thread threads[MOST_THREADS];
    static pthread_t os_threads[MOST_THREADS];
    CHECK_OK(curl_global_init(CURL_GLOBAL_DEFAULT));
    if (client == read_late || client == echo_hooked || client == echo_own)
        connect_ends(count, client != echo_own);
    for (int i = 0; client == query_slowly && i < count; i++) databases[i] = open_postgres(&host);
    int64_t start = monotonic_now(), cpu_before = cpu_time(), memory_before = resident_bytes(), memory = 0;
    int most_os_threads = 0;
    running = count;
    for (int i = 0; i < count; i++)
        CHECK_OK(on_pthreads ? pthread_create(&os_threads[i], NULL, run_client, AS_POINTER(i))
                             : weft_spawn(&threads[i], run_client, AS_POINTER(i)));
    for (; running > 0; os_sleep(20 * MS)) {
        int64_t grown = resident_bytes() - memory_before;
        int others = os_thread_count() - (client == connect_and_query && !on_pthreads ? helper_count() : 0);
        memory = grown > memory ? grown : memory;
        most_os_threads = others > most_os_threads ? others : most_os_threads;
    }
    for (int i = 0; i < count; i++)
        CHECK_OK(on_pthreads ? pthread_join(os_threads[i], NULL) : weft_join(threads[i], NULL, WEFT_FOREVER));
    return (figures){(double)(last_end - start) / SECOND, (double)(cpu_time() - cpu_before) / SECOND,
                     most_os_threads, (double)memory / MIB};
}

/* Lowers `least` to the time of one call in a short batch. */
#define TIME(least, call)                                                                                    \
    do {                                                                                                     \
        int64_t start = monotonic_now();                                                                     \
        for (int i = 0; i < 1000; i++) call;                                                                 \
        least = fmin(least, (monotonic_now() - start) / 1000.0);                                             \
    } while (0)

static void time_calls(void) {
    static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
    static pthread_cond_t cond = PTHREAD_COND_INITIALIZER;
    void *libraries[] = {RTLD_DEFAULT, dlopen("libc.so.6", RTLD_NOW)};
    double nanos[2][4] = {{1e9, 1e9, 1e9, 1e9}, {1e9, 1e9, 1e9, 1e9}};
    join(spawn(echo, NULL));
    CHECK(dlsym(libraries[0], "read") != dlsym(libraries[1], "read"));
    for (int batch = 0; batch < 1000; batch++) {
        int way = batch % 2;
#define FIND(name) __typeof__(name) *name##_ = dlsym(libraries[way], #name)
        FIND(read);
        FIND(close);
        FIND(pthread_mutex_lock);
        FIND(pthread_mutex_unlock);
        FIND(pthread_cond_signal);
        TIME(nanos[way][0], read_(-1, NULL, 0));
        TIME(nanos[way][1], close_(-1));
        TIME(nanos[way][2], (pthread_mutex_lock_(&mutex), pthread_mutex_unlock_(&mutex)));
        TIME(nanos[way][3], pthread_cond_signal_(&cond));
    }
    const char *names[] = {"read", "close", "lock and unlock", "signal"};
    for (int i = 0; i < 4; i++)
        printf("%-15s %+.1f ns on an OS thread, over %.1f (target: under 5)\n", names[i],
               nanos[0][i] - nanos[1][i], nanos[1][i]);
}

/* The comparisons */

static const char *program;

static figures run(weft_fn body, int count, int times, bool on_pthreads) {
    int index = 0;
    while (CLIENTS[index] != body) index++;
    char command[512];
    snprintf(command, sizeof command, "WEFT_CARRIERS=2 LD_PRELOAD=%s exec %s --run '%d %d %d %d %d'",
             on_pthreads || body == echo_own ? "" : HOOKS_LIB, program, index, count, times, on_pthreads,
             host.port);
    figures result;
    FILE *output = popen(command, "r");
    CHECK_EQ(fread(&result, sizeof result, 1, output), 1);
    CHECK_OK(pclose(output));
    return result;
}

static int by_time(const void *a, const void *b) {
    double difference = ((const figures *)a)->seconds - ((const figures *)b)->seconds;
    return (difference > 0) - (difference < 0);
}

/* Runs the two in turn, and leaves the run of median time for each. The second may be on pthreads. */
static void race(figures medians[2], weft_fn first, weft_fn second, int count, int times) {
    figures runs[2][ROUNDS];
    for (int round = 0; round < ROUNDS; round++) {
        runs[0][round] = run(first, count, times, false);
        runs[1][round] = run(second, count, times, first == second);
    }
    for (int i = 0; i < 2; i++) {
        qsort(runs[i], ROUNDS, sizeof(figures), by_time);
        medians[i] = runs[i][ROUNDS / 2];
    }
}

static void idle(void) {
    printf("%-15s %.0f OS threads (target: 8)\n", "2000 sleeps", run(nap, 2000, 1, false).os_threads);
    printf("%-15s %.0f OS threads (target: 8)\n", "2000 reads", run(read_late, 4000, 1, false).os_threads);
}

static void waits(const char *name, server started, weft_fn body, int count) {
    host = started;
    figures one = run(body, 1, 1, false), all = run(body, count, 1, false), plain = run(body, count, 1, true);
    printf(
        "%-15s %.2f s, %.2fx of one wait (%.2f s) plus CPU (%.2f s), on %.0f OS threads (targets: 1.3x, 8);"
        " pthreads take %.2f s\n",
        name, all.seconds, all.seconds / (one.seconds + all.cpu_seconds), one.seconds, all.cpu_seconds,
        all.os_threads, plain.seconds);
    kill_server(&host);
}

static void requests(const char *name, server started, weft_fn body, int count, int times) {
    figures both[2];
    host = started;
    race(both, body, body, count, times);
    printf("%-15s %.0f requests/s, %.2fx those of pthreads, in %.1f MiB, %.2fx their memory (targets: over "
           "1, under 1), and %.2fx their CPU time\n",
           name, count * times / both[0].seconds, both[1].seconds / both[0].seconds, both[0].mebibytes,
           both[0].mebibytes / both[1].mebibytes, both[0].cpu_seconds / both[1].cpu_seconds);
    kill_server(&host);
}

static void echoes(void) {
    enum { TRIPS = 1000 };
    figures both[2];
    race(both, echo_hooked, echo_own, ECHO_ENDS, TRIPS);
    printf(
        "%-15s %.0f ns a round trip, %.2fx that of weft's own calls (target: 1.15x), in %.2fx the CPU time\n",
        "echo", both[0].seconds * SECOND / (ECHO_ENDS / 2 * TRIPS), both[0].seconds / both[1].seconds,
        both[0].cpu_seconds / both[1].cpu_seconds);
}

static void calls(void) {
    char command[512];
    snprintf(command, sizeof command, "LD_PRELOAD=%s exec %s --calls", HOOKS_LIB, program);
    CHECK_OK(system(command));
}

static void blpop(void) { waits("5000 BLPOPs", start_redis(), pop, 5000); }
static void slow_curl(void) { waits("1000 transfers", start_nginx(), fetch_slowly, 1000); }
static void pg_sleep(void) { waits("200 pg_sleeps", start_postgres(), query_slowly, 200); }
static void pg_connect(void) { waits("200 with logins", start_postgres(), connect_and_query, 200); }
static void redis(void) { requests("1000 on Redis", start_redis(), ask_redis, 1000, 100); }
static void nginx(void) { requests("1000 on nginx", start_nginx(), ask_nginx, 1000, 30); }

static const struct {
    const char *name;
    void (*measure)(void);
} WORKLOADS[] = {{"idle", idle},         {"blpop", blpop},           {"slow_curl", slow_curl},
                 {"pg_sleep", pg_sleep}, {"pg_connect", pg_connect}, {"redis", redis},
                 {"nginx", nginx},       {"echo", echoes},           {"calls", calls}};

int main(int argc, char **argv) {
    program = argv[0];
    setlinebuf(stdout);
    limit_descriptors(2 * MOST_THREADS);
    if (argc == 2 && strcmp(argv[1], "--calls") == 0) return time_calls(), 0;
    if (argc == 3 && strcmp(argv[1], "--run") == 0) {
        int index, count, on_pthreads;
        CHECK_EQ(sscanf(argv[2], "%d %d %d %d %d", &index, &count, &repeats, &on_pthreads, &host.port), 5);
        client = CLIENTS[index];
        figures result = run_here(count, on_pthreads);
        return fwrite(&result, sizeof result, 1, stdout) != 1;
    }
    for (int i = 0; argc == 1 && i < COUNT_OF(WORKLOADS); i++) WORKLOADS[i].measure();
    for (int arg = 1; arg < argc; arg++) {
        int i = 0;
        while (i < COUNT_OF(WORKLOADS) && strcmp(WORKLOADS[i].name, argv[arg]) != 0) i++;
        if (i == COUNT_OF(WORKLOADS)) FAIL("no workload is named %s: see benches/README.md", argv[arg]);
        WORKLOADS[i].measure();
    }
}
