// SPDX-License-Identifier: GPL-2.0
// `softib qp`: lists QPs with their state, what they wait for, and the cause of their errors.
#include <algorithm>

#include "cli/listing.hpp"
#include "cli/values.hpp"
#include "cmd/objects.hpp"
#include "module/qp_status.hpp"
#include "util/text.hpp"

namespace softib {
namespace {

constexpr const char* new_line = "\n   ";

struct Wait {
    std::string_view word;
    std::string_view phrase;
};

// Indexed by enum softib_wait.
constexpr std::array<Wait, 12> waits{{
    {"nothing", ""},
    {"turn", "its turn on the link, or a CPU"},
    {"state", "the state RTS, in which it may send"},
    {"link_credit", "link credit: the next port has no room on this lane"},
    {"lane_weight", "a weight for its lane, which the port's arbiter never serves"},
    {"rate", "a rate limit: a ceiling, a paced cable or congestion control"},
    {"end_to_end_credit",
     "end-to-end credit: the peer has announced no receive for the next message"},
    {"rnr_timer", "the RNR timer: the peer had no receive posted"},
    {"ack", "an acknowledgement from the peer"},
    {"read_slot", "a READ slot: as many READs and atomics are under way as max_rd_atomic allows"},
    {"fence", "a fence: earlier READs and atomics must complete first"},
    {"page_fault", "a page fault: a page of an on-demand MR is not present"},
}};

void add_if_present(Entry& entry, const char* key, QpStatus::Number number) {
    if (number) {
        entry.add(key, *number);
    }
}

// Adds a line with those of `numbers` that are present, if any is.
void add_line(Entry& entry,
              std::initializer_list<std::pair<const char*, QpStatus::Number>> numbers) {
    if (std::ranges::any_of(numbers, [](const auto& pair) { return pair.second.has_value(); })) {
        entry.line += new_line;
    }
    for (const auto& [key, number] : numbers) {
        add_if_present(entry, key, number);
    }
}

Entry identify(const QpStatus& qp) {
    Entry entry{.line = escape_controls(qp.device)};
    entry.json.set("node", qp.device);
    if (qp.port != 0) {
        entry.line += fmt::format("/{}", qp.port);
        entry.json.set("port", qp.port);
    }
    entry.add("qp", qp.qpn);
    return entry;
}

void describe_identity(Entry& entry, const QpStatus& qp) {
    entry.line += ':';
    entry.add("type", name_or_number({"SMI", "GSI", "RC", "UC", "UD", nullptr, nullptr, nullptr,
                                      nullptr, "XRC_INI", "XRC_TGT"},
                                     static_cast<uint32_t>(qp.type)));
    entry.add("state", name_or_number({"RESET", "INIT", "RTR", "RTS", "SQD", "SQE", "ERR"},
                                      static_cast<uint32_t>(qp.state)));
    add_if_present(entry, "pid", qp.pid);
    add_if_present(entry, "dest_qp", qp.dest_qpn);
    add_if_present(entry, "dlid", qp.dlid);
    add_if_present(entry, "sl", qp.sl);
    add_if_present(entry, "vl", qp.vl);
    if (qp.pkey) {
        entry.add("pkey", fmt::format("{:#06x}", *qp.pkey));
    }
    entry.add_flag("srq", qp.srq);
    entry.add_flag("kernel", qp.kernel);
    entry.add_flag("strict", qp.strict);
    entry.add_flag("gone", qp.gone);
}

void describe_progress(Entry& entry, const QpStatus& qp) {
    add_line(entry, {{"next_psn", qp.next_psn},
                     {"unacked_psn", qp.unacked_psn},
                     {"expected_psn", qp.expected_psn}});
    add_line(entry, {{"send_depth", qp.send_depth},
                     {"send_posted", qp.send_posted},
                     {"send_started", qp.send_started},
                     {"reads", qp.reads},
                     {"max_reads", qp.max_reads}});
    add_line(entry, {{"recv_depth", qp.recv_depth},
                     {"recv_posted", qp.recv_posted},
                     {"recv_misses", qp.recv_misses}});
    const Wait wait = qp.wait < waits.size() ? waits[qp.wait]
                                             : Wait{"unknown", "what only a newer tool can name"};
    entry.json.set("waits_for", wait.word);
    if (qp.wait != SOFTIB_WAIT_NOTHING) {
        entry.line += fmt::format("{} waits for {}", new_line, wait.phrase);
    }
}

void describe_cause(Entry& entry, const QpStatus& qp) {
    entry.json.set("cause", qp.cause);
    entry.line += fmt::format(" failed ({})", escape_controls(qp.cause));
    if (qp.cause_text.empty()) {
        entry.line += "; root sees the details";
    } else {
        entry.json.set("cause_text", qp.cause_text);
        entry.line += ": " + escape_controls(qp.cause_text);
    }
}

// Whether the QP failed on a NAK. Only the responder's QP then has the detailed cause.
bool has_remote_error(const QpStatus& qp) {
    return qp.cause.starts_with("remote_");
}

// The QPs that failed for a local cause, any of which may be the peer of a QP with a remote error.
// `ports` gives the LIDs needed to match them.
struct PeerCandidates {
    std::vector<QpStatus> qps;
    std::vector<PortLids> ports;
};

PeerCandidates read_peer_candidates(Module& module) {
    PeerCandidates candidates{.qps = read_qps(module), .ports = {}};
    std::erase_if(candidates.qps,
                  [](const QpStatus& qp) { return qp.cause.empty() || has_remote_error(qp); });
    module.dump(new_request(SOFTIB_CMD_PORT_GET), [&](const Reply& port) {
        if (port.has(SOFTIB_A_LID)) {
            candidates.ports.push_back(
                {.device = std::string(port.text(SOFTIB_A_NODE)),
                 .port = static_cast<uint8_t>(port.number(SOFTIB_A_PORT)),
                 .base = static_cast<uint16_t>(port.number(SOFTIB_A_LID)),
                 .lmc = static_cast<uint8_t>(port.find_number(SOFTIB_A_LMC).value_or(0))});
        }
    });
    return candidates;
}

Entry describe(const QpStatus& qp, const PeerCandidates& candidates) {
    Entry entry = identify(qp);
    describe_identity(entry, qp);
    describe_progress(entry, qp);
    if (!qp.cause.empty()) {
        entry.line += new_line;
        describe_cause(entry, qp);
    }
    if (const QpStatus* peer =
            has_remote_error(qp) ? find_peer(qp, candidates.qps, candidates.ports) : nullptr) {
        Entry other = identify(*peer);
        describe_cause(other, *peer);
        entry.line += fmt::format("{} its peer {}", new_line, other.line);
        entry.json.set("peer", std::move(other.json));
    }
    return entry;
}

void show(const Arguments& arguments) {
    std::optional<std::string> device;
    std::optional<uint32_t> qpn;
    if (const auto text = arguments.find("DEV")) {
        device = to_node(*text);
    }
    if (const auto text = arguments.find("QPN")) {
        qpn = to_qpn(*text);
    }
    Module module;
    const std::vector<QpStatus> qps = read_qps(module, device, qpn);
    if (qpn && qps.empty()) {
        throw Error("{} has no QP {}", arguments.text("DEV"), *qpn);
    }
    const PeerCandidates candidates = std::ranges::any_of(qps, has_remote_error)
                                          ? read_peer_candidates(module)
                                          : PeerCandidates{};
    Listing listing(arguments.json);
    for (const QpStatus& qp : qps) {
        listing.add(describe(qp, candidates));
    }
    listing.print();
}

}  // namespace

Command qp_object() {
    return {.name = "qp",
            .summary = "What QPs wait for, and why they failed",
            .subcommands = {
                {.name = "show",
                 .summary = "List QPs, and the last that failed and are gone",
                 .operands = {{.name = "DEV", .help = "Only this device's", .optional = true},
                              {.name = "QPN", .help = "Only this QP", .optional = true}},
                 .run = show},
            }};
}

}  // namespace softib
