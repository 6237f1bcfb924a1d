// Seeing threads and pins. docs/debugging.md describes the output.
//
//     std::fputs(weft::dump().c_str(), stderr);
#pragma once

#include "error.hpp"

#include <memory>
#include <string>

namespace weft {

enum class format : uint32_t { text = WEFT_FORMAT_TEXT, json = WEFT_FORMAT_JSON };

namespace detail {

inline std::string text_from(int (*make)(char **, uint32_t), format how) {
    char *text = nullptr;
    if (int result = make(&text, static_cast<uint32_t>(how)); result < 0) fail(result);
    return std::unique_ptr<char, void (*)(char *)>(text, weft_text_free).get();
}

} // namespace detail

/// Every thread in the process, with what it waits for and its stack.
inline std::string dump(format how = format::text) { return detail::text_from(weft_dump, how); }

/// The places where carriers have been pinned, the costliest first.
inline std::string pin_summary(format how = format::text) { return detail::text_from(weft_pin_summary, how); }

} // namespace weft
