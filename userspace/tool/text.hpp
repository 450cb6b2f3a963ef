// SPDX-License-Identifier: GPL-2.0
// Users' text is any bytes. These keep it from acting on a terminal or on a file's syntax.
#pragma once

#include <cstdint>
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

bool equal_ignoring_case(std::string_view a, std::string_view b);

// The parts between any of `separators`, empty ones included.
std::vector<std::string_view> split(std::string_view text, std::string_view separators);

// The whole of `text` as a number. A leading 0x makes it hexadecimal.
std::optional<uint64_t> parse_number(std::string_view text, int base = 10);

// Writes "softib: MESSAGE" to standard error, escaped.
void report(std::string_view message);

}  // namespace softib
