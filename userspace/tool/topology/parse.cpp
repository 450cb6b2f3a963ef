// SPDX-License-Identifier: GPL-2.0
// Parses the lines of a topology file, in the syntax of ibnetdiscover or of ibsim.
#include <array>
#include <bit>
#include <utility>

#include "topology/line_parser.hpp"
#include "util/text.hpp"
#include "util/text_file.hpp"

namespace softib {
namespace {

constexpr size_t npos = std::string_view::npos;

bool is_any_of(std::string_view word, std::initializer_list<std::string_view> choices) {
    return std::ranges::any_of(choices,
                               [&](auto choice) { return equal_ignoring_case(word, choice); });
}

std::optional<NodeType> node_type(std::string_view word) {
    if (is_any_of(word, {"switch"})) {
        return NodeType::Switch;
    }
    if (is_any_of(word, {"ca", "hca"})) {
        return NodeType::Hca;
    }
    return is_any_of(word, {"rt", "router"}) ? std::optional(NodeType::Router) : std::nullopt;
}

// The node type for the keys switchguid, caguid, rtguid and ibsim's hcaguids.
std::optional<NodeType> guid_setting_type(std::string_view key) {
    for (const std::string_view suffix : {"guid", "guids"}) {
        const size_t stem = key.size() - suffix.size();
        if (key.size() > suffix.size() && equal_ignoring_case(key.substr(stem), suffix)) {
            return node_type(key.substr(0, stem));
        }
    }
    return std::nullopt;
}

// The GUID in a name of ibnetdiscover's form, such as "S-0002c90200400000", or 0 for any other
// name.
Guid guid_in_name(std::string_view name) {
    if (name.size() != 18 || name[1] != '-' || !is_any_of(name.substr(0, 1), {"S", "H", "R"})) {
        return 0;
    }
    return parse_number(name.substr(2), 16).value_or(0);
}

bool starts_port_line(Cursor line) {
    // A captured terminal session may hold a shell's job notice, such as "[1]+ Done".
    return line.take('[') && !line.digits().empty() && line.take(']') && !line.at('+') &&
           !line.at('-');
}

// Whether the line looks like a damaged node or port record. Skipping one would silently drop part
// of the fabric, so it is an error.
bool resembles_record(Cursor line) {
    const size_t peer_port = line.rest().find("\"[");
    if (peer_port != npos && Cursor(line.rest().substr(peer_port + 2)).at_digit()) {
        return true;
    }
    return !line.letters().empty() && !line.digits().empty() && line.at_quote();
}

// The TEXT of a line "#softib TEXT". It is empty for any other line.
std::string_view directive_text(Cursor line) {
    constexpr std::string_view keyword = "#softib";
    const size_t length = line.rest().size();
    const bool found = line.take(keyword) && line.rest().size() < length - keyword.size();
    return found ? line.rest() : "";
}

// Whether the text is surely a node, a port, a setting or a directive, and not the rest of a
// comment.
bool starts_statement(std::string_view text) {
    Cursor line(text);
    if (starts_port_line(line) || is_node_line(text) || !directive_text(line).empty()) {
        return true;
    }
    const std::string_view word = line.letters();
    return line.at('=') &&
           (guid_setting_type(word) || is_any_of(word, {"sysimgguid", "vendid", "devid"}));
}

bool is_heading(std::string_view line) {
    constexpr std::array starts{"Chassis ", "Non-Chassis Nodes", "Hostname:"};
    return std::ranges::any_of(starts, [&](const char* start) { return line.starts_with(start); });
}

// Finds the quote that closes a description. ibnetdiscover does not escape quotes, so this is the
// last one that is followed by one of `continuations`, or else the last one of all.
size_t closing_quote(std::string_view comment,
                     std::initializer_list<std::string_view> continuations) {
    constexpr size_t max_continuation_bytes = 32;
    for (size_t at = comment.rfind('"'); at != npos && at > 0; at = comment.rfind('"', at - 1)) {
        const std::string rest = replace_lookalikes(
            Cursor(comment.substr(at + 1)).rest().substr(0, max_continuation_bytes));
        if (std::ranges::any_of(
                continuations, [&](auto continuation) { return rest.starts_with(continuation); })) {
            return at;
        }
    }
    return comment.rfind('"');
}

bool says_enhanced_port0(std::string_view comment) {
    return replace_lookalikes(comment).find("enhanced port 0") != npos;
}

// Takes "lid N" or "lid N lmc M" if the comment continues with that.
std::optional<StatedLid> take_lid(Cursor& comment) {
    const auto take = [&](std::string_view key) -> std::optional<uint64_t> {
        Cursor rest = comment;
        if (!equal_ignoring_case(rest.letters(), key) || !rest.at_digit()) {
            return std::nullopt;
        }
        const auto value = parse_number(rest.alphanumerics());
        comment = rest;
        return value.value_or(UINT64_MAX);
    };
    const auto base = take("lid");
    return base ? std::optional(StatedLid{*base, take("lmc").value_or(0)}) : std::nullopt;
}

// The first LID in a comment. A further '#' starts a remark that somebody has added.
StatedLid find_lid(Cursor comment) {
    for (; !comment.at_end_or_comment(); comment.word()) {
        if (const auto lid = take_lid(comment)) {
            return *lid;
        }
    }
    return {};
}

// ibsim's masks of enabled widths and speeds, encoded as in PortInfo. A link runs at the highest of
// each.
struct Masks {
    uint64_t width = 0;
    uint64_t speed = 0;
    uint64_t extended_speed = 0;

    Rate best() const {
        constexpr std::array<std::pair<unsigned, Width>, 5> rising_widths{
            {{1, Width::X1}, {16, Width::X2}, {2, Width::X4}, {4, Width::X8}, {8, Width::X12}}};
        constexpr std::array speeds{Speed::Sdr, Speed::Ddr, Speed::Qdr};
        constexpr std::array extended_speeds{Speed::Fdr, Speed::Edr, Speed::Hdr, Speed::Ndr};
        Rate rate;
        for (const auto& [bit, value] : rising_widths) {
            if (width & bit) {
                rate.width = value;
            }
        }
        if (extended_speed) {
            rate.speed = extended_speeds.at(std::bit_width(extended_speed) - 1);
        } else if (speed) {
            rate.speed = speeds.at(std::bit_width(speed) - 1);
        }
        return rate;
    }
};

// The GUID that earlier settings, such as caguid=, assign to the next node of one type.
struct GuidSeries {
    Guid base = 0;
    Guid next = 0;
    Guid port0 = 0;
    size_t line = 0;  // the line of the setting, or 0 once a node has used it
};

class Parser : LineParser {
public:
    using LineParser::LineParser;

    ParsedFile parse(std::string_view text) {
        read_lines(text, starts_statement, [this](Cursor line) { parse_line(line); });
        for (const GuidSeries& series : series_) {
            if (series.line) {
                diagnostics_.warn(series.line, "no node follows this GUID; is the file cut short?");
            }
        }
        return std::move(parsed_);
    }

private:
    void parse_directive(std::string_view text) {
        if (Cursor words(text); words.letters() == "format" && words.at_digit()) {
            if (fmt::format("format {}", words.rest()) != format_directive) {
                fail("this file has {}, and this release of softib reads up to {}", quote(text),
                     format_directive);
            }
            has_directives_ = true;
        } else if (has_directives_ && parsed_.nodes.empty()) {
            fail("a #softib line comes before any Switch, Ca, Hca or Rt line");
        } else if (has_directives_) {
            parsed_.nodes.back().node.directives.push_back({line_, std::string(text)});
        }
    }

    void parse_line(Cursor line) {
        if (const std::string_view text = directive_text(line); !text.empty()) {
            parse_directive(text);
        }
        if (line.at_end_or_comment()) {
            return;
        }
        if (is_ports_report_row(line.rest())) {
            fail("this is the output of ibnetdiscover -p, in a file of another format");
        }
        Cursor after_word = line;
        const std::string_view word = after_word.letters();
        if (const auto type = node_type(word);
            type && (after_word.at_digit() || after_word.at_quote())) {
            parse_node(*type, after_word);
        } else if (starts_port_line(line) && !parsed_.nodes.empty()) {
            parse_port(line);
        } else if ((word == "include" && after_word.at_quote()) ||
                   (word == "module" && after_word.at('=')) || line.rest().starts_with("@[")) {
            fail(
                "ibsim's include, module and @ aliases are not supported; save the fabric with "
                "ibnetdiscover instead");
        } else if (!parse_setting(word, after_word)) {
            skip(line);
        }
    }

    void skip(const Cursor& line) {
        refuse_unreadable(line, starts_statement);
        if (resembles_record(line)) {
            if (starts_port_line(line)) {
                fail("a port comes before any Switch, Ca, Hca or Rt line");
            }
            fail("{} is neither a node (Switch, Ca, Hca, Rt) nor a port", quote(line.rest()));
        }
        if (line.rest().starts_with("do ")) {
            diagnostics_.warn(line_, "ignored an ibsim command: {}", quote(line.rest()));
        } else if (!is_heading(line.rest())) {
            note_stray_text(line);
        }
    }

    Guid optional_port_guid(Cursor& line) const {
        if (!line.take('(')) {
            return 0;
        }
        const Guid value = guid(line, 16);
        close(line, ')');
        return value;
    }

    std::string_view node_name(Cursor& line) const {
        const Cursor start = line;
        const auto name = line.quoted();
        if (!name || name->empty() || name->find('"') != npos) {
            expected("a node's name in double quotes", start);
        }
        return *name;
    }

    bool parse_mask(std::string_view key, Cursor& line, Masks& masks) {
        if (is_any_of(key, {"w", "width"})) {
            masks.width = number(line, "a mask of widths", 31);
            if (masks.width == 4) {
                diagnostics_.warn(line_, "{0}=4 is a mask that means 8x; 4x is {0}=2", key);
            }
        } else if (is_any_of(key, {"s", "speed"})) {
            masks.speed = number(line, "a mask of speeds", 7);
        } else if (is_any_of(key, {"e", "extspeed"})) {
            masks.extended_speed = number(line, "a mask of extended speeds", 15);
        } else {
            return false;
        }
        return true;
    }

    void parse_guid_setting(GuidSeries& series, bool relative, Cursor& line) {
        const Guid value = guid(line, 10);
        series.base = relative ? series.base : value;
        series.next = relative ? series.base + value : value;
        if (!series.next) {
            fail("a node's GUID cannot be 0");
        }
        series.port0 = optional_port_guid(line);
        series.line = line_;
    }

    bool parse_setting(std::string_view key, Cursor line) {
        const auto type = guid_setting_type(key);
        const bool relative = type && line.take('+');
        if (!line.take('=') && !relative) {
            return false;
        }
        if (type) {
            parse_guid_setting(series_.at(static_cast<size_t>(*type)), relative, line);
        } else if (is_any_of(key, {"sysimgguid"})) {
            const Guid value = guid(line, 10);
            next_node_.system_guid = value != 0 ? std::optional(value) : std::nullopt;
        } else if (is_any_of(key, {"vendid"})) {
            next_node_.vendor_id = number(line, "a vendor ID", 0xffffff);
            states_vendor_ = true;
        } else if (is_any_of(key, {"devid"})) {
            next_node_.device_id = number(line, "a device ID", 0xffff);
            states_device_ = true;
        } else if (key.size() == 1 || !parse_mask(key, line, default_masks_)) {
            return false;
        }
        if (!line.at_end_or_comment()) {
            expected("the end of the line", line);
        }
        return true;
    }

    void parse_node_comment(NodeLine& entry, std::string_view comment) {
        Node& node = entry.node;
        std::string_view text = comment;
        if (Cursor(comment).at_typographic_quote()) {
            diagnostics_.warn(line_, "the description keeps its typographic quotes");
        }
        if (comment.starts_with('"')) {
            const size_t last = node.is_switch()
                                    ? closing_quote(comment, {"base port 0", "enhanced port 0"})
                                    : comment.rfind('"');
            if (last == 0) {
                fail("the description lacks its closing quote");
            }
            text = comment.substr(1, last - 1);
            comment.remove_prefix(last + 1);
        } else {
            for (const char* tail : {" enhanced port ", " base port ", " lid ", " lmc "}) {
                text = text.substr(0, text.find(tail));
            }
            text = text.empty() ? node.name : text;
        }
        node.enhanced_port0 = node.is_switch() && says_enhanced_port0(comment);
        node.description = fit_description(text, line_, diagnostics_);
        if (node.is_switch()) {
            entry.lid = find_lid(Cursor(comment));
        }
    }

    void take_guid(NodeLine& entry) {
        Node& node = entry.node;
        GuidSeries& series = series_.at(static_cast<size_t>(node.type));
        node.guid = guid_in_name(node.name);
        if (series.line) {
            if (node.guid && node.guid != series.next) {
                diagnostics_.warn(line_, "{} takes the GUID {:#x} from line {}", quote(node.name),
                                  series.next, series.line);
            }
            node.guid = series.next;
            entry.guid_line = std::exchange(series.line, 0);
            if (node.is_switch()) {
                node.port_guids = {series.port0};
            }
        }
        if (series.next) {
            entry.next_in_series = series.next;
            series.next += node.is_switch() ? 1 : node.ports + 1;
        }
    }

    void parse_node(NodeType type, Cursor line) {
        begin_record();
        NodeLine entry{line_, line_, next_node_, 0, states_vendor_ || states_device_};
        // As in ibsim, only the device ID carries over to later nodes.
        next_node_ = {.device_id = next_node_.device_id};
        const bool states_vendor = std::exchange(states_vendor_, false);
        Node& node = entry.node;
        node.type = type;
        node.ports = number(line, "the number of ports", max_node_ports);
        if (node.ports == 0) {
            fail("a node needs at least one port");
        }
        const bool typographic = line.at_typographic_quote();
        node.name = node_name(line);
        if (!line.at_end_or_comment()) {
            expected("'#' and a description", line);
        }
        line.take('#');
        parse_node_comment(entry, typographic ? with_straight_quotes(line.rest()) : line.rest());
        take_guid(entry);
        // In a record that ibnetdiscover wrote, a missing sysimgguid line means zero.
        if (!node.system_guid && states_vendor && entry.guid_line && guid_in_name(node.name)) {
            node.system_guid = 0;
        }

        total_ports_ += node.ports;
        check_limits(parsed_.nodes.size() + 1, total_ports_, line_, diagnostics_);
        port_lines_.assign(node.ports + 1, 0);
        parsed_.nodes.push_back(std::move(entry));
    }

    // Reads "[3]", and skips the "[ext 12]" that ibnetdiscover's grouping adds for the port's label
    // on a chassis.
    unsigned port_number(Cursor& line) const {
        close(line, '[');
        const unsigned port = number(line, "a port number", max_node_ports);
        close(line, ']');
        if (Cursor label = line; label.take('[') && label.letters() == "ext") {
            label.digits();
            close(label, ']');
            line = label;
        }
        return port;
    }

    // Parses a rate such as "4xQDR". ibnetdiscover writes question marks for an unknown width or
    // speed.
    std::optional<Rate> parse_rate(std::string_view word) {
        const size_t digits = word.find_first_not_of("0123456789");
        size_t split = 2;
        if (digits != 0 && digits != npos && is_any_of(word.substr(digits, 1), {"x"})) {
            split = digits + 1;
        } else if (!word.starts_with("??")) {
            return std::nullopt;
        }
        const std::string_view width = word.substr(0, split);
        const std::string_view speed = word.substr(split);
        const Rate found{parse_width(width), parse_speed(speed)};
        if (!found.width && !found.speed && !word.starts_with("??")) {
            return std::nullopt;
        }
        if ((!found.width && width != "??") ||
            (!found.speed && speed.find_first_not_of('?') != npos)) {
            diagnostics_.warn(line_, "{} has an unknown {}", quote(word),
                              found.width ? "speed" : "width");
        }
        return found;
    }

    void parse_options_and_comment(PortLine& entry, Cursor line) {
        Masks masks = default_masks_;
        while (!line.at_end_or_comment()) {
            const Cursor start = line;
            const std::string_view key = line.letters();
            if (!line.take('=') || !parse_mask(key, line, masks)) {
                expected("w=, s=, e= or a comment", start);
            }
        }
        line.take('#');
        if (!parsed_.nodes.back().node.is_switch()) {
            entry.lid = take_lid(line).value_or(StatedLid{});
        }
        // The peer's description may hold anything, so its LID and the rate are sought after it.
        const size_t last_quote = closing_quote(line.rest(), {"lid "});
        Cursor tail(line.rest().substr(last_quote == npos ? 0 : last_quote + 1));
        entry.peer_lid = find_lid(tail);
        while (!tail.rest().empty()) {
            if (const auto rate = parse_rate(tail.word())) {
                entry.rate = *rate;
                return;
            }
        }
        entry.rate = masks.best();
    }

    void parse_port(Cursor line) {
        begin_record();
        const Node& node = parsed_.nodes.back().node;
        PortLine entry{.line = line_, .end = {parsed_.nodes.size() - 1, port_number(line)}};
        const unsigned port = entry.end.port;
        if (port == 0 || port > node.ports) {
            fail("{} has no port {}: its ports are 1 to {}", quote(node.name), port, node.ports);
        }
        if (const size_t earlier = std::exchange(port_lines_[port], line_)) {
            fail("port {} of {} is used twice, here and on line {}", port, quote(node.name),
                 earlier);
        }
        entry.guid = optional_port_guid(line);
        const bool typographic = line.at_typographic_quote();
        entry.peer_name = node_name(line);
        if (line.at('[')) {
            entry.peer_port = port_number(line);
        }
        entry.peer_guid = optional_port_guid(line);
        parse_options_and_comment(entry,
                                  typographic ? Cursor(with_straight_quotes(line.rest())) : line);
        parsed_.ports.push_back(entry);
    }

    ParsedFile parsed_;
    size_t total_ports_ = 0;
    bool has_directives_ = false;
    Node next_node_;
    bool states_vendor_ = false;
    bool states_device_ = false;
    std::array<GuidSeries, 3> series_;
    Masks default_masks_;
    std::vector<size_t> port_lines_;  // the line of each port of the latest node, or 0
};

}  // namespace

bool is_node_line(std::string_view line) {
    Cursor rest(line);
    return node_type(rest.letters()) && !rest.digits().empty() && rest.at_quote();
}

ParsedFile parse_ibnetdiscover(std::string_view text, Diagnostics& diagnostics) {
    return Parser(diagnostics).parse(text);
}

}  // namespace softib
