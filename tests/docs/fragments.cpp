// The manual's fragments of C++, each with what it needs around it. See blocks.py.
#include "harness.h"

#include <weft.hpp>

using namespace std::chrono_literals;

TEST(selecting) {
    using job = int;
    weft::channel<job> jobs;
    weft::future<int> shutdown;
    bool running = true;
    auto report_idle = [] { FAIL("the timeout won over a future that was ready"); };
    shutdown.set_value(0);
#pragma GCC diagnostic ignored "-Wunused-parameter"
#include "cpp.coordinating.cpp"
    CHECK(!running);
}

TEST(scopes) {
    auto find_user = [](int id) { return id + 1; };
    auto find_orders = [](int id) { return id + 2; };
    int page = 0;
    auto render = [&](int user, int orders) { page = user * orders; };
    // On this clock, a slow machine cannot miss the deadline.
    weft::hosted_runtime runtime(weft::time_source::jumping);
    auto thread = weft::spawn(weft::options().runtime(runtime), [&, id = 1] {
#include "cpp.scopes.cpp"
    });
    runtime.run();
    thread.join();
    CHECK_EQ(page, 6);
}
