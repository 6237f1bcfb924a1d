// Dumps and summaries.
#include "harness.h"

#include <weft.hpp>

namespace shop {

[[gnu::noinline]] std::string look_around() {
    std::string text = weft::dump();
    CHECK(!text.empty());
    return text;
}

} // namespace shop

TEST_ON(a_dump_gives_functions_their_cpp_names, CARRIERS_1) {
    CHECK_CONTAINS(weft::spawn(shop::look_around).join().c_str(), "at shop::look_around");
    CHECK_STR(weft::pin_summary(weft::format::json).c_str(), R"({"sites":[]})");
}
