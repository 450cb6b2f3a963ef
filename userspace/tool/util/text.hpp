// SPDX-License-Identifier: GPL-2.0
// Users' text is any bytes. These keep it from acting on a terminal or on a file's syntax.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace softib {

// Spells control characters, and bytes that are not UTF-8, as \xNN.
std::string escape_controls(std::string_view text);

// Puts a space in place of each such byte, for formats that have no escapes.
std::string blank_controls(std::string_view text);

// The longest prefix of at most `bytes` that splits no character.
std::string_view truncate(std::string_view text, size_t bytes);

// In quotes, and shortened to suit a message.
std::string quote(std::string_view text);

// For a command that the user may paste into a shell.
std::string shell_word(std::string_view text);

bool equal_ignoring_case(std::string_view a, std::string_view b);

// The parts between any of `separators`, empty ones included.
std::vector<std::string_view> split(std::string_view text, std::string_view separators);

// What `name` gives for each of `items`, with `separator` between.
template <typename Name = std::identity>
std::string join(const auto& items, std::string_view separator, Name name = {}) {
    std::string text;
    for (std::string_view before; const auto& item : items) {
        text.append(before).append(std::invoke(name, item));
        before = separator;
    }
    return text;
}

// "1 node", or "2 nodes".
std::string counted(uint64_t count, std::string_view noun);

// `names` starts at the code 0, and has null in its gaps.
std::string name_or_number(std::initializer_list<const char*> names, uint64_t code);

// The whole of `text` as a number. A leading 0x makes it hexadecimal.
std::optional<uint64_t> parse_number(std::string_view text, int base = 10);

// Writes "softib: MESSAGE" to standard error, escaped.
void report(std::string_view message);

// It is an Error if standard output has not taken all that was printed.
void flush_output();

}  // namespace softib
