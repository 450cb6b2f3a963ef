// SPDX-License-Identifier: GPL-2.0
// Parses a key file.
#include "cli/key.hpp"

#include <algorithm>
#include <cctype>
#include <charconv>

#include "util/error.hpp"
#include "util/files.hpp"
#include "util/text.hpp"
#include "util/text_file.hpp"

namespace softib {
namespace {

constexpr size_t key_digits = size_t{2} * SOFTIB_KEY_LEN;
constexpr size_t max_file_bytes = 4096;

bool is_hexadecimal(std::string_view text) {
    return std::ranges::all_of(text, [](unsigned char c) { return std::isxdigit(c) != 0; });
}

[[noreturn]] void refuse(const std::string& source, std::string_view cause) {
    throw Error("{}: {}; a key is {} hexadecimal digits, as from 'openssl rand -hex {}'", source,
                cause, key_digits, SOFTIB_KEY_LEN);
}

}  // namespace

void check_key_path(const std::string& text) {
    if (text.empty()) {
        throw UsageError("key needs the name of a file");
    }
    if (text.size() >= key_digits && is_hexadecimal(text)) {
        throw UsageError("key needs the name of a file that holds the key, not the key itself");
    }
}

Key parse_key(std::string_view bytes, const std::string& source) {
    if (bytes.size() > max_file_bytes) {
        refuse(source, "the file is too large");
    }
    std::string storage;
    std::string digits;
    const auto starts_line = [](std::string_view) { return true; };
    for_each_line(decode(bytes, source, storage), starts_line, [&](size_t number, auto line) {
        const std::string ascii = replace_lookalikes(line);
        digits += join(split(ascii, " \t"), "");
        if (!is_hexadecimal(digits)) {
            refuse(source, fmt::format("line {}: a character is not a hexadecimal digit{}", number,
                                       encoding_hint(line)));
        }
    });
    if (digits.size() != key_digits) {
        refuse(source, digits.empty() ? "the file is empty"
                                      : "the file has " + counted(digits.size(), "digit"));
    }
    Key key{};
    for (size_t i = 0; i < key.size(); i++) {
        std::from_chars(&digits[2 * i], &digits[2 * i + 2], key[i], 16);
    }
    return key;
}

Key read_key_file(const std::string& path) {
    return parse_key(read_file(path, max_file_bytes), path);
}

}  // namespace softib
