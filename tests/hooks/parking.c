/* What has no counterpart on plain pthreads: how many OS threads it takes, cancellation, and who runs when.
 */
#include "sockets.h"

#include <fcntl.h>
#include <linux/futex.h>
#include <netdb.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/syscall.h>

enum { CROWD = 2000, FEW_OS_THREADS = 8 };

static int ends[2];
static char byte;
static atomic_bool is_over;
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_mutex_t recursive = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
static pthread_cond_t cond = PTHREAD_COND_INITIALIZER;
static sem_t permits;

static void connect_ends(void) { CHECK_OK(socketpair(AF_UNIX, SOCK_STREAM, 0, ends)); }

/* A call that blocked a carrier here would hang the case. */
static weft_runtime *without_spares(void) {
    return NEW_RUNTIME(.carriers = test_carriers(), .flags = WEFT_RUNTIME_NO_SPARES);
}

static weft_thread spawn_parked(weft_fn body, void *arg, weft_runtime *runtime) {
    weft_thread thread = SPAWN(body, arg, .runtime = runtime);
    AWAIT(is(thread, "parked"));
    return thread;
}

static void *read_one(void *fd) { return AS_POINTER(read((intptr_t)fd, &byte, 1)); }

/* Crowds */

static void park_crowd(weft_fn body, void (*release)(void)) {
    static weft_thread threads[CROWD];
    weft_runtime *runtime = without_spares();
    for (int i = 0; i < CROWD; i++) threads[i] = SPAWN(body, AS_POINTER(i), .runtime = runtime);
    for (int i = 0; i < CROWD; i++) AWAIT(is(threads[i], "parked"));
    CHECK_LE(os_thread_count(), FEW_OS_THREADS);
    release();
    for (int i = 0; i < CROWD; i++) CHECK_EQ(join(threads[i]), i);
}

static void *doze(void *index) {
    for (pid_t home = gettid(); !is_over; CHECK(gettid() == home)) CHECK_OK(usleep(100000));
    return index;
}

static void end_it(void) { is_over = true; }

TEST_ON(a_crowd_sleeps_and_each_keeps_its_os_thread, CARRIERS_1 | CARRIERS_2) { park_crowd(doze, end_it); }

static int pairs[CROWD][2];

static void *read_index(void *index) {
    pid_t home = gettid();
    CHECK_EQ(read(pairs[(intptr_t)index][0], &index, sizeof index), sizeof index);
    CHECK_EQ(gettid(), home);
    return index;
}

static void write_indexes(void) {
    for (intptr_t i = 0; i < CROWD; i++) CHECK_EQ(write(pairs[i][1], &i, sizeof i), sizeof i);
}

static void connect_pairs(void) {
    limit_descriptors(3 * CROWD);
    for (int i = 0; i < CROWD; i++) CHECK_OK(socketpair(AF_UNIX, SOCK_STREAM, 0, pairs[i]));
}

TEST_ON(a_crowd_reads, CARRIERS_1 | CARRIERS_2) {
    connect_pairs();
    park_crowd(read_index, write_indexes);
}

static void *await_the_end(void *index) {
    CHECK_OK(pthread_mutex_lock(&mutex));
    while (!is_over) CHECK_OK(pthread_cond_wait(&cond, &mutex));
    CHECK_OK(pthread_mutex_unlock(&mutex));
    return index;
}

static void announce_the_end(void) {
    CHECK_OK(pthread_mutex_lock(&mutex));
    is_over = true;
    CHECK_OK(pthread_cond_broadcast(&cond) || pthread_mutex_unlock(&mutex));
}

TEST_ON(a_crowd_waits_for_a_condition, CARRIERS_1 | CARRIERS_2) {
    park_crowd(await_the_end, announce_the_end);
}

static void *pass_the_permit(void *index) {
    CHECK_OK(sem_wait(&permits));
    CHECK_OK(sem_post(&permits));
    return index;
}

static void post(int signal) {
    (void)signal;
    CHECK_OK(sem_post(&permits));
}

static void post_from_a_handler(void) {
    signal(SIGUSR1, post);
    raise(SIGUSR1);
}

TEST_ON(a_crowd_waits_for_a_semaphore, CARRIERS_1 | CARRIERS_2) {
    CHECK_OK(sem_init(&permits, 0, 0));
    park_crowd(pass_the_permit, post_from_a_handler);
}

static void *meet(void *barrier) { return AS_POINTER(pthread_barrier_wait(barrier) != 0); }

TEST_ON(a_barrier_opens_for_more_threads_than_there_are_helpers, CARRIERS_2) {
    weft_thread threads[700];
    weft_runtime *runtime = without_spares();
    pthread_barrier_t barrier;
    int leaders = 0;
    CHECK_OK(pthread_barrier_init(&barrier, NULL, COUNT_OF(threads)));
    for (int i = 0; i < COUNT_OF(threads); i++) threads[i] = SPAWN(meet, &barrier, .runtime = runtime);
    for (int i = 0; i < COUNT_OF(threads); i++) leaders += join(threads[i]);
    CHECK_EQ(leaders, 1);
}

static void *read_and_look_up(void *index) {
    struct addrinfo hints = {.ai_family = AF_INET}, *found = NULL;
    char service[16];
    snprintf(service, sizeof service, "%d", (int)(intptr_t)read_index(index));
    CHECK_OK(getaddrinfo("localhost", service, &hints, &found));
    index = AS_POINTER(ntohs(((struct sockaddr_in *)found->ai_addr)->sin_port));
    freeaddrinfo(found);
    return index;
}

TEST_ON(compact_threads_pass_their_locals_to_hooks, CARRIERS_2) {
    static weft_thread threads[CROWD];
    connect_pairs();
    for (int i = 0; i < CROWD; i++)
        threads[i] = SPAWN(read_and_look_up, AS_POINTER(i), .flags = WEFT_SPAWN_COMPACT);
    for (int i = 0; i < CROWD; i++) AWAIT(is(threads[i], "parked"));
    write_indexes();
    for (int i = 0; i < CROWD; i++) CHECK_EQ(join(threads[i]), i);
}

/* Locks that OS threads use too */

enum { LOCKERS = 24, TURNS = 300 };
static volatile int count;

static void *add_across_waits(void *lock) {
    for (int i = 0; i < TURNS; i++) {
        CHECK_OK(pthread_mutex_lock(lock));
        if (lock == &recursive) CHECK_OK(pthread_mutex_lock(lock));
        int before = count;
        if (i % 50 == 0) usleep(10);
        if (i % 3 == 0) weft_yield();
        if (lock == &recursive) CHECK_OK(pthread_mutex_unlock(lock));
        if (i % 7 == 0) weft_sleep(1 * US);
        count = before + 1;
        CHECK_OK(pthread_mutex_unlock(lock));
    }
    return NULL;
}

/* Runs LOCKERS threads, of which two are OS threads. */
static void run_mixed(weft_fn body, void *arg) {
    weft_runtime *runtime = without_spares();
    weft_thread threads[LOCKERS];
    pthread_t os_threads[2];
    count = 0;
    for (int i = 0; i < 2; i++) CHECK_OK(pthread_create(&os_threads[i], NULL, body, arg));
    for (int i = 2; i < LOCKERS; i++) threads[i] = SPAWN(body, arg, .runtime = runtime);
    for (int i = 2; i < LOCKERS; i++) join(threads[i]);
    for (int i = 0; i < 2; i++) CHECK_OK(pthread_join(os_threads[i], NULL));
    CHECK_EQ(count, LOCKERS * TURNS);
}

TEST(a_mutex_excludes_across_every_kind_of_wait) {
    run_mixed(add_across_waits, &mutex);
    run_mixed(add_across_waits, &recursive);
}

/* Half of the threads fill a slot, and the others empty it. A lost signal stops them all. */
static void *relay(void *lock) {
    static pthread_cond_t turns[2] = {PTHREAD_COND_INITIALIZER, PTHREAD_COND_INITIALIZER};
    static atomic_int arrivals;
    int side = arrivals++ % 2;
    for (int i = 0; i < TURNS; i++) {
        CHECK_OK(pthread_mutex_lock(lock));
        while (count % 2 != side) CHECK_OK(pthread_cond_wait(&turns[side], lock));
        count++;
        CHECK_OK(pthread_cond_signal(&turns[!side]) || pthread_mutex_unlock(lock));
    }
    return NULL;
}

TEST(no_signal_is_lost_between_the_kinds_of_thread) {
    run_mixed(relay, &mutex);
    run_mixed(relay, &recursive);
}

/* Cancellation */

static void *retry_a_read(void *arg) {
    CHECK_EQ(read(ends[0], &byte, 1), -1);
    CHECK_EQ(errno, ECANCELED);
    int64_t start = monotonic_now();
    struct pollfd entry = {ends[0], POLLIN, 0};
    for (int i = 0; i < 3; i++) {
        CHECK(recv(ends[0], &byte, 1, 0) == -1 && errno == ECANCELED);
        CHECK(poll(&entry, 1, -1) == -1 && errno == ECANCELED);
    }
    CHECK_OK(usleep(20000));
    CHECK_GE(monotonic_now() - start, 80 * MS);
    CHECK_EQ(write(ends[1], "x", 1), 1);
    CHECK_EQ(read(ends[0], &byte, 1), 1);
    return arg;
}

TEST(a_cancel_fails_only_calls_that_wait_and_they_cannot_spin) {
    connect_ends();
    cancel_and_join(spawn_parked(retry_a_read, NULL, NULL));
}

static void *write_plenty(void *arg) {
    static char plenty[4 * MIB];
    (void)arg;
    return AS_POINTER(write(ends[1], plenty, sizeof plenty));
}

TEST(a_cancelled_write_returns_its_count) {
    static char buffer[4 * MIB];
    connect_ends();
    intptr_t sent = cancel_and_join(spawn_parked(write_plenty, NULL, NULL));
    CHECK_GE(sent, 1);
    CHECK_EQ(recv(ends[0], buffer, sizeof buffer, MSG_DONTWAIT), sent);
}

TEST(a_cancel_leaves_locks_and_conditions_alone) {
    CHECK_OK(pthread_mutex_lock(&mutex));
    weft_thread thread = spawn_parked(await_the_end, NULL, NULL);
    CHECK_OK(weft_cancel(thread));
    CHECK_EQ(weft_join(thread, NULL, 10 * MS), -ETIMEDOUT);
    CHECK_OK(pthread_mutex_unlock(&mutex));
    CHECK_EQ(weft_join(thread, NULL, 10 * MS), -ETIMEDOUT);
    announce_the_end();
    join(thread);
}

TEST_ON(pthread_cancel_still_ends_an_os_thread, CARRIERS_1) {
    connect_ends();
    const weft_fn bodies[] = {read_one, doze, await_the_end};
    for (int i = 0; i < COUNT_OF(bodies); i++) {
        pthread_t thread;
        void *result;
        CHECK_OK(pthread_create(&thread, NULL, bodies[i], AS_POINTER(ends[0])));
        CHECK_OK(pthread_cancel(thread) || pthread_join(thread, &result));
        CHECK(result == PTHREAD_CANCELED);
    }
}

/* Who runs when */

static void *sleep_and_end_it(void *arg) {
    usleep(2000);
    end_it();
    return arg;
}

static void *spin(void *way) {
    weft_thread other = spawn(sleep_and_end_it, NULL);
    while (!is_over) {
        if (way == AS_POINTER(0)) CHECK_EQ(recv(ends[0], &byte, 1, MSG_DONTWAIT), -1);
        if (way == AS_POINTER(1)) CHECK_OK(poll(NULL, 0, 0));
        if (way == AS_POINTER(2)) CHECK(write(ends[1], "x", 1) == 1 && read(ends[0], &byte, 1) == 1);
        if (way == AS_POINTER(3)) sched_yield();
    }
    is_over = false;
    return AS_POINTER(join(other));
}

TEST_ON(a_loop_of_calls_that_never_wait_lets_others_run, CARRIERS_1) {
    connect_ends();
    for (int way = 0; way < 4; way++) join(SPAWN(spin, AS_POINTER(way), .runtime = without_spares()));
}

static void *send_until_cancelled(void *type) {
    int receiver = socket(AF_UNIX, (intptr_t)type, 0), sender = socket(AF_UNIX, SOCK_DGRAM, 0);
    struct sockaddr_storage address = {.ss_family = AF_UNIX};
    struct sockaddr *name = (struct sockaddr *)&address;
    socklen_t len = sizeof address;
    CHECK_OK(bind(receiver, name, sizeof(sa_family_t)));
    CHECK_OK(getsockname(receiver, name, &len));
    if (listen(receiver, 0) == 0)
        while (connect(socket(AF_UNIX, SOCK_STREAM, 0), name, len) == 0) continue;
    else
        while (sendto(sender, "x", 1, 0, name, len) == 1) continue;
    return AS_POINTER(errno);
}

TEST_ON(a_wait_for_room_at_a_local_address_does_not_spin, CARRIERS_2) {
    weft_thread sender = spawn_parked(send_until_cancelled, AS_POINTER(SOCK_DGRAM), NULL);
    weft_thread caller = spawn_parked(send_until_cancelled, AS_POINTER(SOCK_STREAM), NULL);
    int64_t before = cpu_time();
    os_sleep(500 * MS);
    CHECK_LT(cpu_time() - before, 25 * MS);
    CHECK_EQ(cancel_and_join(sender), ECANCELED);
    CHECK_EQ(cancel_and_join(caller), ECANCELED);
}

static void *set_over(void *arg) {
    end_it();
    return arg;
}

static void *transfer_without_blocking(void *arg) {
    weft_thread other = spawn(set_over, NULL);
    int null = open("/dev/null", O_WRONLY);
    for (int64_t start = monotonic_now(); monotonic_now() - start < 30 * MS; CHECK(!is_over))
        CHECK(write(ends[1], "x", 1) == 1 && read(ends[0], &byte, 1) == 1 && write(null, "x", 1) == 1);
    join(other);
    return arg;
}

TEST_ON(a_call_that_cannot_block_does_not_switch, CARRIERS_1) {
    CHECK_OK(socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, ends));
    join(SPAWN(transfer_without_blocking, NULL, .runtime = without_spares()));
}

static void *use_streams_that_need_not_wait(void *arg) {
    weft_thread neighbour = spawn_parked(read_one, AS_POINTER(ends[0]), NULL);
    int link[2];
    CHECK_OK(pipe(link));
    FILE *file = tmpfile(), *in = fdopen(link[0], "r"), *out = fdopen(link[1], "w");
    char line[8];
    CHECK(fputs("1\n2\n", out) >= 0 && fflush(out) == 0 && fgets(line, sizeof line, in));
    weft_thread other = spawn(set_over, NULL);
    CHECK(fgets(line, sizeof line, in) && fprintf(out, "%s", line) == 2 && fflush(out) == 0);
    CHECK(fprintf(file, "%99999d", 1) == 99999 && fseek(file, 0, SEEK_SET) == 0 && fgetc(file) == ' ');
    CHECK(!is_over);
    CHECK_EQ(write(ends[1], "x", 1), 1);
    CHECK_EQ(join(neighbour) + join(other), 1);
    return arg;
}

TEST_ON(a_stream_that_need_not_wait_does_not_switch, CARRIERS_1) {
    connect_ends();
    join(SPAWN(use_streams_that_need_not_wait, NULL, .runtime = without_spares()));
}

/* Rust's and Abseil's locks wait like this, on a word of which each OS thread has one. */
static void *wait_on_a_word_of_the_os_thread(void *arg) {
    static thread_local int word;
    weft_thread neighbour = spawn_parked(read_one, AS_POINTER(ends[0]), NULL);
    weft_thread other = spawn(set_over, NULL);
    CHECK_EQ(syscall(SYS_futex, &word, FUTEX_WAIT_PRIVATE, 0, &(struct timespec){.tv_nsec = 5 * MS}), -1);
    CHECK(errno == ETIMEDOUT && !is_over);
    CHECK_EQ(write(ends[1], "x", 1), 1);
    CHECK_EQ(join(neighbour) + join(other), 1);
    return arg;
}

TEST_ON(a_futex_that_may_belong_to_the_os_thread_does_not_switch, CARRIERS_1) {
    connect_ends();
    join(SPAWN(wait_on_a_word_of_the_os_thread, NULL, .runtime = without_spares()));
}

static void wait_in_a_handler(int signal) {
    (void)signal;
    CHECK_OK(usleep(2000) || poll(NULL, 0, 2));
    CHECK(!is_over);
}

static void *take_a_signal(void *arg) {
    weft_thread other = spawn(set_over, NULL);
    raise(SIGUSR1);
    join(other);
    return arg;
}

TEST_ON(a_signal_handler_does_not_switch, CARRIERS_1) {
    signal(SIGUSR1, wait_in_a_handler);
    join(SPAWN(take_a_signal, NULL, .runtime = without_spares()));
}

static void *read_unhooked(void *arg) {
    char own;
    count++;
    CHECK_EQ(syscall(SYS_read, ends[0], &own, 1), 1);
    return arg;
}

TEST_ON(a_call_that_is_not_hooked_gets_a_spare, CARRIERS_1) {
    connect_ends();
    weft_thread reader = spawn(read_unhooked, NULL);
    AWAIT(count == 1);
    join(spawn(sleep_and_end_it, NULL));
    CHECK_EQ(write(ends[1], "x", 1), 1);
    join(reader);
}

/* The rest of weft, and of the process */

TEST(hooked_calls_and_wefts_own_share_a_socket) {
    connection link = new_connection();
    int fd = weft_socket_fd(link.server);
    CHECK_OK(fcntl(fd, F_SETFL, 0));
    for (int i = 0; i < 2; i++) {
        weft_thread hooked = spawn_parked(read_one, AS_POINTER(fd), NULL);
        say(link.client, "h");
        CHECK_EQ(join(hooked), 1);
        CHECK_OK(fcntl(fd, F_SETFL, O_NONBLOCK));
        weft_thread own = spawn_reader(link.server);
        say(link.client, "w");
        CHECK_EQ(join(own), 'w');
        CHECK_OK(fcntl(fd, F_SETFL, 0));
    }
}

static void read_on_a_virtual_thread(void) {
    weft_thread reader = spawn_parked(read_one, AS_POINTER(ends[0]), NULL);
    CHECK_EQ(write(ends[1], "x", 1), 1);
    CHECK_EQ(join(reader), 1);
}

static void reuse_the_numbers(void) {
    CHECK_OK(close(ends[0]) || close(ends[1]));
    connect_ends();
    read_on_a_virtual_thread();
    announce_the_end();
}

TEST(the_child_of_a_fork_starts_afresh) {
    connect_ends();
    weft_thread reader = spawn_parked(read_one, AS_POINTER(ends[0]), NULL);
    weft_thread waiter = spawn_parked(await_the_end, NULL, NULL);
    CHECK_EXITED(run_child(reuse_the_numbers), 0);
    CHECK_EQ(write(ends[1], "x", 1), 1);
    announce_the_end();
    CHECK_EQ(join(reader) + join(waiter), 1);
}

static void check_that_no_copy_is_left(void) { CHECK_EQ(syscall(SYS_fcntl, 512, F_GETFD), -1); }

/* It would keep the peer from seeing the end of the stream. */
TEST(the_child_of_a_fork_keeps_no_hidden_descriptor) {
    connect_ends();
    weft_thread reader = spawn_parked(read_one, AS_POINTER(ends[0]), NULL);
    CHECK_OK(close(ends[0]));
    CHECK_GE(syscall(SYS_fcntl, 512, F_GETFD), 0);
    CHECK_EXITED(run_child(check_that_no_copy_is_left), 0);
    CHECK_EQ(write(ends[1], "x", 1), 1);
    CHECK_EQ(join(reader), 1);
}

TEST(closing_under_a_reader_leaks_no_descriptor) {
    connect_ends();
    read_on_a_virtual_thread();
    int before = descriptor_count();
    for (int i = 0; i < 20; i++) {
        connect_ends();
        weft_thread reader = spawn_parked(read_one, AS_POINTER(ends[0]), NULL);
        CHECK_OK(close(ends[0]));
        CHECK(close(512) == -1 && errno == EBADF && dup2(0, 512) == -1 && errno == EBUSY);
        CHECK_OK(close(ends[1]));
        CHECK_EQ(join(reader), 0);
    }
    CHECK_EQ(descriptor_count(), before);
}

static atomic_int held_helpers;

static void *hold_a_helper(void *arg) {
    held_helpers++;
    CHECK_OK(sem_wait(&permits));
    return arg;
}

static void *take_a_helper(void *arg) { return AS_POINTER(weft_blocking(hold_a_helper, arg, NULL)); }

static void *accept_one(void *fd) { return AS_POINTER(accept((intptr_t)fd, NULL, NULL) >= 0); }

TEST_ON(a_call_that_queues_for_a_helper_keeps_its_file, CARRIERS_1) {
    connection link = new_connection();
    weft_socket listener, client;
    CHECK_OK(weft_tcp_listen(&listener, "127.0.0.1", 0));
    CHECK_OK(weft_tcp_connect(&client, "127.0.0.1", weft_socket_port(listener), WEFT_FOREVER));
    CHECK_EQ(weft_socket_wait(listener, WEFT_READABLE, WEFT_FOREVER), WEFT_READABLE);
    int fd = weft_socket_release(listener);
    CHECK_OK(fcntl(fd, F_SETFL, 0) || sem_init(&permits, 0, 0));
    for (int i = 0; i < WEFT_HELPERS_MAX; i++) CHECK_OK(weft_spawn(NULL, take_a_helper, NULL));
    AWAIT(held_helpers == WEFT_HELPERS_MAX);
    weft_thread acceptor = spawn_parked(accept_one, AS_POINTER(fd), NULL);
    CHECK_EQ(dup2(weft_socket_fd(link.client), fd), fd);
    CHECK_OK(sem_post(&permits));
    CHECK_EQ(join(acceptor), 1);
}

static void *accept_with_one_number_left(void *fd) {
    limit_descriptors(64);
    int last = -1;
    for (int next; (next = dup(0)) >= 0;) last = next;
    CHECK_OK(close(last));
    CHECK_EQ(accept((intptr_t)fd, NULL, NULL), last);
    return NULL;
}

TEST_ON(an_accept_can_use_the_last_descriptor, CARRIERS_1) {
    weft_socket listener, client;
    CHECK_OK(weft_tcp_listen(&listener, "127.0.0.1", 0));
    CHECK_OK(weft_tcp_connect(&client, "127.0.0.1", weft_socket_port(listener), WEFT_FOREVER));
    int fd = weft_socket_release(listener);
    CHECK_OK(fcntl(fd, F_SETFL, 0));
    join(spawn(accept_with_one_number_left, AS_POINTER(fd)));
}

ssize_t __read_chk(int fd, void *buffer, size_t len, size_t room);

static void overflow(void) { CHECK_EQ(__read_chk(ends[0], &byte, 2, 1), 0); }
static void overflow_on_a_virtual_thread(void) { run_virtual(overflow); }

TEST_ON(a_fortified_call_still_catches_an_overflow, CARRIERS_1) {
    child_outcome outcome = run_child(overflow_on_a_virtual_thread);
    CHECK_KILLED(outcome, SIGABRT);
    CHECK_CONTAINS(outcome.errors, "buffer overflow detected");
}
