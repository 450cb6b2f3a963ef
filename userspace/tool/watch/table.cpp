// SPDX-License-Identifier: GPL-2.0
#include "watch/table.hpp"

#include <algorithm>
#include <cmath>
#include <tuple>

#include "util/text.hpp"

namespace softib {
namespace {

// The parameters of ECMA-48's "select graphic rendition".
enum class Look { Plain = 0, Bold = 1, Faint = 2, Reverse = 7, Red = 31, Yellow = 33 };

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
    Look look = Look::Plain;
    bool is_port = false;
};

bool is_silenced(const Lane& lane) {
    return lane.waiting && !lane.weighted;
}

bool is_starved(const Lane& lane) {
    return lane.waiting && !lane.credited;
}

// A deadlocked port moves nothing, and is the one to look at.
bool is_in_trouble(const LivePort& port, const PortActivity& activity) {
    return activity.drops != 0 || (activity.stalled != 0 && activity.tx_rate == 0) ||
           std::ranges::any_of(port.lanes, is_silenced);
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
uint64_t each_second(uint64_t count, const Activity& activity) {
    return static_cast<uint64_t>(std::ceil(static_cast<double>(count) / activity.seconds()));
}

std::string cell(uint64_t number, unsigned multiple = 1000) {
    return number == 0 ? "-" : brief(number, multiple);
}

void show_lane(Row& row, const LivePort& port, size_t vl) {
    row.lane = std::to_string(vl);
    row.credit = brief(uint64_t{port.lanes[vl].credits} * block_bytes, 1024);
    row.held = cell(uint64_t{port.lanes[vl].held} * block_bytes, 1024);
}

Row lane_row(const LivePort& port, const PortActivity& activity, size_t vl) {
    Row row{.tx = cell(activity.lanes[vl].tx_rate), .rx = cell(activity.lanes[vl].rx_rate)};
    show_lane(row, port, vl);
    if (is_silenced(port.lanes[vl])) {
        row.stalled = "weight";
        row.look = Look::Red;
    } else if (is_starved(port.lanes[vl])) {
        row.stalled = "credit";
        row.look = Look::Yellow;
    }
    return row;
}

Look look_of(const LivePort& port, const PortActivity& activity) {
    if (is_in_trouble(port, activity) || !port.is_up()) {
        return Look::Red;
    }
    if (activity.stalled != 0 || activity.retries != 0 || port.state != PortState::Active) {
        return Look::Yellow;
    }
    return activity.tx_rate == 0 && activity.rx_rate == 0 ? Look::Faint : Look::Plain;
}

Row port_row(const Activity& all, End end) {
    const Snapshot& now = all.now();
    const LivePort& port = now.at(end);
    const PortActivity& activity = all.at(end);
    Row row{.name = escape_controls(now.name(end)),
            .state = std::string(name_of(port.state)),
            .tx = cell(activity.tx_rate),
            .rx = cell(activity.rx_rate),
            .stalled = activity.stalled == 0 ? "-" : fmt::format("{}%", activity.stalled),
            .retries = cell(each_second(activity.retries, all)),
            .drops = cell(each_second(activity.drops, all)),
            .peer = escape_controls(now.peer_name(end)),
            .look = look_of(port, activity),
            .is_port = true};
    if (const auto peer = port.peer()) {
        const LiveNode& node = now.nodes[peer->node];
        row.description = node.description == node.name ? "" : escape_controls(node.description);
    } else if (row.peer.empty() && port.cable) {
        row.peer = escape_controls(port.cable->netdev + port.cable->address);
    }
    return row;
}

// A port's only lane shares its row. RoCE has no lanes to speak of.
void add_rows(std::vector<Row>& rows, const Activity& all, End end) {
    const LivePort& port = all.now().at(end);
    rows.push_back(port_row(all, end));
    if (all.now().nodes[end.node].roce || !port.is_up() || port.lanes.empty()) {
        return;
    }
    const std::vector<size_t> used = lanes_in_use(port, all.at(end));
    if (const size_t vl = used.empty() ? 0 : used[0];
        used.size() <= 1 && !is_silenced(port.lanes[vl])) {
        show_lane(rows.back(), port, vl);
        return;
    }
    for (const size_t vl : used) {
        rows.push_back(lane_row(port, all.at(end), vl));
    }
}

// The heading, and then no more than `most` rows.
std::vector<Row> rows_of(const Activity& activity, const std::vector<End>& ports, size_t most) {
    std::vector<Row> rows{{"PORT", "STATE", "VL", "TX", "RX", "CREDIT", "HELD", "STALL", "RETRY",
                           "DROP", "PEER", "", Look::Reverse}};
    for (size_t i = 0; i < ports.size() && rows.size() <= most; i++) {
        add_rows(rows, activity, ports[i]);
    }
    rows.resize(std::min(rows.size() - 1, most) + 1);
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

std::string totals(const Activity& activity, const std::vector<End>& ports) {
    size_t active = 0;
    size_t stalled = 0;
    uint64_t retries = 0;
    uint64_t drops = 0;
    for (const End end : ports) {
        active += activity.now().at(end).state == PortState::Active ? 1 : 0;
        stalled += activity.at(end).stalled != 0 ? 1 : 0;
        retries += activity.at(end).retries;
        drops += activity.at(end).drops;
    }
    return fmt::format("Ports: {} of {} active, {} stalled   Retries: {}/s   Drops: {}/s", active,
                       ports.size(), stalled, brief(each_second(retries, activity)),
                       brief(each_second(drops, activity)));
}

// No character is wider than it has bytes, so nothing wraps.
std::string paint(std::string_view text, Look look, size_t columns) {
    std::string line(truncate(text, columns));
    if (look == Look::Reverse) {
        line.resize(columns, ' ');
    }
    return fmt::format("\033[{}m{}\033[0m", static_cast<int>(look), line);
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
        if (is_silenced(lane) || is_starved(lane)) {
            json.set("lacks", is_silenced(lane) ? "weight" : "credit");
        }
        lanes.append(std::move(json));
    }
    return lanes;
}

Json port_json(const Activity& all, End end) {
    const Snapshot& now = all.now();
    const LivePort& port = now.at(end);
    const PortActivity& activity = all.at(end);
    Json json;
    json.set("node", now.nodes[end.node].name);
    json.set("port", end.port);
    json.set("state", name_of(port.state));
    if (const std::string peer = now.peer_name(end); !peer.empty()) {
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
    if (!now.nodes[end.node].roce) {
        json.set("lanes", lanes_json(port, activity));
    }
    return json;
}

}  // namespace

std::vector<End> rank_ports(const Activity& activity, const std::optional<std::string>& node) {
    const Snapshot& now = activity.now();
    std::vector<End> ports = now.ends();
    std::erase_if(ports, [&](End end) {
        return now.is_spare(end) || (node && now.nodes[end.node].name != *node);
    });
    const auto interest = [&](End end) {
        const PortActivity& port = activity.at(end);
        return std::tuple(is_in_trouble(now.at(end), port), port.tx_rate + port.rx_rate,
                          now.at(end).state != PortState::Active);
    };
    std::ranges::stable_sort(ports, [&](End a, End b) { return interest(a) > interest(b); });
    return ports;
}

std::string table_text(const Activity& activity, const std::vector<End>& ports) {
    std::string text = totals(activity, ports) + "\n";
    for (const std::string& line : align(rows_of(activity, ports, SIZE_MAX))) {
        text.append(line).append("\n");
    }
    return text;
}

std::vector<std::string> table_lines(const Activity& activity, const std::vector<End>& ports,
                                     Window window) {
    constexpr size_t frame = 3;  // the totals, the heading and the foot
    const std::vector<Row> rows = rows_of(activity, ports, std::max(window.rows, frame) - frame);
    const std::vector<std::string> aligned = align(rows);

    std::vector<std::string> lines{paint(totals(activity, ports), Look::Bold, window.columns)};
    size_t hidden = ports.size();
    for (size_t i = 0; i < rows.size(); i++) {
        lines.push_back(paint(aligned[i], rows[i].look, window.columns));
        hidden -= rows[i].is_port ? 1 : 0;
    }
    lines.resize(std::max(window.rows, frame) - 1);
    const std::string more = hidden == 0 ? "" : fmt::format("{} more   ", hidden);
    lines.push_back(paint(more + "TX, RX: bit/s   CREDIT, HELD: bytes   RETRY, DROP: 1/s   q quits",
                          Look::Faint, window.columns));
    lines.resize(window.rows);
    return lines;
}

Json table_json(const Activity& activity, const std::vector<End>& ports) {
    Json list = Json::array();
    for (const End end : ports) {
        list.append(port_json(activity, end));
    }
    Json json;
    json.set("interval_us", static_cast<uint64_t>(activity.seconds() * 1e6));
    json.set("ports", std::move(list));
    return json;
}

}  // namespace softib
