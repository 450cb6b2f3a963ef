// SPDX-License-Identifier: GPL-2.0
// Sorts the ports for `softib top`, and formats them as plain text, for a terminal, and as JSON.
#include "watch/table.hpp"

#include <algorithm>
#include <cmath>
#include <tuple>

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

// A deadlocked port sends nothing, so sorting by rate alone would put it last.
bool has_problem(const LivePort& port, const PortActivity& activity) {
    return activity.drops != 0 || (activity.stalled != 0 && activity.tx_rate == 0) ||
           std::ranges::any_of(port.lanes, lacks_weight);
}

std::vector<size_t> lanes_in_use(const LivePort& port, const PortActivity& activity) {
    std::vector<size_t> used;
    for (size_t vl = 0; vl < port.lanes.size(); vl++) {
        const auto [tx_rate, rx_rate] = activity.lanes[vl];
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
    Row row{.tx = cell(activity.lanes[vl].tx_rate), .rx = cell(activity.lanes[vl].rx_rate)};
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

Row port_row(const Activity& all, PortId port_id) {
    const Snapshot& now = all.now();
    const LivePort& port = now.at(port_id);
    const PortActivity& activity = all.at(port_id);
    Row row{.name = escape_controls(now.name(port_id)),
            .state = std::string(name_of(port.state)),
            .tx = cell(activity.tx_rate),
            .rx = cell(activity.rx_rate),
            .stalled = activity.stalled == 0 ? "-" : fmt::format("{}%", activity.stalled),
            .retries = cell(per_second(activity.retries, all)),
            .drops = cell(per_second(activity.drops, all)),
            .peer = escape_controls(now.peer_name(port_id)),
            .style = style_of(port, activity),
            .is_port = true};
    if (const auto peer = port.peer()) {
        const LiveNode& node = now.nodes[peer->node];
        row.description = node.description == node.name ? "" : escape_controls(node.description);
    } else if (row.peer.empty() && port.cable) {
        row.peer = escape_controls(port.cable->carrier());
    }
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

// The heading, and then no more than `most` rows.
std::vector<Row> rows_of(const Activity& activity, const std::vector<PortId>& ports, size_t max) {
    std::vector<Row> rows{{"PORT", "STATE", "VL", "TX", "RX", "CREDIT", "HELD", "STALL", "RETRY",
                           "DROP", "PEER", "", TextStyle::Reverse}};
    for (size_t i = 0; i < ports.size() && rows.size() <= max; i++) {
        add_rows(rows, activity, ports[i]);
    }
    rows.resize(std::min(rows.size() - 1, max) + 1);
    return rows;
}

std::vector<std::string> align(const std::vector<Row>& rows) {
    size_t name_width = 8;
    size_t peer_width = 0;
    for (const Row& row : rows) {
        name_width = std::max(name_width, row.name.size());
        peer_width = std::max(peer_width, row.description.empty() ? 0 : row.peer.size());
    }
    std::vector<std::string> lines;
    for (const Row& row : rows) {
        std::string line = fmt::format(
            "{:{}} {:6} {:>2} {:>6} {:>6} {:>6} {:>5} {:>6} {:>5} {:>5}  {:{}} {}", row.name,
            name_width, row.state, row.lane, row.tx, row.rx, row.credit, row.held, row.stalled,
            row.retries, row.drops, row.peer, std::max<size_t>(peer_width, 1), row.description);
        lines.push_back(line.erase(line.find_last_not_of(' ') + 1));
    }
    return lines;
}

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

Json lanes_json(const LivePort& port, const PortActivity& activity) {
    Json lanes = Json::array();
    for (const size_t vl : lanes_in_use(port, activity)) {
        const Lane& lane = port.lanes[vl];
        Json json;
        json.set("vl", vl);
        json.set("tx_rate", activity.lanes[vl].tx_rate);
        json.set("rx_rate", activity.lanes[vl].rx_rate);
        json.set("credit_bytes", uint64_t{lane.credits} * block_bytes);
        json.set("held_bytes", uint64_t{lane.held} * block_bytes);
        if (lacks_weight(lane) || lacks_credit(lane)) {
            json.set("lacks", lacks_weight(lane) ? "weight" : "credit");
        }
        lanes.append(std::move(json));
    }
    return lanes;
}

Json port_json(const Activity& all, PortId port_id) {
    const Snapshot& now = all.now();
    const LivePort& port = now.at(port_id);
    const PortActivity& activity = all.at(port_id);
    Json json;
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
        json.set("lanes", lanes_json(port, activity));
    }
    return json;
}

}  // namespace

std::vector<PortId> rank_ports(const Activity& activity, const std::optional<std::string>& node) {
    const Snapshot& now = activity.now();
    std::vector<PortId> ports = now.port_ids();
    std::erase_if(ports, [&](PortId port_id) {
        return now.is_unused(port_id) || (node && now.nodes[port_id.node].name != *node);
    });
    const auto interest = [&](PortId port_id) {
        const PortActivity& port = activity.at(port_id);
        return std::tuple(has_problem(now.at(port_id), port), port.tx_rate + port.rx_rate,
                          now.at(port_id).state != PortState::Active);
    };
    std::ranges::stable_sort(ports, [&](PortId a, PortId b) { return interest(a) > interest(b); });
    return ports;
}

std::string table_text(const Activity& activity, const std::vector<PortId>& ports) {
    std::string text = totals(activity, ports) + "\n";
    for (const std::string& line : align(rows_of(activity, ports, SIZE_MAX))) {
        text.append(line).append("\n");
    }
    return text;
}

std::vector<std::string> table_lines(const Activity& activity, const std::vector<PortId>& ports,
                                     ScreenSize screen_size) {
    constexpr size_t frame = 3;  // lines for the totals, the heading and the footer
    const std::vector<Row> rows =
        rows_of(activity, ports, std::max(screen_size.rows, frame) - frame);
    const std::vector<std::string> aligned = align(rows);

    std::vector<std::string> lines{
        styled(totals(activity, ports), TextStyle::Bold, screen_size.columns)};
    size_t hidden = ports.size();
    for (size_t i = 0; i < rows.size(); i++) {
        lines.push_back(styled(aligned[i], rows[i].style, screen_size.columns));
        hidden -= rows[i].is_port ? 1 : 0;
    }
    lines.resize(std::max(screen_size.rows, frame) - 1);
    const std::string more = hidden == 0 ? "" : fmt::format("{} more   ", hidden);
    lines.push_back(
        styled(more + "TX, RX: bit/s   CREDIT, HELD: bytes   RETRY, DROP: 1/s   q quits",
               TextStyle::Faint, screen_size.columns));
    lines.resize(screen_size.rows);
    return lines;
}

Json table_json(const Activity& activity, const std::vector<PortId>& ports) {
    Json list = Json::array();
    for (const PortId port_id : ports) {
        list.append(port_json(activity, port_id));
    }
    Json json;
    json.set("interval_us", static_cast<uint64_t>(activity.seconds() * 1e6));
    json.set("ports", std::move(list));
    return json;
}

}  // namespace softib
