// SPDX-License-Identifier: GPL-2.0
// `softib up` and `softib down`: RDMA devices that are ready for rdma_cm, in one command.
#include "up/up.hpp"

#include "cli/listing.hpp"
#include "cli/values.hpp"
#include "cluster/state.hpp"
#include "cmd/objects.hpp"
#include "topology/generate.hpp"
#include "topology/write.hpp"
#include "util/text.hpp"

namespace softib {
namespace {

constexpr unsigned default_hcas = 2;
constexpr unsigned max_hcas = 128;

// A file counts by what it describes, whatever its name.
UpRequest request_for_file(const std::string& file) {
    Plan plan = read_plan({.values = {{"FILE", file}, {"name", up_name}, {"managed", ""}}}, report);
    const size_t digest = std::hash<std::string>()(to_text(plan.topology));
    return {.arguments = fmt::format("topology <file {:016x}>", digest), .plan = std::move(plan)};
}

UpRequest request_for_hcas(unsigned hcas, bool roce) {
    const Grid one_switch{.sizes = {1}, .wraps = false, .hcas_per_switch = hcas};
    return {.arguments = fmt::format("hcas {}{}", hcas, roce ? " roce" : ""),
            .roce = roce,
            .hcas = hcas,
            .plan = {.fabric = up_name,
                     .topology = generate(one_switch, {.prefix = "softib-"}),
                     .managed = true}};
}

UpRequest request_for(const Arguments& arguments) {
    const auto file = arguments.find("topology");
    const auto hcas = arguments.find("hcas");
    const auto subnet = arguments.find("subnet");
    const bool roce = arguments.values.contains("roce");
    if (file && (hcas || roce)) {
        throw UsageError("give either topology or {}", hcas ? "hcas" : "roce");
    }
    UpRequest request =
        file ? request_for_file(*file)
             : request_for_hcas(hcas ? to_number("hcas", *hcas, 1, max_hcas) : default_hcas, roce);
    if (subnet) {
        request.subnet = to_ip_subnet(*subnet);
        request.arguments += " subnet " + request.subnet->text();
    }
    return request;
}

void up(const Arguments& arguments) {
    const auto [subnet, ports] = set_up(request_for(arguments));
    std::string text;
    Json devices = Json::array();
    for (size_t i = 0; const AddressedPort& port : ports) {
        Entry entry{.line = port.device + ":"};
        entry.json.set("name", port.device);
        entry.add("port", port.port);
        entry.add("netdev", port.netdev);
        entry.add("address", subnet.address(i++));
        if (port.gid_index) {
            entry.add("gid_index", *port.gid_index);
        }
        text += escape_controls(entry.line) + "\n";
        devices.append(std::move(entry.json));
    }
    Json json;
    json.set("link_layer", arguments.find("roce") ? "Ethernet" : "InfiniBand");
    json.set("subnet", subnet.text());
    json.set("devices", std::move(devices));
    if (const auto state = ClusterState::find(up_name)) {
        json.set("opensm_log", state->opensm_log());
    }
    fmt::print("{}", arguments.json ? json.dump() + "\n" : text);
}

void down(const Arguments&) {
    tear_down();
}

}  // namespace

Command up_object() {
    return {
        .name = "up",
        .summary = "Make RDMA devices with IP addresses, and wait until they work",
        .keywords = {{"hcas", "N",
                      fmt::format("The number of devices, up to {} (default {})", max_hcas,
                                  default_hcas)},
                     {"topology", "FILE", "Build the fabric of this file instead; - is stdin"},
                     {"roce", "", "Make RoCE devices, which need no opensm and no IPoIB"},
                     {"subnet", "CIDR", "For the addresses (default: a free /24 in 198.18/15)"}},
        .run = up};
}

Command down_object() {
    return {.name = "down", .summary = "Undo what 'up' has done", .run = down};
}

}  // namespace softib
