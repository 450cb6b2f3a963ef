// SPDX-License-Identifier: GPL-2.0
// Escapes, quotes, splits and parses strings, and prints the tool's messages.
#include "util/text.hpp"

#include <algorithm>
#include <array>
#include <cerrno>
#include <charconv>
#include <cstdio>
#include <cstring>
#include <locale>
#include <numeric>

#include "util/error.hpp"

namespace softib {
namespace {

struct Character {
    size_t bytes;
    bool printable;
};

bool is_printable(char32_t code) {
    // Controls, line separators, overrides of the writing direction, surrogates, and the two
    // codes that XML forbids besides.
    static constexpr std::array<std::pair<char32_t, char32_t>, 6> unprintable{{{0, 0x1f},
                                                                               {0x7f, 0x9f},
                                                                               {0x2028, 0x202e},
                                                                               {0x2066, 0x2069},
                                                                               {0xd800, 0xdfff},
                                                                               {0xfffe, 0xffff}}};
    return std::ranges::none_of(
        unprintable, [=](auto range) { return code >= range.first && code <= range.second; });
}

Character first_character(std::string_view text) {
    if (text[0] >= ' ' && text[0] <= '~') {
        return {1, true};
    }
    using Utf8 = std::codecvt<char32_t, char8_t, std::mbstate_t>;
    const auto* begin = reinterpret_cast<const char8_t*>(text.data());
    const char8_t* end = begin;
    std::mbstate_t state{};
    char32_t code = 0;
    char32_t* decoded = &code;
    std::use_facet<Utf8>(std::locale::classic())
        .in(state, begin, begin + text.size(), end, &code, &code + 1, decoded);
    if (decoded == &code) {
        return {1, false};
    }
    return {static_cast<size_t>(end - begin), is_printable(code)};
}

std::string replace_controls(std::string_view text, std::string (*replacement)(unsigned char)) {
    std::string result;
    while (!text.empty()) {
        const auto [bytes, printable] = first_character(text);
        if (printable) {
            result += text.substr(0, bytes);
        } else {
            for (const char byte : text.substr(0, bytes)) {
                result += replacement(byte);
            }
        }
        text.remove_prefix(bytes);
    }
    return result;
}

}  // namespace

std::string escape_controls(std::string_view text) {
    return replace_controls(text,
                            [](unsigned char byte) { return fmt::format("\\x{:02x}", byte); });
}

std::string blank_controls(std::string_view text) {
    return replace_controls(text, [](unsigned char) { return std::string(" "); });
}

std::string_view truncate(std::string_view text, size_t bytes) {
    if (text.size() <= bytes) {
        return text;
    }
    for (size_t length = 0;;) {
        const size_t next = length + first_character(text.substr(length)).bytes;
        if (next > bytes) {
            return text.substr(0, length);
        }
        length = next;
    }
}

std::string quote(std::string_view text) {
    const std::string_view shown = truncate(text, 72);
    return fmt::format("\"{}{}\"", shown, shown.size() < text.size() ? "..." : "");
}

std::string shell_word(std::string_view text) {
    const auto is_plain = [](char c) {
        return std::isalnum(static_cast<unsigned char>(c)) != 0 ||
               std::string_view("_-./:@,+").find(c) != std::string::npos;
    };
    if (!text.empty() && std::ranges::all_of(text, is_plain)) {
        return std::string(text);
    }
    std::string word = "'";
    for (const char c : text) {
        // The tool's own files allow no backslash outside quotes.
        word += c == '\'' ? R"('"'"')" : std::string(1, c);
    }
    return word + "'";
}

bool equal_ignoring_case(std::string_view a, std::string_view b) {
    return std::ranges::equal(
        a, b, [](unsigned char x, unsigned char y) { return std::tolower(x) == std::tolower(y); });
}

std::vector<std::string_view> split(std::string_view text, std::string_view separators) {
    std::vector<std::string_view> parts;
    for (size_t start = 0; start <= text.size();) {
        const size_t end = std::min(text.find_first_of(separators, start), text.size());
        parts.push_back(text.substr(start, end - start));
        start = end + 1;
    }
    return parts;
}

size_t edit_distance(std::string_view a, std::string_view b) {
    std::vector<size_t> row(b.size() + 1);
    std::iota(row.begin(), row.end(), 0);
    for (size_t i = 0; i < a.size(); i++) {
        size_t diagonal = row[0]++;
        for (size_t j = 0; j < b.size(); j++) {
            const size_t replaced =
                diagonal + (equal_ignoring_case(a.substr(i, 1), b.substr(j, 1)) ? 0 : 1);
            diagonal = row[j + 1];
            row[j + 1] = std::min({replaced, row[j] + 1, row[j + 1] + 1});
        }
    }
    return row.back();
}

std::string counted(uint64_t count, std::string_view noun) {
    return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::string name_or_number(std::initializer_list<const char*> names, uint64_t code) {
    const char* name = code < names.size() ? std::data(names)[code] : nullptr;
    return name != nullptr ? name : std::to_string(code);
}

std::optional<uint64_t> parse_number(std::string_view text, int base) {
    if (text.starts_with("0x") || text.starts_with("0X")) {
        text.remove_prefix(2);
        base = 16;
    }
    uint64_t value = 0;
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value, base);
    if (error != std::errc() || end != text.data() + text.size()) {
        return std::nullopt;
    }
    return value;
}

void report(std::string_view message) {
    std::fprintf(stderr, "softib: %s\n", escape_controls(message).c_str());
}

void print_text(std::string_view text) {
    if (std::fwrite(text.data(), 1, text.size(), stdout) != text.size()) {
        throw Error("cannot write to standard output: {}", std::strerror(errno));
    }
}

void flush_output() {
    if (std::fflush(stdout) != 0) {
        throw Error("cannot write to standard output: {}", std::strerror(errno));
    }
}

}  // namespace softib
