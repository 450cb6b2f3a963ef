// SPDX-License-Identifier: GPL-2.0
// Parses the output of iblinkinfo. By default each node has a heading:
//
//   Switch: 0x00000000000000a1 leaf:
//      2  1[  ] ==( 4X  25.78125 Gbps Active/  LinkUp)==>  3  1[  ] "alpha" ( )
//   CA: alpha:
//      0x00000000000000b1  3  1[  ] ==( 4X  25.78125 Gbps Active/  LinkUp)==>  2  1[  ] "leaf" ( )
//
// With --line there are no headings. Each row starts with a port GUID and a quoted description, and
// has the peer's port GUID after the arrow.
#include <array>
#include <utility>

#include "topology/row_parser.hpp"
#include "util/text.hpp"

namespace softib {
namespace {

constexpr size_t npos = std::string_view::npos;

bool at_guid(Cursor line) {
    return line.take("0x") || line.take("0X");
}

// Takes the start of a heading. Old releases print only switches, and no colon after "Switch".
std::optional<NodeType> take_heading_type(Cursor& line) {
    const std::string_view word = line.letters();
    const bool colon = line.take(':');
    if (equal_ignoring_case(word, "Switch") && (colon || at_guid(line))) {
        return NodeType::Switch;
    }
    if (equal_ignoring_case(word, "CA") && colon) {
        return NodeType::Hca;
    }
    return equal_ignoring_case(word, "Router") && colon ? std::optional(NodeType::Router)
                                                        : std::nullopt;
}

// The offset of the "==(" that follows a row's own port.
size_t find_link(std::string_view line) {
    line = line.substr(0, max_line_bytes);
    for (size_t at = line.find(']'); at != npos; at = line.find(']', at + 1)) {
        if (Cursor(line.substr(at + 1)).take("==(")) {
            return line.find('=', at);
        }
    }
    return npos;
}

bool starts_statement(std::string_view text) {
    Cursor line(text);
    return (line.at_digit() && is_iblinkinfo_row(text)) || take_heading_type(line);
}

// Whether the line is part of a row, or a damaged one. Skipping it could drop a cable.
bool resembles_row(Cursor line) {
    if (line.rest().find(")==>") != npos) {
        return true;
    }
    return at_guid(line) || (!line.digits().empty() && !line.digits().empty() && line.at('['));
}

// Takes the signalling rate of a lane, such as "5.0 Gbps", or the name of a speed.
std::optional<Speed> take_speed(Cursor& text) {
    constexpr std::array<std::pair<std::string_view, Speed>, 8> lane_rates{
        {{"2.5", Speed::Sdr},
         {"5.0", Speed::Ddr},
         {"10.0", Speed::Qdr},
         {"14.0625", Speed::Fdr},
         {"25.78125", Speed::Edr},
         {"53.125", Speed::Hdr},
         {"106.25", Speed::Ndr},
         {"212.5", Speed::Xdr}}};
    for (const auto& [rate, speed] : lane_rates) {
        if (Cursor rest = text; rest.take(rate) && equal_ignoring_case(rest.letters(), "Gbps")) {
            text = rest;
            return text.take("(FDR10)") ? Speed::Fdr10 : speed;
        }
    }
    return parse_speed(text.alphanumerics());
}

// libibmad prints "undefined (N)" for a value that it does not know.
bool take_undefined(Cursor& text) {
    return text.take("undefined") && text.take('(') && !text.digits().empty() && text.take(')');
}

class Parser : RowParser {
public:
    using RowParser::RowParser;

    ParsedFile parse(std::string_view text) {
        read_lines(text, starts_statement, [this](Cursor line) { parse_line(line); });
        end_heading();
        if (!rows_.empty() &&
            std::ranges::none_of(rows_, [](const PortRow& row) { return row.peer.has_value(); })) {
            diagnostics_.warn(rows_[0].line, "no port has a cable; was iblinkinfo run with -d?");
        }
        return nodes_from_rows(rows_, diagnostics_);
    }

private:
    void parse_line(Cursor line) {
        if (skip_comment(line)) {
            return;
        }
        Cursor after_type = line;
        if (const auto type = take_heading_type(after_type)) {
            parse_heading(*type, after_type);
        } else if (is_ports_report_row(line.rest())) {
            fail("this is the output of ibnetdiscover -p, in a file of another format");
        } else if (is_iblinkinfo_row(line.rest())) {
            parse_row(line);
        } else {
            refuse_unreadable(line, starts_statement);
            if (resembles_row(line)) {
                fail("{} is not a whole row; were long lines wrapped?", quote(line.rest()));
            }
            note_stray_text(line);
        }
    }

    void end_heading() {
        if (heading_line_ && (rows_.empty() || rows_.back().line < heading_line_)) {
            diagnostics_.warn(heading_line_, "no port follows this node; is the file cut short?");
        }
    }

    void parse_heading(NodeType type, Cursor line) {
        end_heading();
        begin_record();
        heading_line_ = line_;
        heading_ = {.type = type, .guid = type == NodeType::Switch ? port_guid(line) : 0};
        const size_t colon = line.rest().rfind(':');
        if (colon == npos || !Cursor(line.rest().substr(colon + 1)).at_end_or_comment()) {
            expected("a description and ':'", line);
        }
        // Each row gets a copy, so the length is bounded. fit_description() warns of it later.
        heading_.description = line.rest().substr(0, std::min(colon, 4 * max_description_bytes));
    }

    // Takes everything up to the last quote, since iblinkinfo does not escape quotes.
    std::string take_description(Cursor& line) const {
        if (!line.at_quote()) {
            expected("a description in double quotes", line);
        }
        const std::string_view text = line.rest();
        const bool typographic = line.at_typographic_quote();
        const auto quote_bytes = [&](size_t at) -> size_t {
            const Lookalike* found = typographic ? lookalike_at(text.substr(at)) : nullptr;
            return found != nullptr && found->ascii == "\"" ? found->bytes.size()
                                                            : size_t{text[at] == '"'};
        };
        for (size_t at = text.size() - 1; at > 0; at--) {
            if (const size_t bytes = quote_bytes(at)) {
                line = Cursor(text.substr(at + bytes));
                return std::string(text.substr(quote_bytes(0), at - quote_bytes(0)));
            }
        }
        fail("the description lacks its closing quote");
    }

    // Skips "[12]", the port's label on a chassis.
    void skip_label(Cursor& line) const {
        close(line, '[');
        line.digits();
        close(line, ']');
    }

    void parse_own_end(PortRow& row, Cursor line) const {
        if (!line.at_digit()) {
            expected("a GUID or a LID", line);
        }
        const Guid guid = at_guid(line) ? port_guid(line) : 0;
        if (guid && line.at_quote()) {
            const std::string padded = take_description(line);
            row.own = {.guid = guid, .description = std::string(Cursor(padded).rest())};
        } else if (heading_line_ && (guid != 0) != (heading_.guid != 0)) {
            row.heading_line = heading_line_;
            row.own = heading_;
            row.own.guid = guid ? guid : heading_.guid;
        } else {
            fail("this port lacks its {} line", guid ? "CA: or Router:" : "Switch:");
        }
        parse_lid_and_port(row.own, line);
        skip_label(line);
        if (!line.rest().empty()) {
            expected("\"==(\"", line);
        }
    }

    Rate parse_rate(Cursor link) {
        const Cursor start = link;
        Rate rate;
        if (!take_undefined(link)) {
            rate.width = parse_width(link.alphanumerics());
        }
        rate.speed = take_speed(link);
        if (!rate.width || !rate.speed) {
            diagnostics_.warn(line_, "{} has an unknown {}", quote(start.rest()),
                              rate.width ? "speed" : "width");
        }
        return rate;
    }

    // Parses a note such as "(Could be 4X Could be 10.0 Gbps)". A release that does not know the
    // link's width or speed may suggest a lower one, which is ignored.
    void parse_could_be(PortRow& row, Cursor note) {
        if (note.at_end_or_comment()) {
            return;
        }
        close(note, '(');
        if (note.rest().find(')') == npos) {
            fail("the note after the peer lacks its ')'");
        }
        while (note.take("Could") && note.take("be")) {
            note.take(':');
            const Cursor start = note;
            if (const auto width = parse_width(note.alphanumerics())) {
                row.could_be.width = width > row.rate.width ? width : std::nullopt;
            } else if (note = start; const auto speed = take_speed(note)) {
                row.could_be.speed = speed > row.rate.speed ? speed : std::nullopt;
            } else if (note = start; !take_undefined(note)) {
                diagnostics_.warn(line_, "ignored an unknown width or speed: {}",
                                  quote(start.rest()));
            }
        }
    }

    void parse_peer(PortRow& row, Cursor line) {
        RowEnd peer{.guid = at_guid(line) ? port_guid(line) : 0};
        parse_lid_and_port(peer, line);
        skip_label(line);
        peer.description = take_description(line);
        row.peer = std::move(peer);
        parse_could_be(row, line);
    }

    void parse_row(Cursor line) {
        begin_record();
        const std::string_view text = line.rest();
        const size_t start = find_link(text);
        PortRow row{.line = line_};
        parse_own_end(row, Cursor(text.substr(0, start)));
        const size_t arrow = text.find("==>", start);
        if (arrow == npos) {
            fail("the row lacks \"==>\" and a peer{}", encoding_hint(text));
        }
        const Cursor link(text.substr(start + 3, arrow - start - 3));
        const Cursor peer(text.substr(arrow + 3));
        if (find_link(peer.rest()) != npos) {
            fail("two rows are on one line");
        }
        if (peer.at('[') || peer.at_quote()) {
            if (link.rest().find("Down") == npos) {
                diagnostics_.warn(line_, "port {} is up but shows no peer, so it gets no cable",
                                  row.own.port);
            }
        } else {
            row.rate = parse_rate(link);
            parse_peer(row, peer);
        }
        add_row(std::move(row));
    }

    size_t heading_line_ = 0;
    RowEnd heading_;
};

}  // namespace

bool is_iblinkinfo_row(std::string_view line) {
    return !Cursor(line).at('#') && find_link(line) != npos;
}

ParsedFile parse_iblinkinfo(std::string_view text, Diagnostics& diagnostics) {
    return Parser(diagnostics).parse(text);
}

}  // namespace softib
