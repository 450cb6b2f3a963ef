// SPDX-License-Identifier: GPL-2.0
// Makes the variants of a file that the readers' tests need.
#pragma once

#include <string>
#include <string_view>

namespace softib {

// Replaces every occurrence.
inline std::string replaced(std::string text, std::string_view from, std::string_view to) {
    for (size_t at = 0; (at = text.find(from, at)) != std::string::npos; at += to.size()) {
        text.replace(at, from.size(), to);
    }
    return text;
}

inline std::string utf16(std::string_view ascii, bool big_endian) {
    std::string bytes = big_endian ? "\xfe\xff" : "\xff\xfe";
    for (const char c : ascii) {
        bytes += big_endian ? std::string{'\0', c} : std::string{c, '\0'};
    }
    return bytes;
}

}  // namespace softib
