// SPDX-License-Identifier: GPL-2.0
// Checks each line of a topology file, and reads the tokens that all formats have.
#include "topology/line_parser.hpp"

#include <limits>
#include <utility>

#include "util/text.hpp"

namespace softib {
namespace {

constexpr size_t npos = std::string_view::npos;

}  // namespace

std::string without_colours(std::string_view text) {
    std::string result;
    for (size_t start = 0; (start = text.find("\x1b[")) != npos;) {
        result += text.substr(0, start);
        const size_t last = text.find_first_not_of("0123456789;", start + 2);
        text.remove_prefix(last == npos ? text.size() : last + 1);
    }
    return result.append(text);
}

std::string with_straight_quotes(std::string_view text, char mark) {
    std::string result;
    while (!text.empty()) {
        const Lookalike* found = lookalike_at(text);
        const bool is_quote = found != nullptr && found->ascii.starts_with(mark);
        result += is_quote ? mark : text[0];
        text.remove_prefix(is_quote ? found->bytes.size() : 1);
    }
    return result;
}

std::string_view fit_description(std::string_view text, size_t line, Diagnostics& diagnostics) {
    if (text.size() > max_description_bytes) {
        diagnostics.warn(line, "the description is cut to {} bytes", max_description_bytes);
    }
    return truncate(text, max_description_bytes);
}

void check_limits(size_t nodes, size_t ports, size_t line, const Diagnostics& diagnostics) {
    if (nodes > max_nodes) {
        diagnostics.fail(line, "more than the limit of {} nodes", max_nodes);
    }
    if (ports > max_total_ports) {
        diagnostics.fail(line, "more than the limit of {} ports in all", max_total_ports);
    }
}

void LineParser::read_lines(std::string_view text, LineTest starts_statement,
                            const std::function<void(Cursor)>& parse) {
    for_each_line(text, starts_statement, [&](size_t number, std::string_view line) {
        line_ = number;
        line_text_ = line;
        if (line.find('\0') != npos) {
            fail("a NUL byte: this is not a text file");
        }
        if (line.size() > max_line_bytes) {
            fail("longer than the limit of {} bytes", max_line_bytes);
        }
        if (!line.empty()) {
            parse(Cursor(line));
        }
    });
}

void LineParser::expected(std::string_view what, const Cursor& line) const {
    fail("expected {}, but found {}{}", what,
         line.rest().empty() ? "the end of the line" : quote(line.rest()),
         encoding_hint(line_text_));
}

uint64_t LineParser::number(Cursor& line, std::string_view what, uint64_t max, int base) const {
    const Cursor start = line;
    const std::string_view token = line.alphanumerics();
    const auto value = parse_number(token, base);
    if (!value) {
        expected(what, start);
    }
    if (*value > max) {
        fail("{} is at most {}, not {}", what, max, token);
    }
    return *value;
}

Guid LineParser::guid(Cursor& line, int base) const {
    return number(line, "a GUID", std::numeric_limits<Guid>::max(), base);
}

void LineParser::close(Cursor& line, char bracket) const {
    if (!line.take(bracket)) {
        expected(fmt::format("'{}'", bracket), line);
    }
}

void LineParser::refuse_unreadable(const Cursor& line, LineTest starts_statement) const {
    const std::string_view hint = encoding_hint(line.rest());
    if (!hint.empty() && starts_statement(blank_controls(without_colours(line.rest())))) {
        fail("cannot read {}{}", quote(line.rest()), hint);
    }
}

void LineParser::note_stray_text(const Cursor& line) {
    if (has_records_ && !stray_line_ && !line.rest().starts_with("ibwarn:")) {
        stray_line_ = line_;
        stray_text_ = line.rest();
    }
}

void LineParser::begin_record() {
    has_records_ = true;
    if (stray_line_) {
        diagnostics_.warn(std::exchange(stray_line_, 0), "ignored {}", quote(stray_text_));
    }
}

}  // namespace softib
