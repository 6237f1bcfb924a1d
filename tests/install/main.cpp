// A user's C++ program. It prints the library's version if an exception comes back from a thread.
#include <iostream>
#include <weft.hpp>

int main() {
    auto thread = weft::spawn([] {
        try {
            throw std::runtime_error(weft_version());
        } catch (...) {
            weft::this_thread::sleep_for(std::chrono::microseconds(1));
            throw;
        }
    });
    try {
        thread.join();
    } catch (const std::runtime_error &error) {
        std::cout << error.what() << '\n';
    }
}
