// SPDX-License-Identifier: GPL-2.0
// The tokenizer of the topology file parsers.
#pragma once

#include <algorithm>
#include <optional>
#include <string_view>

#include "util/text_file.hpp"

namespace softib {

// Takes tokens from the front of one line, and skips the blanks between them.
class Cursor {
public:
    explicit Cursor(std::string_view line) : rest_(line) {
        while (!rest_.empty() && is_blank(rest_.back())) {
            rest_.remove_suffix(1);
        }
        advance(0);
    }

    std::string_view rest() const { return rest_; }
    bool at(char c) const { return rest_.starts_with(c); }
    bool at_digit() const { return !rest_.empty() && is_digit(rest_[0]); }
    bool at_typographic_quote() const {
        const Lookalike* found = lookalike_at(rest_);
        return found != nullptr && found->ascii == "\"";
    }
    bool at_quote() const { return at('"') || at_typographic_quote(); }
    bool at_end_or_comment() const { return rest_.empty() || at('#'); }

    bool take(char c) {
        const bool found = at(c);
        advance(found ? 1 : 0);
        return found;
    }

    bool take(std::string_view token) {
        const bool found = rest_.starts_with(token);
        advance(found ? token.size() : 0);
        return found;
    }

    std::string_view letters() { return take_while(is_letter); }
    std::string_view digits() { return take_while(is_digit); }
    std::string_view alphanumerics() {
        return take_while([](char c) { return is_letter(c) || is_digit(c); });
    }
    // Ends at a blank, or at a byte that may start a no-break space.
    std::string_view word() {
        const auto token = take_while([](char c) { return c > ' ' && c <= '~'; });
        return token.empty() && !rest_.empty() ? advance(1) : token;
    }

    std::optional<std::string_view> quoted() {
        if (const size_t end = typographic_quote_end(rest_);
            end != std::string_view::npos && at_typographic_quote()) {
            const size_t start = lookalike_at(rest_)->bytes.size();
            const size_t length = end + lookalike_at(rest_.substr(end))->bytes.size();
            return advance(length).substr(start, end - start);
        }
        const size_t close = rest_.find('"', 1);
        if (!at('"') || close == std::string_view::npos) {
            return std::nullopt;
        }
        return advance(close + 1).substr(1, close - 1);
    }

private:
    static bool is_blank(char c) { return c == ' ' || (c >= '\t' && c <= '\r'); }
    static bool is_digit(char c) { return c >= '0' && c <= '9'; }
    static bool is_letter(char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z'); }

    std::string_view take_while(bool (*belongs)(char)) {
        return advance(std::find_if_not(rest_.begin(), rest_.end(), belongs) - rest_.begin());
    }

    // The length of the blank at the front, or 0. Blanks include the no-break spaces of text copied
    // from web pages, and the byte-order marks inside concatenated files.
    size_t blank_bytes() const {
        if (rest_.empty() || is_blank(rest_[0])) {
            return rest_.empty() ? 0 : 1;
        }
        const Lookalike* found = lookalike_at(rest_);
        return found != nullptr && found->is_blank() ? found->bytes.size() : 0;
    }

    std::string_view advance(size_t bytes) {
        const std::string_view taken = rest_.substr(0, bytes);
        rest_.remove_prefix(bytes);
        while (const size_t blank = blank_bytes()) {
            rest_.remove_prefix(blank);
        }
        return taken;
    }

    std::string_view rest_;
};

}  // namespace softib
