// SPDX-License-Identifier: GPL-2.0
// The quoting and comment rules of a configuration file, which are a subset of the shell's.
#include "config/tokenize.hpp"

#include <algorithm>

#include "util/error.hpp"
#include "util/text.hpp"

namespace softib {
namespace {

constexpr std::string_view blanks = " \t";
constexpr std::string_view special_in_double_quotes = "$`\\";
constexpr std::string_view special = "$`\\;&|<>()*?[]{}~!";

void reject_shell_characters(std::string_view text, std::string_view characters) {
    if (const size_t at = text.find_first_of(characters); at != std::string_view::npos) {
        throw Error("no shell reads this file: put {} in single quotes to mean itself",
                    text.substr(at, 1));
    }
}

// Removes one quoted or unquoted part of a word from the front of `rest`, and returns its text.
std::string_view take_word_part(std::string_view& rest) {
    const char mark = rest[0];
    if (mark != '\'' && mark != '"') {
        const std::string_view bare = rest.substr(0, rest.find_first_of(" \t'\""));
        reject_shell_characters(bare, special);
        rest.remove_prefix(bare.size());
        return bare;
    }
    const size_t end = rest.find(mark, 1);
    if (end == std::string_view::npos) {
        throw Error("a {} is never closed", mark);
    }
    const std::string_view quoted = rest.substr(1, end - 1);
    if (mark == '"') {
        reject_shell_characters(quoted, special_in_double_quotes);
    }
    rest.remove_prefix(end + 1);
    return quoted;
}

// Takes the words from the front of `line`, and leaves its comment.
std::vector<std::string> take_words(std::string_view& line) {
    std::vector<std::string> words;
    for (;;) {
        line.remove_prefix(std::min(line.find_first_not_of(blanks), line.size()));
        if (line.empty() || line[0] == '#') {
            return words;
        }
        words.emplace_back();
        while (!line.empty() && blanks.find(line[0]) == std::string_view::npos) {
            words.back() += take_word_part(line);
        }
    }
}

}  // namespace

std::vector<std::string> split_words(std::string_view line) {
    if (line.find('\0') != std::string_view::npos) {
        throw Error("a NUL byte; the file must be UTF-8, or UTF-16 with a byte-order mark");
    }
    return take_words(line);
}

std::string_view without_comment(std::string_view line) {
    std::string_view comment = line;
    take_words(comment);
    return line.substr(0, line.size() - comment.size());
}

}  // namespace softib
