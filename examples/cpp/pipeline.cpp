// Three stages joined by channels: count, spell, measure. Each closes its output, and a failure cancels them
// all.
#include <print>
#include <weft.hpp>

int main() {
    weft::channel<int> numbers(16);
    weft::channel<std::string> words(16);

    weft::scope stages(weft::scope_options().fail_fast());
    stages.fork([&] {
        for (int number = 1; number <= 1000; number++) numbers.send(number);
        numbers.close();
    });
    stages.fork([&] {
        for (int number : numbers) words.send(std::to_string(number));
        words.close();
    });
    auto digits = stages.fork([&] {
        auto total = 0uz;
        for (const std::string &word : words) total += word.size();
        return total;
    });
    stages.join();
    std::println("1 to 1000 take {} digits", digits.get());
    return digits.get() != 2893;
}
