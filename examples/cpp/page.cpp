// A page from three lookups under one deadline. One failure cancels the others.
#include <print>
#include <weft.hpp>

using namespace std::chrono_literals;

// Stands in for a remote service, which is down if it has no answer.
static std::string look_up(std::chrono::milliseconds takes, std::string answer) {
    weft::this_thread::sleep_for(takes);
    if (answer.empty()) throw std::runtime_error("the service is down");
    return answer;
}

static bool show_page(std::chrono::milliseconds orders_take, std::string orders_answer,
                      weft::timeout within) {
    try {
        weft::scope scope(weft::scope_options().fail_fast().deadline(within));
        auto user = scope.fork(look_up, 10ms, "Ada");
        auto orders = scope.fork(look_up, orders_take, orders_answer);
        auto advice = scope.fork(look_up, 20ms, "try the scones");
        scope.join();
        std::println("{}, {}, {}", user.get(), orders.get(), advice.get());
        return true;
    } catch (const std::exception &error) {
        std::println("no page: {}", error.what());
        return false;
    }
}

int main() {
    bool healthy = show_page(15ms, "2 orders", 10s);
    bool down = show_page(1ms, "", 10s);
    bool slow = show_page(60s, "2 orders", 50ms);
    return !(healthy && !down && !slow);
}
