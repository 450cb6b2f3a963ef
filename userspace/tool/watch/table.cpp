// SPDX-License-Identifier: GPL-2.0
// Sorts the ports for `softib top`, and formats them as plain text, for a terminal, and as JSON.
#include "watch/table.hpp"

#include <algorithm>
#include <cmath>
#include <tuple>

#include "cli/json_writer.hpp"
#include "util/text.hpp"

namespace softib {
namespace {

// The parameters of ECMA-48's "select graphic rendition".
enum class TextStyle { Plain = 0, Bold = 1, Faint = 2, Reverse = 7, Red = 31, Yellow = 33 };

struct Row {
    std::string name = {};
    std::string state = {};
    std::string lane = {};
    std::string tx = {};
    std::string rx = {};
    std::string credit = {};
    std::string held = {};
    std::string stalled = {};
    std::string retries = {};
    std::string drops = {};
    std::string peer = {};
    std::string description = {};
    TextStyle style = TextStyle::Plain;
    bool is_port = false;
};

bool lacks_weight(const Lane& lane) {
    return lane.waiting && !lane.weighted;
}

bool lacks_credit(const Lane& lane) {
    return lane.waiting && !lane.credited;
}

bool has_unweighted_packets(const Lanes& lanes) {
    for (size_t vl = 0; vl < lanes.size(); vl++) {
        if (lacks_weight(lanes[vl])) {
            return true;
        }
    }
    return false;
}

// A deadlocked port sends nothing, so sorting by rate alone would put it last.
bool has_problem(const LivePort& port, const PortActivity& activity) {
    return activity.drops != 0 || (activity.stalled != 0 && activity.tx_rate == 0) ||
           has_unweighted_packets(port.lanes);
}

std::vector<size_t> lanes_in_use(const LivePort& port, const PortActivity& activity) {
    std::vector<size_t> used;
    for (size_t vl = 0; vl < port.lanes.size(); vl++) {
        const auto [tx_rate, rx_rate] = activity.lane(vl);
        if (tx_rate != 0 || rx_rate != 0 || port.lanes[vl].waiting || port.lanes[vl].held != 0) {
            used.push_back(vl);
        }
    }
    return used;
}

// Rounded up, so that a single drop always shows.
uint64_t per_second(uint64_t count, const Activity& activity) {
    return static_cast<uint64_t>(std::ceil(static_cast<double>(count) / activity.seconds()));
}

std::string cell(uint64_t number, unsigned multiple = 1000) {
    return number == 0 ? "-" : abbreviate(number, multiple);
}

void show_lane(Row& row, const LivePort& port, size_t vl) {
    row.lane = std::to_string(vl);
    row.credit = abbreviate(uint64_t{port.lanes[vl].credits} * block_bytes, 1024);
    row.held = cell(uint64_t{port.lanes[vl].held} * block_bytes, 1024);
}

Row lane_row(const LivePort& port, const PortActivity& activity, size_t vl) {
    Row row{.tx = cell(activity.lane(vl).tx_rate), .rx = cell(activity.lane(vl).rx_rate)};
    show_lane(row, port, vl);
    if (lacks_weight(port.lanes[vl])) {
        row.stalled = "weight";
        row.style = TextStyle::Red;
    } else if (lacks_credit(port.lanes[vl])) {
        row.stalled = "credit";
        row.style = TextStyle::Yellow;
    }
    return row;
}

TextStyle style_of(const LivePort& port, const PortActivity& activity) {
    if (has_problem(port, activity) || !port.is_up()) {
        return TextStyle::Red;
    }
    if (activity.stalled != 0 || activity.retries != 0 || port.state != PortState::Active) {
        return TextStyle::Yellow;
    }
    return activity.tx_rate == 0 && activity.rx_rate == 0 ? TextStyle::Faint : TextStyle::Plain;
}

// A row with only the columns whose width varies.
Row named_row(const Snapshot& now, PortId port_id) {
    const LivePort& port = now.at(port_id);
    Row row{.name = escape_controls(now.name(port_id)),
            .peer = escape_controls(now.peer_name(port_id)),
            .is_port = true};
    if (const auto peer = port.peer()) {
        const LiveNode& node = now.nodes[peer->node];
        row.description = node.description == node.name ? "" : escape_controls(node.description);
    } else if (row.peer.empty() && port.cable) {
        row.peer = escape_controls(port.cable->carrier());
    }
    return row;
}

Row port_row(const Activity& all, PortId port_id) {
    const LivePort& port = all.now().at(port_id);
    const PortActivity& activity = all.at(port_id);
    Row row = named_row(all.now(), port_id);
    row.state = name_of(port.state);
    row.tx = cell(activity.tx_rate);
    row.rx = cell(activity.rx_rate);
    row.stalled = activity.stalled == 0 ? "-" : fmt::format("{}%", activity.stalled);
    row.retries = cell(per_second(activity.retries, all));
    row.drops = cell(per_second(activity.drops, all));
    row.style = style_of(port, activity);
    return row;
}

// Adds the port's row, and a row for each VL in use if there are several. A RoCE port shows no VLs.
void add_rows(std::vector<Row>& rows, const Activity& all, PortId port_id) {
    const LivePort& port = all.now().at(port_id);
    rows.push_back(port_row(all, port_id));
    if (all.now().nodes[port_id.node].roce || !port.is_up() || port.lanes.empty()) {
        return;
    }
    const std::vector<size_t> used = lanes_in_use(port, all.at(port_id));
    if (const size_t vl = used.empty() ? 0 : used[0];
        used.size() <= 1 && !lacks_weight(port.lanes[vl])) {
        show_lane(rows.back(), port, vl);
        return;
    }
    for (const size_t vl : used) {
        rows.push_back(lane_row(port, all.at(port_id), vl));
    }
}

Row heading() {
    return {"PORT",  "STATE", "VL",   "TX",   "RX", "CREDIT",          "HELD",
            "STALL", "RETRY", "DROP", "PEER", "",   TextStyle::Reverse};
}

// The heading, and then no more than `max` rows.
std::vector<Row> rows_of(const Activity& activity, const std::vector<PortId>& ports, size_t max) {
    std::vector<Row> rows{heading()};
    for (size_t i = 0; i < ports.size() && rows.size() <= max; i++) {
        add_rows(rows, activity, ports[i]);
    }
    rows.resize(std::min(rows.size() - 1, max) + 1);
    return rows;
}

// Aligns rows, each of which it must have been widened for.
class Columns {
public:
    void widen_for(const Row& row) {
        name_width_ = std::max(name_width_, row.name.size());
        peer_width_ = std::max(peer_width_, row.description.empty() ? 0 : row.peer.size());
    }

    std::string align(const Row& row) const {
        std::string line = fmt::format(
            "{:{}} {:6} {:>2} {:>6} {:>6} {:>6} {:>5} {:>6} {:>5} {:>5}  {:{}} {}", row.name,
            name_width_, row.state, row.lane, row.tx, row.rx, row.credit, row.held, row.stalled,
            row.retries, row.drops, row.peer, peer_width_, row.description);
        line.erase(line.find_last_not_of(' ') + 1);
        return line;
    }

private:
    size_t name_width_ = 8;
    size_t peer_width_ = 1;
};

std::string totals(const Activity& activity, const std::vector<PortId>& ports) {
    size_t active = 0;
    size_t stalled = 0;
    uint64_t retries = 0;
    uint64_t drops = 0;
    for (const PortId port_id : ports) {
        active += activity.now().at(port_id).state == PortState::Active ? 1 : 0;
        stalled += activity.at(port_id).stalled != 0 ? 1 : 0;
        retries += activity.at(port_id).retries;
        drops += activity.at(port_id).drops;
    }
    return fmt::format("Ports: {} of {} active, {} stalled   Retries: {}/s   Drops: {}/s", active,
                       ports.size(), stalled, abbreviate(per_second(retries, activity)),
                       abbreviate(per_second(drops, activity)));
}

// Truncates by bytes. No character takes more columns than it has bytes, so the line never wraps.
std::string styled(std::string_view text, TextStyle style, size_t columns) {
    std::string line(truncate(text, columns));
    if (style == TextStyle::Reverse) {
        line.resize(columns, ' ');
    }
    return fmt::format("\033[{}m{}\033[0m", static_cast<int>(style), line);
}

void write_lane(JsonWriter& json, const LivePort& port, const PortActivity& activity, size_t vl) {
    const Lane& lane = port.lanes[vl];
    json.set("vl", vl);
    json.set("tx_rate", activity.lane(vl).tx_rate);
    json.set("rx_rate", activity.lane(vl).rx_rate);
    json.set("credit_bytes", uint64_t{lane.credits} * block_bytes);
    json.set("held_bytes", uint64_t{lane.held} * block_bytes);
    if (lacks_weight(lane) || lacks_credit(lane)) {
        json.set("lacks", lacks_weight(lane) ? "weight" : "credit");
    }
}

void write_port(JsonWriter& json, const Activity& all, PortId port_id) {
    const Snapshot& now = all.now();
    const LivePort& port = now.at(port_id);
    const PortActivity& activity = all.at(port_id);
    json.set("node", now.nodes[port_id.node].name);
    json.set("port", port_id.port);
    json.set("state", name_of(port.state));
    if (const std::string peer = now.peer_name(port_id); !peer.empty()) {
        json.set("peer", peer);
    }
    if (const auto peer = port.peer()) {
        json.set("peer_description", now.nodes[peer->node].description);
    }
    json.set("tx_rate", activity.tx_rate);
    json.set("rx_rate", activity.rx_rate);
    json.set("stalled_percent", activity.stalled);
    json.set("retries", activity.retries);
    json.set("drops", activity.drops);
    if (!now.nodes[port_id.node].roce) {
        json.array("lanes", [&] {
            for (const size_t vl : lanes_in_use(port, activity)) {
                json.object([&] { write_lane(json, port, activity, vl); });
            }
        });
    }
}

}  // namespace

std::vector<PortId> rank_ports(const Activity& activity, const std::optional<std::string>& node) {
    const Snapshot& now = activity.now();
    std::vector<PortId> ports = now.port_ids();
    std::erase_if(ports, [&](PortId port_id) {
        return now.is_unused(port_id) || (node && now.nodes[port_id.node].name != *node);
    });
    using Interest = std::tuple<bool, uint64_t, bool>;
    std::vector<std::pair<Interest, PortId>> ranked;
    ranked.reserve(ports.size());
    for (const PortId port_id : ports) {
        const PortActivity& port = activity.at(port_id);
        ranked.emplace_back(
            Interest(has_problem(now.at(port_id), port), port.tx_rate + port.rx_rate,
                     now.at(port_id).state != PortState::Active),
            port_id);
    }
    const auto precedes = [](const auto& a, const auto& b) {
        return a.first != b.first ? a.first > b.first : a.second < b.second;
    };
    std::ranges::sort(ranked, precedes);
    std::ranges::transform(ranked, ports.begin(), [](const auto& entry) { return entry.second; });
    return ports;
}

// The rows of one port are made at a time, because those of a large fabric take much memory.
std::string table_text(const Activity& activity, const std::vector<PortId>& ports) {
    constexpr size_t expected_line_bytes = 100;
    Columns columns;
    for (const PortId port_id : ports) {
        columns.widen_for(named_row(activity.now(), port_id));
    }
    std::string text = totals(activity, ports) + "\n" + columns.align(heading()) + "\n";
    text.reserve(ports.size() * expected_line_bytes);
    std::vector<Row> rows;
    for (const PortId port_id : ports) {
        rows.clear();
        add_rows(rows, activity, port_id);
        for (const Row& row : rows) {
            text.append(columns.align(row)).append("\n");
        }
    }
    return text;
}

std::vector<std::string> table_lines(const Activity& activity, const std::vector<PortId>& ports,
                                     ScreenSize screen_size) {
    constexpr size_t frame = 3;  // lines for the totals, the heading and the footer
    const std::vector<Row> rows =
        rows_of(activity, ports, std::max(screen_size.rows, frame) - frame);
    Columns columns;
    for (const Row& row : rows) {
        columns.widen_for(row);
    }

    std::vector<std::string> lines{
        styled(totals(activity, ports), TextStyle::Bold, screen_size.columns)};
    size_t hidden = ports.size();
    for (const Row& row : rows) {
        lines.push_back(styled(columns.align(row), row.style, screen_size.columns));
        hidden -= row.is_port ? 1 : 0;
    }
    lines.resize(std::max(screen_size.rows, frame) - 1);
    const std::string more = hidden == 0 ? "" : fmt::format("{} more   ", hidden);
    lines.push_back(
        styled(more + "TX, RX: bit/s   CREDIT, HELD: bytes   RETRY, DROP: 1/s   q quits",
               TextStyle::Faint, screen_size.columns));
    lines.resize(screen_size.rows);
    return lines;
}

std::string table_json(const Activity& activity, const std::vector<PortId>& ports) {
    constexpr size_t expected_port_bytes = 192;
    JsonWriter json(ports.size() * expected_port_bytes);
    json.object([&] {
        json.set("interval_us", static_cast<uint64_t>(activity.seconds() * 1e6));
        json.array("ports", [&] {
            for (const PortId port_id : ports) {
                json.object([&] { write_port(json, activity, port_id); });
            }
        });
    });
    return json.finish();
}

}  // namespace softib
