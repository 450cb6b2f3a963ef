// SPDX-License-Identifier: GPL-2.0
// Parses the output of `ibnetdiscover -p`. A port with a cable, and one without, look like this:
//
//   SW  2  1 0x00000000000000a1 4x EDR - CA  3  1 0x00000000000000b1 ( 'leaf' - 'alpha' )
//   SW  2  2 0x00000000000000a1 4x SDR                                    'leaf'
#include "topology/row_parser.hpp"
#include "util/text.hpp"

namespace softib {
namespace {

constexpr size_t npos = std::string_view::npos;

std::optional<NodeType> node_type(std::string_view word) {
    if (equal_ignoring_case(word, "SW")) {
        return NodeType::Switch;
    }
    if (equal_ignoring_case(word, "CA")) {
        return NodeType::Hca;
    }
    return equal_ignoring_case(word, "RT") ? std::optional(NodeType::Router) : std::nullopt;
}

// Whether the line is part of a row, or a damaged one. Skipping it could drop a cable.
bool resembles_row(Cursor line) {
    if (Cursor rest = line; node_type(rest.letters()) && rest.at_digit()) {
        return true;
    }
    while (!line.rest().empty()) {
        if (const std::string_view word = line.word(); word.starts_with("0x")) {
            if (Cursor next = line; parse_width(next.word()) || line.at('(')) {
                return true;
            }
        }
    }
    return false;
}

// Takes a hyphen, or the dash that a word processor has made of it.
bool take_dash(Cursor& line) {
    const Lookalike* found = lookalike_at(line.rest());
    return line.take(found != nullptr && found->ascii == "-" ? found->bytes : "-");
}

class Parser : RowParser {
public:
    using RowParser::RowParser;

    ParsedFile parse(std::string_view text) {
        read_lines(text, is_ports_report_row, [this](Cursor line) { parse_line(line); });
        return nodes_from_rows(rows_, diagnostics_);
    }

private:
    void parse_line(Cursor line) {
        if (skip_comment(line)) {
            return;
        }
        if (!is_ports_report_row(line.rest())) {
            refuse_unreadable(line, is_ports_report_row);
            if (is_iblinkinfo_row(line.rest())) {
                fail("this is the output of iblinkinfo, in a file of another format");
            }
            if (!resembles_row(line)) {
                note_stray_text(line);
                return;
            }
        }
        begin_record();
        PortRow row{.line = line_, .own = parse_end(line)};
        const std::string_view width = line.word();
        const std::string_view speed = line.word();
        if (take_dash(line)) {
            row.rate = {known(parse_width(width), width, "width"),
                        known(parse_speed(speed), speed, "speed")};
            row.peer = parse_end(line);
            close(line, '(');
            split_descriptions(quoted(line, ")"), row.own, *row.peer);
        } else {
            row.own.description = quoted(line, "");
        }
        add_row(std::move(row));
    }

    RowEnd parse_end(Cursor& line) const {
        const Cursor start = line;
        RowEnd end{.type = node_type(line.letters())};
        if (!end.type) {
            expected("SW, CA or RT", start);
        }
        parse_lid_and_port(end, line);
        end.guid = port_guid(line);
        return end;
    }

    template <typename Part>
    std::optional<Part> known(std::optional<Part> part, std::string_view word, const char* what) {
        if (!part && word.find_first_not_of('?') != npos) {
            diagnostics_.warn(line_, "{} is an unknown {}", quote(word), what);
        }
        return part;
    }

    // The text between the first and the last single quote, which only `tail` may follow.
    std::string quoted(Cursor line, std::string_view tail) const {
        const std::string text =
            line.at('\'') ? std::string(line.rest()) : with_straight_quotes(line.rest(), '\'');
        if (!text.starts_with('\'')) {
            expected("a description in single quotes", line);
        }
        const size_t last = text.rfind('\'');
        Cursor rest(std::string_view(text).substr(last + 1));
        if (last == 0 || !rest.take(tail)) {
            fail("the description lacks its closing quote{}", tail.empty() ? "" : " and ')'");
        }
        if (!rest.at_end_or_comment()) {
            expected("the end of the line", rest);
        }
        return text.substr(1, last - 1);
    }

    // Splits "leaf' - 'alpha". ibnetdiscover does not escape quotes in descriptions.
    void split_descriptions(std::string_view text, RowEnd& own, RowEnd& peer) {
        bool found = false;
        for (size_t at = text.find('\''); at != npos; at = text.find('\'', at + 1)) {
            Cursor rest(text.substr(at + 1));
            if (!take_dash(rest) || !rest.at('\'')) {
                continue;
            }
            if (found) {
                diagnostics_.warn(line_, "a description contains ' - '; splitting at the first");
                return;
            }
            found = true;
            own.description = text.substr(0, at);
            peer.description = text.substr(text.find('\'', at + 1) + 1);
        }
        if (!found) {
            fail("expected two descriptions, but found {}", quote(text));
        }
    }
};

}  // namespace

bool is_ports_report_row(std::string_view line) {
    Cursor rest(line);
    return node_type(rest.letters()) && !rest.digits().empty() && !rest.digits().empty() &&
           (rest.take("0x") || rest.take("0X"));
}

ParsedFile parse_ports_report(std::string_view text, Diagnostics& diagnostics) {
    return Parser(diagnostics).parse(text);
}

}  // namespace softib
