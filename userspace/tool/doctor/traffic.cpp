// SPDX-License-Identifier: GPL-2.0
// Finds error counters that rise, and QPs that run out of receives, during doctor's interval. Older
// errors are ignored, because the counters are never cleared.
#include <algorithm>

#include "doctor/checks.hpp"
#include "util/text.hpp"

namespace softib {
namespace {

struct Advice {
    std::string_view counters;  // counter names, each with a space before and after it
    const char* kind;
    const char* text;
    const char* command;  // {node} and {port} are filled in
};

constexpr std::array<Advice, 9> advice{{
    {" drop_pkey drop_rx_partition drop_tx_partition ", "partition_mismatch",
     "Packets have a P_Key that is not admitted here. Use another, or change opensm's "
     "partitions.conf.",
     reload_opensm},
    {" link_downed ", "rising_errors", "The link keeps going down; the kernel logs why.",
     "dmesg | grep -F {port}"},
    {" symbol_errors link_recoveries ", "rising_errors", "What the port receives has bit errors.",
     "softib fault show {node}"},
    {" cable_resends drop_frame_truncated drop_frame_corrupt drop_frame_backlog drop_icrc ",
     "rising_errors", "Something between the two ends loses or damages what they send.",
     "ip -s link; tc -s qdisc"},
    {" drop_frame_version ", "rising_errors",
     "Another host speaks another version of the cable. Install the same softib on each.",
     "make && make install"},
    {" drop_frame_key ", "rising_errors",
     "Frames arrive with a wrong key, or none. Give both ends the same key file.",
     "softib port show {port}"},
    {" drop_no_route drop_loop drop_address ", "rising_errors",
     "Packets go to a LID that is not where they are sent. The sender's address, or the routes, "
     "may be stale.",
     reload_opensm},
    {" drop_hoq_lifetime drop_switch_lifetime ", "rising_errors",
     "Packets wait in the switch for too long, behind a port that is stalled.", "softib top"},
    {" rc_timeouts rc_sequence_naks_received rc_error_naks_sent drop_sequence drop_no_qp "
     "drop_qp_state drop_qkey drop_no_receive drop_uc_message ",
     "rising_errors", "Packets of a QP are lost or refused.", "softib qp show {node}"},
}};

constexpr Advice general{"", "rising_errors",
                         "Documentation/reference/counters.md gives the meaning.",
                         "softib port show {port}"};

const Advice* advice_for(const std::string& counter) {
    const auto* found = std::ranges::find_if(advice, [&](const Advice& entry) {
        return entry.counters.find(" " + counter + " ") != std::string::npos;
    });
    return found == advice.end() ? &general : found;
}

// A busy cable retransmits a few frames even without loss, so resends count only above 2% of
// frames.
bool indicates_problem(std::string_view counter, const Counters& deltas) {
    return is_error(counter) || (counter == "cable_resends" &&
                                 deltas.value_of(counter) > deltas.value_of("tx_frames") / 50);
}

// check_hints() reports the cause of these drops.
bool is_hinted(std::string_view counter, const LivePort& port) {
    return (counter == "drop_frame_version" && port.hint == SOFTIB_HINT_VERSION) ||
           (counter == "drop_frame_key" && port.hint == SOFTIB_HINT_KEY);
}

void check_port(const Activity& activity, PortId port_id, Findings& findings) {
    const Snapshot& now = activity.now();
    const LiveNode& node = now.nodes[port_id.node];
    const Counters& deltas = activity.at(port_id).deltas;
    std::map<std::string_view, uint64_t> rising;
    for (const auto& [counter, delta] : deltas) {
        if (indicates_problem(counter, deltas) && !is_hinted(counter, now.at(port_id))) {
            rising.emplace(counter, delta);
        }
    }
    std::map<const Advice*, std::string> lists;
    for (const auto& [counter, delta] : rising) {
        std::string& list = lists[advice_for(std::string(counter))];
        list += fmt::format("{}{} by {}", list.empty() ? "" : ", ", counter, delta);
    }
    for (const auto& [entry, list] : lists) {
        // `softib port show` does not list RoCE devices.
        const char* command =
            node.roce && entry == &general ? "rdma statistic show link {port}" : entry->command;
        findings.add(
            {entry->kind,
             {now.name(port_id)},
             fmt::format("Rising: {} in {:.1f} s. {}", list, activity.seconds(), entry->text),
             fmt::format(fmt::runtime(command), fmt::arg("node", shell_word(node.name)),
                         fmt::arg("port", shell_word(now.name(port_id))))});
    }
}

}  // namespace

void check_counters(const Activity& activity, Findings& findings) {
    for (const PortId port_id : activity.now().port_ids()) {
        check_port(activity, port_id, findings);
    }
}

void check_receive_queues(const Baseline& before, const Snapshot& after, Findings& findings) {
    std::map<std::pair<std::string_view, uint32_t>, uint32_t> earlier;
    for (const QpStatus& qp : before.qps) {
        if (qp.recv_misses) {
            earlier[{qp.device, qp.qpn}] = *qp.recv_misses;
        }
    }
    for (const QpStatus& qp : after.qps) {
        const auto old = earlier.find({qp.device, qp.qpn});
        // The count wraps. It decreases only if a new QP has reused the QPN.
        const auto misses = static_cast<int32_t>(
            qp.recv_misses && old != earlier.end() ? *qp.recv_misses - old->second : 0);
        if (misses <= 0) {
            continue;
        }
        const std::string owner = qp.pid ? fmt::format(" of process {}", *qp.pid) : "";
        findings.add(
            {"shallow_receive_queue",
             {fmt::format("{}/{}", qp.device, qp.port)},
             fmt::format("QP {}{} had no receive posted {} times in {:.1f} s. Its {} holds "
                         "{} of {}: post more, or sooner.",
                         qp.qpn, owner, misses, after.seconds - before.seconds,
                         qp.srq ? "SRQ" : "queue", qp.recv_posted.value_or(0),
                         qp.recv_depth.value_or(0)),
             "softib qp show " + shell_word(qp.device)});
    }
}

}  // namespace softib
