// SPDX-License-Identifier: GPL-2.0
// Parses and formats names, numbers, GUIDs, rates, times, addresses and GID prefixes.
#include "cli/values.hpp"

#include <arpa/inet.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <charconv>
#include <cmath>

#include <rdma/softib-netlink.h>

#include "util/error.hpp"
#include "util/text.hpp"

namespace softib {
namespace {

struct Multiple {
    std::string_view prefix;
    uint64_t factor;
};

constexpr std::array<Multiple, 9> multiples{{{"t", 1'000'000'000'000},
                                             {"g", 1'000'000'000},
                                             {"m", 1'000'000},
                                             {"k", 1'000},
                                             {"", 1},
                                             {"ki", 1ULL << 10},
                                             {"mi", 1ULL << 20},
                                             {"gi", 1ULL << 30},
                                             {"ti", 1ULL << 40}}};

// The prefixes of "s", each with its number of microseconds.
constexpr std::array<Multiple, 3> times{{{"", 1'000'000}, {"m", 1'000}, {"u", 1}}};

constexpr uint32_t one_percent = SOFTIB_FAULT_ALWAYS / 100;

constexpr double min_bit_rate = 8e3;
constexpr double max_bit_rate = 1e15;

// The bits a second in one `unit`. As in tc(8), "bps" means bytes, and no unit means bits.
std::optional<uint64_t> bits_in(std::string_view unit) {
    for (const auto& [prefix, factor] : multiples) {
        if (equal_ignoring_case(unit, std::string(prefix) + "bit")) {
            return factor;
        }
        if (equal_ignoring_case(unit, std::string(prefix) + "bps")) {
            return 8 * factor;
        }
    }
    return unit.empty() ? std::optional<uint64_t>(1) : std::nullopt;
}

// The number in `text`, if `unit` is all that follows it.
std::optional<double> count_of(std::string_view unit, std::string_view text) {
    double count = 0;
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), count);
    if (error != std::errc() || std::isnan(count) || text.substr(end - text.data()) != unit) {
        return std::nullopt;
    }
    return count;
}

}  // namespace

bool is_valid_name(std::string_view name) {
    const auto allowed = [](char c) { return c > ' ' && c <= '~' && c != '/' && c != '%'; };
    return !name.empty() && name.size() <= SOFTIB_MAX_NAME && name != "." && name != ".." &&
           std::ranges::all_of(name, allowed);
}

std::string to_name(const std::string& text) {
    if (!is_valid_name(text)) {
        throw UsageError(
            "{} is not a name: use 1 to {} printable ASCII characters, with no space, '/' or '%'",
            quote(text), SOFTIB_MAX_NAME);
    }
    return text;
}

std::string to_node(const std::string& text) {
    if (text.empty() || text.size() > SOFTIB_DESCRIPTION_LEN) {
        throw UsageError("{} is not a node's name, description or GUID: those have 1 to {} bytes",
                         quote(text), SOFTIB_DESCRIPTION_LEN);
    }
    return text;
}

// A slash before a letter belongs to a description, as in "MF0;leaf1:SX6036/U1".
PortName to_port_name(const std::string& text) {
    size_t slash = text.rfind('/');
    if (slash != std::string::npos && std::isalpha(static_cast<uint8_t>(text[slash + 1])) != 0) {
        slash = std::string::npos;
    }
    PortName name{.node = to_node(text.substr(0, slash)), .port = std::nullopt};
    if (slash != std::string::npos) {
        name.port = to_number("a port number", text.substr(slash + 1), 1, SOFTIB_MAX_PORTS);
    }
    return name;
}

uint64_t to_number(std::string_view what, std::string_view text, uint64_t min, uint64_t max) {
    const auto value = parse_number(text);
    if (!value || *value < min || *value > max) {
        throw UsageError("{} must be from {} to {}, not {}", what, min, max, quote(text));
    }
    return *value;
}

uint32_t to_qpn(std::string_view text) {
    return to_number("a QP number", text, 0, 0xffffff);
}

bool to_flag(std::string_view what, std::string_view text) {
    if (text != "on" && text != "off") {
        throw UsageError("{} must be on or off, not {}", what, quote(text));
    }
    return text == "on";
}

std::optional<Guid> parse_guid(std::string_view text) {
    std::string digits(text);
    if (text.size() == 19 && text[4] == ':' && text[9] == ':' && text[14] == ':') {
        digits.erase(14, 1).erase(9, 1).erase(4, 1);
    }
    const auto guid = parse_number(digits, 16);
    return guid == Guid{0} ? std::nullopt : guid;
}

Guid to_guid(std::string_view text) {
    const auto guid = parse_guid(text);
    if (!guid) {
        throw UsageError("{} is not a GUID: use up to 16 hexadecimal digits, not all zero",
                         quote(text));
    }
    return *guid;
}

Width to_width(const std::string& text) {
    const auto width = parse_width(parse_number(text) ? text + "x" : text);
    if (!width) {
        throw UsageError("width {} is not one of: {}", quote(text), width_names());
    }
    return *width;
}

Speed to_speed(std::string_view text) {
    const auto speed = parse_speed(text);
    if (!speed) {
        throw UsageError("speed {} is not one of: {}", quote(text), speed_names());
    }
    return *speed;
}

uint64_t to_bit_rate(std::string_view text) {
    if (text == "off") {
        return 0;
    }
    double count = 0;
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), count);
    const auto unit = bits_in(text.substr(end - text.data()));
    if (error != std::errc() || !unit) {
        throw UsageError("rate must be like 100mbit or 1gbit, or off, not {}", quote(text));
    }
    const double bits = count * static_cast<double>(*unit);
    if (std::isnan(bits) || bits < min_bit_rate || bits > max_bit_rate) {
        throw UsageError("rate must be from 8kbit to 1000tbit, not {}", quote(text));
    }
    return std::llround(bits);
}

std::string bit_rate_text(uint64_t bits) {
    const auto* multiple =
        std::ranges::find_if(multiples, [=](const Multiple& m) { return bits % m.factor == 0; });
    return fmt::format("{}{}bit", bits / multiple->factor, multiple->prefix);
}

uint32_t to_chance(std::string_view what, std::string_view text) {
    const auto percent = count_of("%", text);
    if (!percent) {
        throw UsageError("{} must be a percentage, like 2% or 0.1%, not {}", what, quote(text));
    }
    const double chance = std::round(*percent * one_percent);
    if (chance < 1 || chance > SOFTIB_FAULT_ALWAYS) {
        throw UsageError("{} must be from {} to 100%, not {}", what, chance_text(1), quote(text));
    }
    return static_cast<uint32_t>(chance);
}

std::string chance_text(uint32_t chance) {
    std::string fraction = fmt::format(".{:07}", chance % one_percent);
    fraction.erase(fraction.find_last_not_of(".0") + 1);
    return fmt::format("{}{}%", chance / one_percent, fraction);
}

uint64_t to_ber(std::string_view what, std::string_view text) {
    const double errors = count_of("", text).value_or(0) * SOFTIB_BER_BITS;
    if (errors < 1 || errors > SOFTIB_MAX_BER) {
        throw UsageError("{} must be a ratio from {} to {}, like 1e-9, not {}", what, ber_text(1),
                         ber_text(SOFTIB_MAX_BER), quote(text));
    }
    return std::llround(errors);
}

std::string ber_text(uint64_t errors) {
    const std::string digits = std::to_string(errors);
    std::string mantissa = digits.substr(0, 1) + "." + digits.substr(1);
    mantissa.erase(mantissa.find_last_not_of(".0") + 1);
    return fmt::format("{}e-{}", mantissa, std::to_string(SOFTIB_BER_BITS).size() - digits.size());
}

uint32_t to_microseconds(std::string_view what, std::string_view text) {
    for (const auto& [prefix, factor] : times) {
        if (const auto count = count_of(std::string(prefix) + "s", text)) {
            const double microseconds = std::round(*count * static_cast<double>(factor));
            if (microseconds < 1 || microseconds > SOFTIB_MAX_FAULT_TIME) {
                throw UsageError("{} must be from 1us to {}, not {}", what,
                                 time_text(SOFTIB_MAX_FAULT_TIME), quote(text));
            }
            return static_cast<uint32_t>(microseconds);
        }
    }
    throw UsageError("{} must be a time, like 200us, 5ms or 1.5s, not {}", what, quote(text));
}

std::string time_text(uint32_t microseconds) {
    const auto* multiple = std::ranges::find_if(
        times, [=](const Multiple& m) { return microseconds % m.factor == 0; });
    return fmt::format("{}{}s", microseconds / multiple->factor, multiple->prefix);
}

std::string to_address(const std::string& text) {
    const bool v6 = text.find(':') != std::string::npos;
    std::string bytes(v6 ? sizeof(in6_addr) : sizeof(in_addr), '\0');
    if (inet_pton(v6 ? AF_INET6 : AF_INET, text.c_str(), bytes.data()) != 1) {
        throw UsageError("{} is not an IPv4 or IPv6 address", quote(text));
    }
    return bytes;
}

std::string address_text(std::string_view bytes) {
    if (bytes.size() != sizeof(in_addr) && bytes.size() != sizeof(in6_addr)) {
        throw Error("the module reports an address of {} bytes", bytes.size());
    }
    std::array<char, INET6_ADDRSTRLEN> text{};
    return inet_ntop(bytes.size() == sizeof(in_addr) ? AF_INET : AF_INET6, bytes.data(),
                     text.data(), text.size());
}

std::string to_gid(const std::string& text) {
    std::string bytes(sizeof(in6_addr), '\0');
    if (inet_pton(AF_INET6, text.c_str(), bytes.data()) != 1) {
        throw UsageError("{} is not a GID, such as fec0:0:0:2:2:c903:a1:b2c0", quote(text));
    }
    return bytes;
}

std::string gid_text(uint64_t prefix, Guid guid) {
    const std::array halves{htobe64(prefix), htobe64(guid)};
    return address_text({reinterpret_cast<const char*>(halves.data()), sizeof(halves)});
}

Prefix to_prefix(const std::string& text) {
    constexpr uint8_t longest = 64;
    if (text == "default") {
        return {0, 0};
    }
    const size_t slash = text.find('/');
    std::array<uint64_t, 2> halves{};
    if (inet_pton(AF_INET6, text.substr(0, slash).c_str(), halves.data()) != 1 || halves[1] != 0) {
        throw UsageError("{} is not a prefix, such as fec0:0:0:3::/64 or default", quote(text));
    }
    return {be64toh(halves[0]),
            slash == std::string::npos
                ? longest
                : static_cast<uint8_t>(
                      to_number("a prefix's length", text.substr(slash + 1), 0, longest))};
}

std::string prefix_text(Prefix prefix) {
    return prefix.length == 0 ? "default"
                              : fmt::format("{}/{}", gid_text(prefix.bits, 0), prefix.length);
}

}  // namespace softib
