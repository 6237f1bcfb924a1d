// 10,000 tasks, of which a semaphore lets 50 at a time use a service.
#include <print>
#include <weft.hpp>

using namespace std::chrono_literals;

int main() {
    constexpr int tasks = 10'000;
    weft::semaphore connections(50);
    std::atomic<int> served;

    weft::scope scope;
    for (int i = 0; i < tasks; i++) {
        scope.fork([&] {
            weft::permit connection(connections);
            weft::this_thread::sleep_for(1ms); // stands in for the request
            served++;
        });
    }
    scope.join();
    std::println("{} of {} tasks served", served.load(), tasks);
    return served != tasks;
}
