// SPDX-License-Identifier: GPL-2.0
// Decodes a text file, splits it into lines, and finds the lookalikes of ASCII characters.
#include "util/text_file.hpp"

#include <iconv.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <cerrno>
#include <cstring>

#include "util/error.hpp"
#include "util/text.hpp"

namespace softib {
namespace {

constexpr size_t npos = std::string_view::npos;

constexpr auto lookalikes = std::to_array<Lookalike>({
    {"\u00a0", " ", "a no-break space"},
    {"\u2007", " ", "a no-break space"},
    {"\u202f", " ", "a no-break space"},
    {"\u2002", " ", "a typographic space"},
    {"\u2003", " ", "a typographic space"},
    {"\u2009", " ", "a typographic space"},
    {"\u200a", " ", "a typographic space"},
    {"\u3000", " ", "an ideographic space"},
    {"\u00ad", "", "a soft hyphen"},
    {"\u200b", "", "a zero-width space"},
    {"\u2060", "", "a word joiner"},
    {"\u200e", "", "a left-to-right mark"},
    {"\u200f", "", "a right-to-left mark"},
    {"\ufeff", "", "a byte-order mark"},
    {"\u2018", "'", "a typographic quote"},
    {"\u2019", "'", "a typographic quote"},
    {"\u201a", "'", "a typographic quote"},
    {"\u201c", "\"", "a typographic quote"},
    {"\u201d", "\"", "a typographic quote"},
    {"\u201e", "\"", "a typographic quote"},
    {"\u00ab", "\"", "a typographic quote"},
    {"\u00bb", "\"", "a typographic quote"},
    {"\u2010", "-", "a typographic hyphen"},
    {"\u2011", "-", "a no-break hyphen"},
    {"\u2012", "-", "a dash"},
    {"\u2013", "-", "a dash"},
    {"\u2014", "-", "a dash"},
    {"\u2212", "-", "a minus sign"},
});

bool is_ascii(char c) {
    return static_cast<unsigned char>(c) < 0x80;
}

// Returns the text before the first CR or Unicode line separator, and removes both from `rest`.
std::string_view take_until_break(std::string_view& rest) {
    constexpr std::array<std::string_view, 4> breaks{"\r", "\u0085", "\u2028", "\u2029"};
    const std::string_view text = rest;
    for (size_t at = 0; at < text.size(); at++) {
        if (is_ascii(text[at]) && text[at] != '\r') {
            continue;
        }
        for (const std::string_view mark : breaks) {
            if (text.substr(at).starts_with(mark)) {
                rest.remove_prefix(at + mark.size());
                return text.substr(0, at);
            }
        }
    }
    rest = {};
    return text;
}

bool holds_further_statement(std::string_view line, bool (*starts_statement)(std::string_view)) {
    take_until_break(line);
    while (!line.empty()) {
        if (starts_statement(take_until_break(line))) {
            return true;
        }
    }
    return false;
}

std::string_view trim_carriage_returns(std::string_view line) {
    line.remove_prefix(std::min(line.find_first_not_of('\r'), line.size()));
    return line.substr(0, line.find_last_not_of('\r') + 1);
}

// iconv takes the byte order from the byte-order mark, and drops the mark.
std::string utf16_to_utf8(std::string_view bytes, const std::string& source) {
    std::string text(bytes.size() / 2 * 3, '\0');
    char* in = const_cast<char*>(bytes.data());
    char* out = text.data();
    size_t in_left = bytes.size();
    size_t out_left = text.size();
    iconv_t converter = iconv_open("UTF-8", "UTF-16");
    if (converter == reinterpret_cast<iconv_t>(-1)) {
        throw Error("{}: cannot convert from UTF-16: {}", source, std::strerror(errno));
    }
    iconv(converter, &in, &in_left, &out, &out_left);
    iconv_close(converter);
    if (in_left != 0) {
        throw Error("{}: invalid UTF-16 at byte {}", source, bytes.size() - in_left);
    }
    text.resize(text.size() - out_left);
    return text;
}

}  // namespace

std::string_view decode(std::string_view bytes, const std::string& source, std::string& storage) {
    constexpr std::string_view utf8_mark = "\ufeff";
    if (bytes.starts_with("\xff\xfe") || bytes.starts_with("\xfe\xff")) {
        storage = utf16_to_utf8(bytes, source);
        bytes = storage;
    }
    return bytes.substr(bytes.starts_with(utf8_mark) ? utf8_mark.size() : 0);
}

void for_each_line(std::string_view text, bool (*starts_statement)(std::string_view),
                   const std::function<void(size_t, std::string_view)>& visit) {
    const char newline = text.find('\n') == npos ? '\r' : '\n';
    size_t number = 0;
    while (!text.empty()) {
        const size_t length = std::min(text.find(newline), text.size());
        std::string_view line = trim_carriage_returns(text.substr(0, length));
        text.remove_prefix(std::min(length + 1, text.size()));
        if (!holds_further_statement(line, starts_statement)) {
            visit(++number, line);
            continue;
        }
        while (!line.empty()) {
            visit(++number, take_until_break(line));
        }
    }
}

const Lookalike* lookalike_at(std::string_view text) {
    if (text.empty() || is_ascii(text[0])) {
        return nullptr;
    }
    const auto* found = std::ranges::find_if(
        lookalikes, [&](const Lookalike& each) { return text.starts_with(each.bytes); });
    return found == lookalikes.end() ? nullptr : found;
}

size_t typographic_quote_end(std::string_view text) {
    const Lookalike* opening = lookalike_at(text);
    if (opening == nullptr || !opening->is_quote()) {
        return npos;
    }
    for (size_t at = opening->bytes.size(); at < text.size(); at++) {
        const Lookalike* closing = lookalike_at(text.substr(at));
        if (closing == nullptr || closing->ascii != opening->ascii) {
            continue;
        }
        // A single quote that a letter follows is an apostrophe.
        const std::string_view rest = text.substr(at + closing->bytes.size());
        if (closing->ascii != "'" || rest.empty() ||
            std::isalpha(static_cast<unsigned char>(rest[0])) == 0) {
            return at;
        }
    }
    return npos;
}

std::string replace_lookalikes(std::string_view line) {
    std::string result;
    while (!line.empty()) {
        const Lookalike* found = lookalike_at(line);
        if (found == nullptr) {
            const size_t end = line[0] == '"' || line[0] == '\'' ? line.find(line[0], 1) : 0;
            const size_t length = end == npos ? line.size() : end + 1;
            result += line.substr(0, length);
            line.remove_prefix(length);
            continue;
        }
        const size_t end = typographic_quote_end(line);
        const size_t start = found->bytes.size();
        result += found->ascii;
        if (!found->is_quote()) {
            line.remove_prefix(start);
        } else if (end == npos) {
            return result.append(line.substr(start));
        } else {
            result.append(line.substr(start, end - start)).append(found->ascii);
            line.remove_prefix(end + lookalike_at(line.substr(end))->bytes.size());
        }
    }
    return result;
}

std::string_view encoding_hint(std::string_view line) {
    if (line.find("\x1b[") != npos) {
        return " (the line has a terminal's colour codes; save the file without them)";
    }
    const bool printable =
        std::ranges::equal(line, blank_controls(line),
                           [](char byte, char shown) { return is_ascii(byte) || byte == shown; });
    return printable ? "" : " (the line is not printable UTF-8; save the file as UTF-8)";
}

}  // namespace softib
