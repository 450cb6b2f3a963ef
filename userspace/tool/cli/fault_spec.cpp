// SPDX-License-Identifier: GPL-2.0
// Parses the arguments of `softib fault set`, and formats a fault in the same syntax.
#include "cli/fault_spec.hpp"

#include <algorithm>
#include <functional>

#include "cli/values.hpp"
#include "util/error.hpp"
#include "util/text.hpp"

namespace softib {
namespace {

constexpr uint32_t default_hold = 1000;
constexpr unsigned max_vl = 15;

struct Kind {
    std::string_view name;
    softib_fault_kind code;
    std::string_view operand;       // the placeholder of the value that follows the name
    std::string_view time_keyword;  // the keyword that sets the fault's duration, if any
    std::string_view help;
};

constexpr auto kinds = std::to_array<Kind>({
    {"loss", SOFTIB_FAULT_LOSS, "N%", "", "Drop packets"},
    {"corrupt", SOFTIB_FAULT_CORRUPT, "N%", "", "Damage packets"},
    {"duplicate", SOFTIB_FAULT_DUPLICATE, "N%", "", "Send packets twice"},
    {"delay", SOFTIB_FAULT_DELAY, "TIME", "", "Hold packets back, in order"},
    {"reorder", SOFTIB_FAULT_REORDER, "N%", "hold", "Let later packets pass these"},
    {"completion", SOFTIB_FAULT_COMPLETION, "STATUS", "", "Fail requests, as with rem-access-err"},
    {"stall", SOFTIB_FAULT_STALL, "", "for", "Take away link credit"},
    {"flap", SOFTIB_FAULT_FLAP, "", "for", "Take the link down"},
    {"event", SOFTIB_FAULT_EVENT, "EVENT", "", "Raise an asynchronous event, such as port-err"},
    {"fatal", SOFTIB_FAULT_FATAL, "", "", "Fail the device and all its QPs"},
    {"ber", SOFTIB_FAULT_BER, "RATIO", "over", "Damage the bits that arrive, as at 1e-9"},
    {"page-fault", SOFTIB_FAULT_PAGE_FAULT, "N%", "", "Fault on on-demand pages that are present"},
    {"page-delay", SOFTIB_FAULT_PAGE_DELAY, "TIME", "", "Make page faults take that long"},
});

struct NamedCode {
    std::string_view name;
    uint32_t code;
};

// The values of enum ibv_wc_status, except those that only RD and tag matching use.
constexpr auto statuses = std::to_array<NamedCode>({
    {"loc-len-err", 1},
    {"loc-qp-op-err", 2},
    {"loc-prot-err", 4},
    {"wr-flush-err", 5},
    {"mw-bind-err", 6},
    {"bad-resp-err", 7},
    {"loc-access-err", 8},
    {"rem-inv-req-err", 9},
    {"rem-access-err", 10},
    {"rem-op-err", 11},
    {"retry-exc-err", 12},
    {"rnr-retry-exc-err", 13},
    {"rem-abort-err", 16},
    {"fatal-err", 19},
    {"resp-timeout-err", 20},
    {"general-err", 21},
});

// The values of enum ibv_event_type that can be injected.
constexpr auto events = std::to_array<NamedCode>({
    {"cq-err", 0},
    {"qp-fatal", 1},
    {"qp-req-err", 2},
    {"qp-access-err", 3},
    {"comm-est", 4},
    {"path-mig-err", 7},
    {"port-active", 9},
    {"port-err", 10},
    {"lid-change", 11},
    {"pkey-change", 12},
    {"sm-change", 13},
    {"client-reregister", 17},
    {"gid-change", 18},
});

constexpr void insert(Opcodes& set, unsigned opcode) {
    set.at(opcode / 8) |= 1U << opcode % 8;
}

// The opcodes of `operations` on each of the transports RC, UC, UD and XRC, plus the full opcodes
// in `others`.
constexpr Opcodes opcodes_of(std::initializer_list<unsigned> operations,
                             std::initializer_list<unsigned> others = {}) {
    Opcodes set{};
    for (const unsigned transport : {0x00, 0x20, 0x60, 0xa0}) {
        for (const unsigned operation : operations) {
            insert(set, transport | operation);
        }
    }
    for (const unsigned opcode : others) {
        insert(set, opcode);
    }
    return set;
}

struct OpcodeGroup {
    std::string_view name;
    Opcodes opcodes;
};

constexpr auto opcode_groups = std::to_array<OpcodeGroup>({
    {"send", opcodes_of({0x00, 0x01, 0x02, 0x03, 0x04, 0x05, 0x16, 0x17})},
    {"write", opcodes_of({0x06, 0x07, 0x08, 0x09, 0x0a, 0x0b})},
    {"read", opcodes_of({0x0c})},
    {"read-response", opcodes_of({0x0d, 0x0e, 0x0f, 0x10})},
    {"ack", opcodes_of({0x11})},
    {"atomic", opcodes_of({0x13, 0x14}, {0xf3, 0xf4})},
    {"atomic-ack", opcodes_of({0x12})},
    {"atomic-write", opcodes_of({0x1d})},
    {"flush", opcodes_of({0x1c})},
    {"verify", opcodes_of({}, {0xfe})},
    {"cnp", opcodes_of({}, {0x80, 0x81})},
});

std::string names_in(const auto& table) {
    return join(table, ", ", [](const auto& row) { return row.name; });
}

// Finds the row named `text`. It also accepts the name of the C constant, which starts with
// `prefix`.
const auto& look_up(const auto& table, std::string_view what, std::string_view text,
                    std::string_view prefix = "") {
    std::string name(text.substr(text.starts_with(prefix) ? prefix.size() : 0));
    std::ranges::replace(name, '_', '-');
    for (const auto& row : table) {
        if (equal_ignoring_case(row.name, name)) {
            return row;
        }
    }
    throw UsageError("{} {} is not one of: {}", what, quote(text), names_in(table));
}

std::string name_in(const auto& table, uint32_t code) {
    for (const auto& row : table) {
        if (row.code == code) {
            return std::string(row.name);
        }
    }
    return std::to_string(code);
}

const Kind& chosen_kind(const Arguments& arguments) {
    const auto is_given = [&](const Kind& kind) {
        return arguments.values.contains(std::string(kind.name));
    };
    if (std::ranges::count_if(kinds, is_given) != 1) {
        throw UsageError("give just one of: {}", names_in(kinds));
    }
    return *std::ranges::find_if(kinds, is_given);
}

void reject_inapplicable_keywords(const Kind& kind, const Arguments& arguments) {
    const bool on_packets = kind.code <= SOFTIB_FAULT_REORDER;
    const bool on_bits = kind.code == SOFTIB_FAULT_BER;
    const bool on_pages = kind.code >= SOFTIB_FAULT_PAGE_FAULT;
    const std::pair<const char*, bool> applicable[] = {
        {"qp", !on_bits},
        {"opcode", !on_bits && !on_pages},
        {"lane", !on_bits && !on_pages},
        {"nth", !on_bits},
        {"chance", kind.operand != "N%" && !on_bits},
        {"to", on_bits},
        {"over", on_bits},
        {"hold", kind.time_keyword == "hold"},
        {"for", kind.time_keyword == "for"},
        {"every", kind.code >= SOFTIB_FAULT_STALL && !on_bits && !on_pages},
        {"below", on_packets},
    };
    for (const auto& [keyword, applies] : applicable) {
        if (!applies && arguments.find(keyword)) {
            throw UsageError("{} does not go with {}", quote(keyword), kind.name);
        }
    }
}

void read_operand(Fault& fault, const Kind& kind, const std::string& text) {
    if (kind.operand == "N%") {
        fault.chance = to_chance(kind.name, text);
    } else if (kind.operand == "TIME") {
        fault.time = to_microseconds(kind.name, text);
    } else if (kind.code == SOFTIB_FAULT_COMPLETION) {
        fault.value = look_up(statuses, "status", text, "IBV_WC_").code;
    } else if (kind.code == SOFTIB_FAULT_EVENT) {
        fault.value = look_up(events, "event", text, "IBV_EVENT_").code;
    } else if (kind.code == SOFTIB_FAULT_BER) {
        fault.ber = to_ber(kind.name, text);
    }
}

void read_keyword(Fault& fault, const std::string& keyword, const std::string& text) {
    if (keyword == "chance") {
        fault.chance = to_chance(keyword, text);
    } else if (keyword == "to") {
        fault.final_ber = to_ber(quote(keyword), text);
    } else if (keyword == "hold" || keyword == "for" || keyword == "over") {
        fault.time = to_microseconds(quote(keyword), text);
    } else if (keyword == "every") {
        fault.period = to_microseconds(quote(keyword), text);
    } else if (keyword == "qp") {
        fault.qpn = to_qpn(text);
    } else if (keyword == "opcode") {
        fault.opcodes = to_opcodes(text);
    } else if (keyword == "lane") {
        fault.vl = to_number(keyword, text, 0, max_vl);
    } else if (keyword == "nth") {
        fault.nth = to_number(keyword, text, 1, UINT32_MAX);
    } else if (keyword == "seed") {
        fault.seed = to_number(keyword, text, 0, UINT32_MAX);
    } else if (keyword == "below") {
        fault.below = true;
    }
}

// The fault's kind, followed by the arguments whose syntax depends on the kind.
std::string kind_and_operand_text(const Fault& fault) {
    std::string text = fault_kind_text(fault.kind);
    const auto* kind = std::ranges::find(kinds, fault.kind, &Kind::code);
    if (kind == kinds.end()) {
        return text;
    }
    if (kind->operand == "N%") {
        text += " " + chance_text(fault.chance.value_or(SOFTIB_FAULT_ALWAYS));
    } else if (kind->operand == "TIME") {
        text += " " + time_text(fault.time.value_or(0));
    } else if (fault.ber) {
        text += " " + ber_text(*fault.ber);
        text += fault.final_ber ? " to " + ber_text(*fault.final_ber) : "";
    } else if (!kind->operand.empty()) {
        text += " " + fault_value_text(fault.kind, fault.value.value_or(0));
    }
    if (!kind->time_keyword.empty() && fault.time) {
        text += fmt::format(" {} {}", kind->time_keyword, time_text(*fault.time));
    }
    if (kind->operand != "N%" && fault.chance) {
        text += " chance " + chance_text(*fault.chance);
    }
    return text;
}

}  // namespace

std::vector<Keyword> fault_keywords() {
    std::vector<Keyword> keywords = {
        {"qp", "QPN", "Only this QP's packets"},
        {"opcode", "LIST", "Only these, such as write,send or ack or 0x0a"},
        {"lane", "VL", "Only this virtual lane"},
        {"nth", "N", "Only the Nth packet that matches"},
        {"chance", "N%", "Only some, for a kind that takes no percentage"},
        {"seed", "N", "Make the same choices as before"},
        {"below", "", "Act on a wire's frames, which the cable repairs"},
        {"hold", "TIME", "How long reorder holds a packet; 1ms by default"},
        {"for", "TIME", "How long a stall or a flap lasts; by default until cleared"},
        {"every", "TIME", "Repeat a stall, a flap, an event or fatal"},
        {"to", "RATIO", "What a bit error ratio changes to"},
        {"over", "TIME", "How long it takes to get there"},
    };
    for (auto place = keywords.begin(); const Kind& kind : kinds) {
        place = 1 + keywords.insert(place, {std::string(kind.name), std::string(kind.operand),
                                            std::string(kind.help)});
    }
    return keywords;
}

Fault to_fault(const Arguments& arguments) {
    const Kind& kind = chosen_kind(arguments);
    reject_inapplicable_keywords(kind, arguments);
    Fault fault;
    fault.kind = kind.code;
    if (kind.code == SOFTIB_FAULT_REORDER) {
        fault.time = default_hold;
    }
    read_operand(fault, kind, arguments.text(std::string(kind.name)));
    for (const auto& [keyword, text] : arguments.values) {
        read_keyword(fault, keyword, text);
    }
    if (fault.nth && fault.chance) {
        if (fault.chance != SOFTIB_FAULT_ALWAYS) {
            throw UsageError("\"nth\" picks one packet for certain, so its chance must be 100%");
        }
        fault.chance.reset();
    }
    if (fault.ber && fault.final_ber.has_value() != fault.time.has_value()) {
        throw UsageError("a ratio that changes needs both \"to\" and \"over\"");
    }
    if (fault.period && *fault.period < SOFTIB_MIN_FAULT_PERIOD) {
        throw UsageError("\"every\" must be at least {}", time_text(SOFTIB_MIN_FAULT_PERIOD));
    }
    if (fault.period && kind.time_keyword == "for" && (!fault.time || fault.time >= fault.period)) {
        throw UsageError("a {} that repeats needs a \"for\" that is shorter than \"every\"",
                         kind.name);
    }
    return fault;
}

softib_fault_kind to_fault_kind(std::string_view text) {
    return look_up(kinds, "kind", text).code;
}

Opcodes to_opcodes(std::string_view text) {
    Opcodes set{};
    for (const std::string_view word : split(text, ",")) {
        if (parse_number(word)) {
            insert(set, to_number("an opcode's number", word, 0, UINT8_MAX));
        } else {
            std::ranges::transform(set, look_up(opcode_groups, "opcode", word).opcodes, set.begin(),
                                   std::bit_or());
        }
    }
    return set;
}

std::string fault_text(const Fault& fault) {
    std::string text = kind_and_operand_text(fault);
    if (fault.period) {
        text += " every " + time_text(*fault.period);
    }
    if (fault.opcodes) {
        text += " opcode " + opcodes_text(*fault.opcodes);
    }
    for (const auto& [keyword, number] : {std::pair("qp", fault.qpn),
                                          {"lane", fault.vl},
                                          {"nth", fault.nth},
                                          {"seed", fault.seed}}) {
        if (number) {
            text += fmt::format(" {} {}", keyword, *number);
        }
    }
    return fault.below ? text + " below" : text;
}

std::string fault_kind_text(softib_fault_kind kind) {
    return name_in(kinds, kind);
}

std::string opcodes_text(Opcodes opcodes) {
    std::string text;
    for (const auto& [name, members] : opcode_groups) {
        if (std::ranges::equal(opcodes, members,
                               [](uint8_t have, uint8_t need) { return (have & need) == need; })) {
            text.append(",").append(name);
            std::ranges::transform(opcodes, members, opcodes.begin(), std::bit_xor());
        }
    }
    for (unsigned opcode = 0; opcode <= UINT8_MAX; opcode++) {
        if (opcodes[opcode / 8] >> opcode % 8 & 1) {
            text += fmt::format(",{:#04x}", opcode);
        }
    }
    return text.erase(0, 1);
}

std::string fault_value_text(softib_fault_kind kind, uint32_t value) {
    return kind == SOFTIB_FAULT_EVENT ? name_in(events, value) : name_in(statuses, value);
}

}  // namespace softib
