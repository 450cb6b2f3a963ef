// SPDX-License-Identifier: GPL-2.0
// The table of settings, and the functions that convert each value to a netlink attribute.
#include "cli/settings.hpp"

#include <net/if.h>

#include <algorithm>
#include <limits>

#include "cli/key.hpp"
#include "cli/values.hpp"
#include "util/error.hpp"
#include "util/text.hpp"

namespace softib {
namespace {

static_assert(static_cast<int>(Speed::Sdr) == SOFTIB_SPEED_SDR &&
              static_cast<int>(Speed::Xdr) == SOFTIB_SPEED_XDR);

// The module's netlink policy enforces this range too, but its error does not name the attribute.
constexpr uint16_t min_mtu = 1280;
constexpr uint16_t max_mtu = 9216;

struct KeywordValue {
    const std::string& keyword;
    const std::string& text;
};

struct Setting {
    Keyword keyword;
    void (*put)(Request&, KeywordValue);
};

template <softib_attr attribute, typename Number, Number min,
          Number max = std::numeric_limits<Number>::max()>
void number(Request& request, KeywordValue given) {
    request.put_number<Number>(attribute, to_number(given.keyword, given.text, min, max));
}

void guid(Request& request, KeywordValue given) {
    request.put_number<uint64_t>(SOFTIB_A_GUID, to_guid(given.text));
}

void description(Request& request, KeywordValue given) {
    if (given.text.size() > SOFTIB_DESCRIPTION_LEN) {
        throw UsageError("a description has at most {} bytes, not {}", SOFTIB_DESCRIPTION_LEN,
                         given.text.size());
    }
    request.put_bytes(SOFTIB_A_DESCRIPTION, given.text.data(), given.text.size());
}

void netdev(Request& request, KeywordValue given) {
    if (given.text.empty() || given.text.size() >= IFNAMSIZ) {
        throw UsageError("a netdev's name has 1 to {} bytes, unlike {}", IFNAMSIZ - 1,
                         quote(given.text));
    }
    request.put_string(SOFTIB_A_NETDEV, given.text);
}

void peer_port(Request& request, KeywordValue given) {
    const PortName peer = to_port_name(given.text);
    request.put_string(SOFTIB_A_PEER_NODE, peer.node);
    if (peer.port) {
        request.put_number<uint8_t>(SOFTIB_A_PEER_PORT, *peer.port);
    }
}

void address(Request& request, KeywordValue given) {
    const std::string bytes = to_address(given.text);
    request.put_bytes(SOFTIB_A_ADDRESS, bytes.data(), bytes.size());
}

// A dry run does not open the file, so that `config down` works without it.
void key(Request& request, KeywordValue given) {
    check_key_path(given.text);
    if (!DryRun::is_active()) {
        const Key bytes = read_key_file(given.text);
        request.put_bytes(SOFTIB_A_KEY, bytes.data(), bytes.size());
    }
}

void pinned_peer(Request& request, KeywordValue given) {
    request.put_number<uint64_t>(SOFTIB_A_PINNED_GUID,
                                 given.text == "any" ? 0 : to_guid(given.text));
}

void rate(Request& request, KeywordValue given) {
    request.put_number<uint64_t>(SOFTIB_A_RATE, to_bit_rate(given.text));
}

void width(Request& request, KeywordValue given) {
    put_port_rate(request, {.width = to_width(given.text), .speed = {}});
}

void speed(Request& request, KeywordValue given) {
    put_port_rate(request, {.width = {}, .speed = to_speed(given.text)});
}

void adaptive(Request& request, KeywordValue given) {
    request.put_number<uint8_t>(SOFTIB_A_ADAPTIVE, to_flag(given.keyword, given.text));
}

void put_rate(Request& request, Rate rate, softib_attr width, softib_attr speed) {
    if (rate.width) {
        request.put_number<uint8_t>(width, physical_lanes_of(*rate.width));
    }
    if (rate.speed) {
        request.put_number<uint8_t>(speed, static_cast<uint8_t>(*rate.speed));
    }
}

const std::vector<Setting>& table() {
    static const std::vector<Setting> all{
        {{"ports", "N", "Number of ports"},
         number<SOFTIB_A_PORT_COUNT, uint8_t, 1, SOFTIB_MAX_PORTS>},
        {{"guid", "GUID", "The node GUID"}, guid},
        {{"description", "TEXT", "The node description"}, description},
        {{"to", "PORT", "The other end, in memory"}, peer_port},
        {{"netdev", "DEV", "The Ethernet segment to find peers on"}, netdev},
        {{"udp", "ADDRESS", "The IPv4 or IPv6 address of the other end"}, address},
        {{"port", "N", fmt::format("The other end's UDP port (default {})", SOFTIB_UDP_PORT)},
         number<SOFTIB_A_UDP_PORT, uint16_t, 1>},
        {{"local-port", "N", fmt::format("This end's UDP port (default {})", SOFTIB_UDP_PORT)},
         number<SOFTIB_A_LOCAL_UDP_PORT, uint16_t, 1>},
        {{"mtu", "N", fmt::format("A limit on the UDP payload (default {})", max_mtu)},
         number<SOFTIB_A_MTU, uint16_t, min_mtu, max_mtu>},
        {{"fabric", "NUMBER", "Pair only with ports that have this number"},
         number<SOFTIB_A_FABRIC_NUMBER, uint32_t, 0>},
        {{"peer", "GUID|any", "Hear only the port that has this GUID"}, pinned_peer},
        {{"rate", "RATE|off", "Pace to a rate such as 100mbit or 1gbit"}, rate},
        {{"width", "WIDTH", "The highest width: " + width_names()}, width},
        {{"speed", "SPEED", "The highest speed: " + speed_names()}, speed},
        {{"adaptive", "on|off", "Whether to choose among equal paths by load and health"},
         adaptive},
        {{"key", "FILE", "The file that holds the shared key, as 32 hexadecimal digits"}, key},
    };
    return all;
}

}  // namespace

std::vector<Keyword> settings(std::initializer_list<std::string_view> names) {
    std::vector<Keyword> keywords;
    for (const std::string_view name : names) {
        const auto found = std::ranges::find_if(
            table(), [=](const Setting& setting) { return setting.keyword.name == name; });
        keywords.push_back(table().at(found - table().begin()).keyword);
    }
    return keywords;
}

void put_settings(Request& request, const Arguments& arguments) {
    for (const auto& [keyword, put] : table()) {
        if (const auto text = arguments.find(keyword.name)) {
            put(request, {keyword.name, *text});
        }
    }
}

void put_required_settings(Request& request, const Arguments& arguments) {
    if (std::ranges::none_of(table(), [&](const Setting& setting) {
            return arguments.values.contains(setting.keyword.name);
        })) {
        throw UsageError("there is nothing to set");
    }
    put_settings(request, arguments);
}

void allow_only_if(bool applies, const Arguments& arguments,
                   std::initializer_list<const char*> keywords, std::string_view purpose) {
    for (const char* keyword : keywords) {
        if (!applies && arguments.values.contains(keyword)) {
            throw UsageError("{} is only for {}", quote(keyword), purpose);
        }
    }
}

void put_port_rate(Request& request, Rate rate) {
    put_rate(request, rate, SOFTIB_A_MAX_WIDTH, SOFTIB_A_MAX_SPEED);
}

void put_cable_rate(Request& request, Rate rate) {
    put_rate(request, rate, SOFTIB_A_CABLE_WIDTH, SOFTIB_A_CABLE_SPEED);
}

Rate rate_in(const Reply& port, softib_attr width, softib_attr speed) {
    Rate rate;
    if (port.has(width)) {
        rate.width = to_width(std::to_string(port.number(width)));
    }
    if (port.has(speed)) {
        rate.speed = static_cast<Speed>(port.number(speed));
    }
    return rate;
}

Rate to_rate(const Arguments& arguments) {
    Rate rate;
    if (const auto width = arguments.find("width")) {
        rate.width = to_width(*width);
    }
    if (const auto speed = arguments.find("speed")) {
        rate.speed = to_speed(*speed);
    }
    return rate;
}

}  // namespace softib
