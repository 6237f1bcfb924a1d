// Threads that park in catch blocks and while they unwind. It uses only weft.h, and is built into programs
// and as a plug-in.
#include <atomic>
#include <exception>
#include <vector>
#include <weft.h>

namespace {

std::atomic<int> mistakes;

void expect(bool condition) { mistakes += !condition; }

void park(int id) { id % 2 ? weft_yield() : expect(weft_sleep(1000) == 0); }

struct parks_while_unwinding {
    int id;

    ~parks_while_unwinding() {
        park(id);
        expect(std::uncaught_exceptions() == 1);
    }
};

void *juggle_one(void *arg) {
    int id = static_cast<int>(reinterpret_cast<intptr_t>(arg));
    for (int round = 0; round < 20; round++) {
        expect(std::uncaught_exceptions() == 0 && !std::current_exception());
        try {
            try {
                parks_while_unwinding guard{id};
                throw id;
            } catch (int) {
                park(id);
                expect(std::uncaught_exceptions() == 0);
                throw;
            }
        } catch (int thrown) {
            expect(thrown == id);
        }
        park(id);
    }
    return nullptr;
}

} // namespace

// Returns how often a thread saw a state that was not its own.
extern "C" int juggle() {
    std::vector<weft_thread> threads(100);
    intptr_t id = 0;
    for (weft_thread &thread : threads)
        expect(weft_spawn(&thread, juggle_one, reinterpret_cast<void *>(id++)) == 0);
    for (weft_thread thread : threads) expect(weft_join(thread, nullptr, WEFT_FOREVER) == 0);
    return mistakes;
}
