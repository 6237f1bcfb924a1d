// The Boost.Fiber peer. benches/README.md describes the arguments and the workloads.
//
// One worker: round_robin and pooled_fixedsize_stack. More: work_stealing and fixedsize_stack
// (malloc), because the pool is not thread-safe. Stacks are 32 KiB and have no guard page.
#include "../../weft/kernels.h"

#include <boost/fiber/all.hpp>

#include <arpa/inet.h>
#include <malloc.h>
#include <netinet/tcp.h>
#include <sys/epoll.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdio>
#include <fstream>
#include <map>
#include <thread>
#include <vector>

namespace bf = boost::fibers;
using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;
using u64 = std::uint64_t;
using Round = std::array<double, 2>;

#define CHECK(c) ((c) ? void() : (std::fprintf(stderr, "line %d: %s\n", __LINE__, #c), std::_Exit(1)))

namespace {

constexpr std::size_t stack_size = 32 * 1024;
unsigned workers;
bf::launch policy = bf::launch::post;
auto &pool = *new bf::pooled_fixedsize_stack(stack_size, 1024, 1024);

template <class F>
bf::fiber start(F f) {
    if (workers == 1) return {policy, std::allocator_arg, pool, std::move(f)};
    return {policy, std::allocator_arg, bf::fixedsize_stack(stack_size), std::move(f)};
}

struct Task {
    bf::fiber fiber;
    u64 result = 0;
};

template <class Tasks, class F>
void start_all(Tasks &tasks, const F &f) {
    for (u64 i = 0; i < tasks.size(); i++)
        tasks[i].fiber = start([&f, i, out = &tasks[i].result] { *out = f(i); });
}

template <class Tasks>
u64 join_all(Tasks &tasks) {
    u64 sum = 0;
    for (Task &t : tasks) {
        t.fiber.join();
        sum += t.result;
    }
    return sum;
}

template <class F>
u64 fan_out(u64 n, const F &f) {
    std::vector<Task> tasks(n);
    start_all(tasks, f);
    return join_all(tasks);
}

class Latch {
    bf::mutex mutex;
    bf::condition_variable changed;
    bool is_open = false;

public:
    void wait() {
        std::unique_lock lock(mutex);
        changed.wait(lock, [&] { return is_open; });
    }
    void open() {
        std::unique_lock lock(mutex);
        is_open = true;
        lock.unlock();
        changed.notify_all();
    }
};

double nanos_since(Clock::time_point t) {
    return std::chrono::duration<double, std::nano>(Clock::now() - t).count();
}

Round spawn(u64 n) {
    auto t = Clock::now();
    u64 total = 0;
    for (u64 b = 0; b < n / 1000; b++) total += fan_out(1000, [](u64) { return 1; });
    CHECK(total == n);
    return {nanos_since(t) / n};
}

u64 tree(u64 first, u64 size) {
    if (size == 1) return first;
    std::array<Task, 10> children;
    auto child = [first, step = size / 10](u64 i) { return tree(first + i * step, step); };
    start_all(children, child);
    return join_all(children);
}

Round skynet(u64 n) {
    auto t = Clock::now();
    CHECK(tree(0, n) == n * (n - 1) / 2);
    return {nanos_since(t) / n};
}

Round yield(u64 n) {
    auto t = Clock::now();
    u64 total = fan_out(100, [n](u64) {
        u64 done = 0;
        for (; done < n / 100; done++) boost::this_fiber::yield();
        return done;
    });
    CHECK(total == n);
    return {nanos_since(t) / n};
}

// A buffered_channel of size k (a power of two) holds k - 1 values.
Round pingpong(u64 n) {
    bf::buffered_channel<u64> ping(2), pong(2);
    auto t = Clock::now();
    u64 last = fan_out(2, [&](u64 side) {
        u64 v = 0;
        for (u64 i = 0; i < n; i++) {
            if (side == 0) {
                ping.push(v);
                v = pong.value_pop();
            } else {
                pong.push(ping.value_pop() + 1);
            }
        }
        return v;
    });
    CHECK(last == n);
    return {nanos_since(t) / n};
}

Round mpmc(u64 n) {
    bf::buffered_channel<u64> channel(128);
    auto t = Clock::now();
    u64 sum = fan_out(16, [&, each = n / 8](u64 id) {
        u64 got = 0;
        for (u64 i = 0; i < each; i++) {
            if (id < 8)
                channel.push(id * each + i);
            else
                got += channel.value_pop();
        }
        return got;
    });
    CHECK(sum == n * (n - 1) / 2);
    return {nanos_since(t) / n};
}

Round mutex(u64 n) {
    bf::mutex m;
    u64 count = 0;
    auto t = Clock::now();
    fan_out(100, [&](u64) {
        for (u64 i = 0; i < n / 100; i++) {
            std::lock_guard lock(m);
            count++;
            if (i % 64 == 63) boost::this_fiber::yield();
        }
        return 0;
    });
    CHECK(count == n);
    return {nanos_since(t) / n};
}

double cpu_nanos() {
    timespec t;
    CHECK(clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &t) == 0);
    return t.tv_sec * 1e9 + t.tv_nsec;
}

Round sleeps(u64 n) {
    double before = cpu_nanos();
    u64 total = fan_out(n, [](u64) {
        u64 done = 0;
        for (; done < 10; done++) boost::this_fiber::sleep_for(10ms);
        return done;
    });
    CHECK(total == n * 10);
    return {(cpu_nanos() - before) / total};
}

double footprint() {
    std::ifstream status("/proc/self/status");
    double bytes = 0;
    for (std::string line; std::getline(status, line);)
        if (line.rfind("VmRSS:", 0) == 0 || line.rfind("VmPTE:", 0) == 0)
            bytes += 1024 * std::stod(line.substr(6));
    return bytes;
}

Round park(u64 n) {
    std::atomic<u64> started{0};
    Latch all_started, latch;
    auto body = [&](u64) {
        if (++started == n) all_started.open();
        latch.wait();
        return 1;
    };
    double before = footprint();
    auto t = Clock::now();
    std::vector<Task> tasks(n);
    start_all(tasks, body);
    all_started.wait();
    double grown = footprint() - before;
    latch.open();
    CHECK(join_all(tasks) == n);
    return {nanos_since(t) / n, grown / n};
}

Round graph(u64 n) {
    struct Job {
        Latch done;
        u64 result;
    };
    u64 expected = graph_in_order();
    auto t = Clock::now();
    for (u64 done = 0; done < n; done += GRAPH) {
        std::vector<Job> jobs(GRAPH);
        u64 sum = fan_out(GRAPH, [&](u64 place) {
            u64 job = job_at(place), x = mix(job + 1);
            for (u64 which = 0; which < 2 && job >= LAYER; which++) {
                Job &input = jobs[input_of(job, which)];
                input.done.wait();
                x += input.result;
            }
            jobs[job].result = x = mix(x);
            jobs[job].done.open();
            return x;
        });
        CHECK(sum == expected);
    }
    return {nanos_since(t) / n};
}

// Boost.Fiber has no I/O. This is the least glue that gives it some: one fiber polls epoll
// without blocking and wakes readers through a one-slot channel each.
struct Socket {
    int fd;
    bf::buffered_channel<int> readable{2};

    void write(const u64 *message) { CHECK(send(fd, message, 64, MSG_DONTWAIT | MSG_NOSIGNAL) == 64); }
    void read(u64 *message) {
        for (ssize_t have = 0; have < 64;) {
            readable.value_pop();
            ssize_t got = recv(fd, reinterpret_cast<char *>(message) + have, 64 - have, MSG_DONTWAIT);
            CHECK(got != 0);
            if (got > 0) have += got;
        }
    }
};

Round echo(u64 n) {
    sockaddr_in in{AF_INET, 0, {htonl(INADDR_LOOPBACK)}, {}};
    auto *addr = reinterpret_cast<sockaddr *>(&in);
    socklen_t len = sizeof in;
    int listener = socket(AF_INET, SOCK_STREAM, 0), ep = epoll_create1(0), one = 1;
    CHECK(bind(listener, addr, len) == 0 && listen(listener, 128) == 0 &&
          getsockname(listener, addr, &len) == 0);
    std::vector<Socket> sockets(200); // even: client, odd: server
    for (int i = 0; i < 200; i++) {
        int fd = sockets[i].fd = i % 2 ? accept(listener, nullptr, nullptr) : socket(AF_INET, SOCK_STREAM, 0);
        CHECK(i % 2 || connect(fd, addr, len) == 0);
        CHECK(setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &one, sizeof one) == 0);
        epoll_event event{EPOLLIN | EPOLLET, {&sockets[i]}};
        CHECK(epoll_ctl(ep, EPOLL_CTL_ADD, fd, &event) == 0);
    }
    std::atomic<bool> stop{false};
    auto t = Clock::now();
    auto poller = start([&] {
        for (epoll_event events[200]; !stop; boost::this_fiber::yield())
            for (int i = 0, ready = epoll_wait(ep, events, 200, 0); i < ready; i++)
                static_cast<Socket *>(events[i].data.ptr)->readable.try_push(0);
    });
    u64 total = fan_out(200, [&](u64 id) {
        u64 message[8] = {}, good = 0;
        for (u64 i = 1; i <= n / 100; i++) {
            if (id % 2 == 0) {
                message[0] = i;
                sockets[id].write(message);
                message[0] = 0;
                sockets[id].read(message);
                good += message[0] == i;
            } else {
                sockets[id].read(message);
                sockets[id].write(message);
            }
        }
        return good;
    });
    double elapsed = nanos_since(t);
    CHECK(total == n);
    stop = true;
    poller.join();
    for (Socket &s : sockets) close(s.fd);
    close(ep);
    close(listener);
    return {elapsed / n};
}

Round pinned(u64 n) {
    std::atomic<bool> stop{false};
    Latch ticking;
    double worst = 0;
    auto ticker = start([&] {
        ticking.open();
        while (!stop) {
            auto t = Clock::now();
            boost::this_fiber::sleep_for(1ms);
            worst = std::max(worst, nanos_since(t) - 1e6);
        }
    });
    ticking.wait();
    auto t = Clock::now();
    CHECK(fan_out(n, [](u64) { return usleep(100'000) == 0; }) == n);
    double wall = nanos_since(t);
    stop = true;
    ticker.join();
    return {wall / 1e6, worst / 1e6};
}

void report(const std::string &name, Round r) {
    if (name == "park")
        std::printf("park %.2f ns/op\npark_mem %.2f bytes/task\n", r[0], r[1]);
    else if (name == "pinned")
        std::printf("pinned %.2f ms\npinned_late %.2f ms\n", r[0], r[1]);
    else
        std::printf("%s %.2f %s\n", name.c_str(), r[0], name == "sleep" ? "cpu-ns/op" : "ns/op");
    std::fflush(stdout);
}

} // namespace

int main(int argc, char **argv) {
    const std::map<std::string, Round (*)(u64)> rounds{
        {"spawn", spawn},  {"spawn-eager", spawn}, {"skynet", skynet}, {"skynet-eager", skynet},
        {"yield", yield},  {"pingpong", pingpong}, {"mpmc", mpmc},     {"mutex", mutex},
        {"sleep", sleeps}, {"park", park},         {"echo", echo},     {"pinned", pinned},
        {"graph", graph},  {"graph-eager", graph}};
    if (argc != 5 || !rounds.count(argv[1])) {
        std::fputs("usage: boost WORKLOAD N WORKERS ROUNDS\n", stderr);
        return 64;
    }
    std::string name = argv[1];
    u64 n = std::stoull(argv[2]);
    workers = std::stoul(argv[3]);
    if (name.find("-eager") != name.npos) policy = bf::launch::dispatch;
    // Keep freed stacks in malloc rather than handing them back to the kernel after each batch.
    mallopt(M_TRIM_THRESHOLD, -1);
    mallopt(M_TOP_PAD, 64 << 20);

    if (workers > 1) {
        // Idle workers spin, which is the default: one that suspends is not woken to steal.
        auto join_pool = [] { bf::use_scheduling_algorithm<bf::algo::work_stealing>(workers); };
        for (unsigned i = 1; i < workers; i++)
            std::thread([=] {
                join_pool();
                Latch().wait();
            }).detach();
        join_pool();
    }
    start([&] {
        for (int left = std::stoi(argv[4]); left > 0; left--) report(name, rounds.at(name)(n));
    }).join();
    std::_Exit(0); // the other workers are still stealing from this thread's scheduler
}
