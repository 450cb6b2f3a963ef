// SPDX-License-Identifier: GPL-2.0
// Finds partitions without a full member, and connected QPs whose P_Keys do not match. Ports in
// different partitions are not a problem by themselves.
#include <algorithm>

#include "doctor/checks.hpp"
#include "util/text.hpp"

namespace softib {
namespace {

constexpr unsigned full_member = 0x8000;

unsigned partition_of(unsigned pkey) {
    return pkey & (full_member - 1);
}

bool match(unsigned a, unsigned b) {
    return partition_of(a) != 0 && partition_of(a) == partition_of(b) &&
           ((a | b) & full_member) != 0;
}

void check_members(const Subnet& subnet, Findings& findings) {
    struct Members {
        std::vector<std::string> limited;
        bool has_full = false;
    };
    std::map<unsigned, Members> partitions;
    for (const PortId port_id : subnet.end_ports) {
        for (const unsigned pkey : subnet.now.at(port_id).pkeys) {
            if ((pkey & full_member) != 0) {
                partitions[partition_of(pkey)].has_full = true;
            } else if (pkey != 0) {
                partitions[pkey].limited.push_back(subnet.now.name(port_id));
            }
        }
    }
    for (const auto& [partition, members] : partitions) {
        if (!members.has_full) {
            findings.add({"partition_mismatch", members.limited,
                          fmt::format("Partition {:#06x} has only limited members, so none can "
                                      "talk. Make one a full member in opensm's partitions.conf.",
                                      partition),
                          reload_opensm});
        }
    }
}

// The connected QPs, by port and QPN.
using QpIndex = std::map<std::pair<PortId, uint32_t>, const QpStatus*>;

void check_connection(const Subnet& subnet, const QpIndex& index, const Connection& connection,
                      Findings& findings) {
    const Snapshot& now = subnet.now;
    const QpStatus& qp = *connection.qp;
    const auto target = subnet.owner_of(connection.dlid);
    if (!target || !qp.pkey) {
        return;
    }
    const unsigned pkey = *qp.pkey;
    if (std::ranges::none_of(now.at(*target).pkeys, [&](unsigned k) { return match(k, pkey); })) {
        findings.add({"partition_mismatch",
                      {now.name(connection.port)},
                      fmt::format("A QP sends with P_Key {:#06x} to {}, which has no key that "
                                  "matches. Use another, or change opensm's partitions.conf.",
                                  pkey, now.name(*target)),
                      reload_opensm});
        return;
    }
    const auto found = index.find({*target, qp.dest_qpn.value_or(0)});
    const QpStatus* peer = found == index.end() ? nullptr : found->second;
    if (peer && peer->dest_qpn == qp.qpn && !match(pkey, peer->pkey.value_or(pkey))) {
        findings.add({"partition_mismatch",
                      {now.name(connection.port)},
                      fmt::format("QP {} has P_Key {:#06x}, but its peer on {} has {:#06x}. The "
                                  "programs must pick the same partition.",
                                  qp.qpn, pkey, now.name(*target), peer->pkey.value_or(0)),
                      fmt::format("grep -rv 0x0000 {}",
                                  shell_word(fmt::format("/sys/class/infiniband/{}/ports/{}/pkeys",
                                                         qp.device, qp.port)))});
    }
}

}  // namespace

void check_partitions(const Subnet& subnet, Findings& findings) {
    if (subnet.is_local) {
        check_members(subnet, findings);
    }
    QpIndex index;
    for (const Connection& connection : subnet.connections) {
        index.emplace(std::pair(connection.port, connection.qp->qpn), connection.qp);
    }
    for (const Connection& connection : subnet.connections) {
        check_connection(subnet, index, connection, findings);
    }
}

}  // namespace softib
