// Calls that block inside the C or C++ library, and wait for a thread that is parked in a hook on their
// carrier.
#include "sequence.hpp"

#include <atomic>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <future>
#include <latch>
#include <linux/futex.h>
#include <mqueue.h>
#include <string>
#include <sys/eventfd.h>
#include <sys/file.h>
#include <sys/msg.h>
#include <sys/sem.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <thread>
#include <threads.h>
#include <utility>

// Makes the caller wait for `give`, on a thread that is in a hooked read when `wait` begins.
static void meet(auto wait, auto give) {
    Ends gate = pipe_ends();
    Actor giver = blocked([&] {
        char byte;
        CHECK_EQ(read(gate.near, &byte, 1), 1);
        give();
    });
    CHECK_EQ(write(gate.far, "x", 1), 1);
    wait();
}

static void put(int fd, const std::string &text) {
    CHECK_EQ(write(fd, text.data(), text.size()), text.size());
}

SEQUENCE(a_stream_waits_for_input) {
    for (Ends ends : {pipe_ends(), local_ends()}) {
        FILE *in = fdopen(ends.near, "r");
        char text[16] = "", *line = nullptr;
        size_t room = 0;
        int number = 0;
        auto say = [&](const char *words) { return [&, words] { put(ends.far, words); }; };
        meet([&] { SEE(fgets(text, opaque(sizeof text), in) == text); }, say("one\ntw"));
        NOTE(hash(text, sizeof text));
        meet([&] { SEE(getline(&line, &room, in)); }, say("o\nth"));
        NOTE(strcmp(line, "two\n"));
        meet([&] { SEE(fread(text, 1, opaque(5), in)); }, say("ree"));
        NOTE(hash(text, sizeof text));
        meet([&] { SEE(fgetc(in)); }, say("4"));
        meet([&] { SEE(getc_unlocked(in)); }, say("5"));
        meet([&] { SEE(fscanf(in, "%d;", &number)); }, say("678;"));
        NOTE(number);
        meet([&] { SEE(fgets(text, sizeof text, in) == nullptr); }, [&] { CHECK_OK(close(ends.far)); });
        NOTE(feof(in));
        SEE(fclose(in));
        free(line);
    }
}

SEQUENCE(a_stream_waits_for_room) {
    Ends ends = pipe_ends();
    FILE *out = fdopen(ends.far, "w");
    std::string page(100 * KIB, 'x');
    auto take = [&](size_t count) { return [&, count] { NOTE(drain(ends.near, count)); }; };
    meet([&] { SEE(fwrite(plenty(), 1, PLENTY, out)); }, take(PLENTY));
    meet([&] { SEE(fputs(page.c_str(), out) >= 0); }, take(page.size()));
    meet([&] { SEE(fprintf(out, "%d%s%.1f", 12, page.c_str() + 5, 0.5) + fflush(out)); }, take(page.size()));
    size_t capacity = fcntl(ends.far, F_GETPIPE_SZ);
    for (auto flush : {fflush, fclose}) {
        fill(ends.far);
        SEE(fputc('!', out));
        meet([&] { SEE(flush(out)); }, take(capacity + 1));
    }
}

SEQUENCE(the_standard_streams_wait) {
    Ends input = pipe_ends(), output = pipe_ends();
    FILE *own_input = std::exchange(stdin, fdopen(input.near, "r"));
    FILE *own_output = std::exchange(stdout, fdopen(output.far, "w"));
    CHECK_OK(setvbuf(stdout, nullptr, _IOLBF, 0));
    double number = 0;
    meet([] { SEE(getchar()); }, [&] { put(input.far, "x"); });
    meet([&] { SEE(scanf("%lf;", &number)); }, [&] { put(input.far, "2.5;"); });
    auto take = [&] { NOTE(drain(output.near, fcntl(output.far, F_GETPIPE_SZ) + 4)); };
    fill(output.far);
    meet([&] { SEE(printf("%.1f\n", number)); }, take);
    fill(output.far);
    meet([] { SEE(puts("abc")); }, take);
    stdin = own_input, stdout = own_output;
}

SEQUENCE(a_stream_whose_reader_goes_gives_its_error_and_its_signal) {
    static std::atomic<int> signals;
    signals = 0;
    signal(SIGPIPE, [](int) { signals++; });
    Ends ends = pipe_ends();
    FILE *out = fdopen(ends.far, "w");
    fill(ends.far);
    SEE(fputc('!', out));
    meet([&] { SEE(fflush(out)); }, [&] { CHECK_OK(close(ends.near)); });
    NOTE(signals);
}

static int getc_while_locked(FILE *in) {
    flockfile(in);
    int byte = getc(in);
    funlockfile(in);
    return byte;
}

SEQUENCE(a_locked_stream_serves_its_holder) {
    Ends ends = pipe_ends();
    FILE *in = fdopen(ends.near, "r");
    put(ends.far, "x");
    meet([&] { SEE(getc_while_locked(in)); }, [] {});
}

SEQUENCE(a_join_waits_for_an_os_thread) {
    Ends ends = pipe_ends();
    std::thread reader([&] { NOTE(drain(ends.near, 1)); });
    meet([&] { reader.join(); }, [&] { put(ends.far, "x"); });
}

SEQUENCE(the_waits_of_the_cpp_library_end) {
    std::promise<int> promise;
    meet([&] { NOTE(promise.get_future().get()); }, [&] { promise.set_value(7); });
    std::latch latch(1);
    meet([&] { latch.wait(); }, [&] { latch.count_down(); });
    auto number = std::make_unique<std::atomic<int>>(0);
    meet([&] { number->wait(0); }, [&] { *number = 1, number->notify_one(); });
    NOTE(*number);
}

SEQUENCE(raw_system_calls_end) {
    static std::atomic<int> word;
    word = 0;
    auto await_word = [] {
        while (word == 0) syscall(SYS_futex, &word, FUTEX_WAIT_PRIVATE, 0, nullptr);
    };
    meet(await_word, [] { word = 1, syscall(SYS_futex, &word, FUTEX_WAKE_PRIVATE, 1); });
    meet([] { SEE(syscall(SYS_futex, &word, FUTEX_WAIT_PRIVATE, 0, nullptr)); }, [] {});
    Ends ends = pipe_ends();
    char byte;
    meet([&] { SEE(syscall(SYS_read, ends.near, &byte, 1)); }, [&] { put(ends.far, "x"); });
}

SEQUENCE(a_wait_for_a_child_ends) {
    Ends ends = pipe_ends();
    std::string command = "read line < /dev/fd/" + std::to_string(ends.near) + "; exit 3";
    auto release = [&] { put(ends.far, "\n"); };
    meet([&] { NOTE(system(command.c_str())); }, release);
    meet([&] { NOTE(pclose(popen(command.c_str(), "r"))); }, release);
    if (fork() == 0) _exit(drain(ends.near, 1));
    int status = 0;
    meet([&] { SEE(wait(&status) > 0); }, release);
    NOTE(status);
    siginfo_t info{};
    pid_t child = fork();
    if (child == 0) _exit(drain(ends.near, 1));
    meet([&] { SEE(waitid(P_PID, child, &info, WEXITED | WNOWAIT)); }, release);
    meet([&] { SEE(wait4(child, &status, 0, nullptr) == child); }, [] {});
    NOTE(info.si_status + status);
}

SEQUENCE(a_file_lock_and_an_eventfd_are_waited_for) {
    int holder = fileno(tmpfile());
    int rival = open(("/dev/fd/" + std::to_string(holder)).c_str(), O_RDONLY);
    SEE(flock(holder, LOCK_EX));
    meet([&] { SEE(flock(rival, LOCK_EX)); }, [&] { CHECK_OK(flock(holder, LOCK_UN)); });
    int counter = eventfd(0, 0);
    eventfd_t value = 0;
    meet([&] { SEE(eventfd_read(counter, &value)); }, [&] { CHECK_OK(eventfd_write(counter, 9)); });
    NOTE(value);
}

SEQUENCE(queues_and_semaphore_sets_are_waited_for) {
    int set = semget(IPC_PRIVATE, 1, 0600), queue = msgget(IPC_PRIVATE, 0600);
    sembuf take{0, -1, 0}, give{0, 1, 0};
    meet([&] { SEE(semop(set, &take, 1)); }, [&] { CHECK_OK(semop(set, &give, 1)); });
    long sent[] = {1, 2}, received[2] = {};
    meet([&] { SEE(msgrcv(queue, received, sizeof(long), 0, 0)); },
         [&] { CHECK_OK(msgsnd(queue, sent, sizeof(long), 0)); });
    NOTE(received[1]);
    CHECK_OK(semctl(set, 0, IPC_RMID) || msgctl(queue, IPC_RMID, nullptr));
    std::string name = "/weft-" + std::to_string(getpid());
    mq_attr sizes{};
    sizes.mq_maxmsg = sizes.mq_msgsize = 1;
    mqd_t posix = mq_open(name.c_str(), O_RDWR | O_CREAT | O_EXCL, 0600, &sizes);
    CHECK_OK(mq_unlink(name.c_str()));
    char byte = 0;
    meet([&] { SEE(mq_receive(posix, &byte, 1, nullptr)); }, [&] { CHECK_OK(mq_send(posix, "x", 1, 0)); });
    NOTE(byte);
}

SEQUENCE(iso_c_locks_and_conditions_park) {
    mtx_t mutex;
    cnd_t changed;
    bool is_ready = false;
    CHECK_OK(mtx_init(&mutex, mtx_timed | mtx_recursive) || cnd_init(&changed));
    timespec soon = from_now(CLOCK_REALTIME, MS), brief{0, MS};
    SEE(mtx_lock(&mutex));
    started([&] { SEE(mtx_trylock(&mutex)); });
    started([&] { SEE(mtx_timedlock(&mutex, &soon)); });
    Actor waiter = blocked([&] {
        SEE(mtx_lock(&mutex));
        SEE(cnd_timedwait(&changed, &mutex, &soon));
        is_ready = true;
        SEE(cnd_signal(&changed));
        SEE(mtx_unlock(&mutex));
    });
    SEE(thrd_sleep(&brief, nullptr));
    while (!is_ready) CHECK_OK(cnd_wait(&changed, &mutex));
    SEE(mtx_unlock(&mutex));
    SEE(mtx_unlock(&mutex));
    waiter.finish();
}
