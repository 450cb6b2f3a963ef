// SPDX-License-Identifier: GPL-2.0
// String helpers. Users' text may hold any bytes, so several of these make it safe to print on a
// terminal or to write into a file.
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

// Replaces each byte that escape_controls() would escape with a space, for formats without escapes.
std::string blank_controls(std::string_view text);

// The longest prefix of at most `bytes` that splits no character.
std::string_view truncate(std::string_view text, size_t bytes);

// Puts `text` in double quotes, and shortens it to suit a message.
std::string quote(std::string_view text);

// Quotes `text` for a command that the user may paste into a shell.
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

// The number of bytes that must be inserted, removed or replaced to turn `a` into `b`, ignoring
// case.
size_t edit_distance(std::string_view a, std::string_view b);

// "1 node", or "2 nodes".
std::string counted(uint64_t count, std::string_view noun);

// Returns names[code], or the code in decimal if that is null or out of range.
std::string name_or_number(std::initializer_list<const char*> names, uint64_t code);

// The whole of `text` as a number. A leading 0x makes it hexadecimal.
std::optional<uint64_t> parse_number(std::string_view text, int base = 10);

// Writes "softib: MESSAGE" to standard error, escaped.
void report(std::string_view message);

// Writes to standard output, and throws Error if that fails. fmt::print() would copy the text.
void print_text(std::string_view text);

// Flushes standard output, and throws Error if that fails.
void flush_output();

}  // namespace softib
