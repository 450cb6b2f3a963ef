// SPDX-License-Identifier: GPL-2.0
// Text handling that configuration and topology files share: encodings, line ends, and the
// characters that word processors and web pages substitute for ASCII ones.
#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "util/error.hpp"

namespace softib {

// Returns a file's text without its byte-order mark. UTF-16, which must have one, is converted to
// UTF-8 in `storage`. Other files are not validated, because a description may hold any bytes.
std::string_view decode(std::string_view bytes, const std::string& source, std::string& storage);

// Calls `visit` with each line and its number, which starts at 1. LF ends a line, and so does CR
// in a text that has no LF. Where the two are mixed, a CR may also be a blank or part of a
// description. So CRs, and Unicode's line separators, divide the text between two LFs only if
// `starts_statement` holds for what follows one of them.
void for_each_line(std::string_view text, bool (*starts_statement)(std::string_view),
                   const std::function<void(size_t, std::string_view)>& visit);

// A character that looks like an ASCII one, or that cannot be seen.
struct Lookalike {
    std::string_view bytes;  // in UTF-8
    std::string_view ascii;  // a space, a quote, a hyphen or nothing
    std::string_view name;

    bool is_blank() const { return ascii.empty() || ascii == " "; }
    bool is_quote() const { return ascii == "\"" || ascii == "'"; }
};

// The lookalike at the start of `text`, or null.
const Lookalike* lookalike_at(std::string_view text);

// If `text` starts with a typographic quote, the offset of the closing quote. Otherwise npos.
size_t typographic_quote_end(std::string_view text);

// Puts ASCII in place of each lookalike, except between quotes of either kind.
std::string replace_lookalikes(std::string_view line);

// A hint to append to an error about `line`. It is empty unless the line has colour codes, or bytes
// that are not printable UTF-8.
std::string_view encoding_hint(std::string_view line);

// Runs `action`, and starts the message of its Error with "SOURCE: line N: ".
void at_line(const std::string& source, size_t line, const auto& action) {
    try {
        action();
    } catch (const Error& error) {
        throw Error("{}: line {}: {}", source, line, error.what());
    }
}

}  // namespace softib
