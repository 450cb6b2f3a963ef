// SPDX-License-Identifier: GPL-2.0
// The status of QPs, as the module reports it. softib.yaml describes the fields.
#pragma once

#include <span>
#include <string>

#include <rdma/softib-netlink.h>

#include "module/module.hpp"

namespace softib {

enum class QpType : uint32_t { smi, gsi, rc, uc, ud, xrc_send = 9, xrc_recv };
enum class QpState : uint32_t { reset, init, rtr, rts, sqd, sqe, error };

struct QpStatus {
    using Number = std::optional<uint32_t>;

    std::string device;
    uint8_t port = 0;  // zero until the QP is assigned a port
    uint32_t qpn = 0;
    QpType type = QpType::rc;
    Number pid;
    bool gone = false;
    std::string cause;       // empty without an error
    std::string cause_text;  // also empty if the caller lacks CAP_NET_ADMIN

    // For a destroyed QP (`gone`), the state is Error, and only `dest_qpn` and `dlid` are set
    // below.
    QpState state = QpState::error;
    softib_wait wait = SOFTIB_WAIT_NOTHING;
    bool kernel = false;
    bool strict = false;
    Number pkey;
    Number dest_qpn;
    Number dlid;
    Number sl;
    Number vl;
    Number next_psn;
    Number unacked_psn;
    Number expected_psn;
    Number send_depth;
    Number send_posted;
    Number send_started;
    Number reads;
    Number max_reads;
    bool srq = false;
    Number recv_depth;
    Number recv_posted;
    Number recv_misses;
};

// Without `device` and `qpn`, returns every QP of every device.
std::vector<QpStatus> read_qps(Module& module, const std::optional<std::string>& device = {},
                               std::optional<uint32_t> qpn = {});

// The range of LIDs that a port owns.
struct PortLids {
    std::string device;
    uint8_t port;
    uint16_t base;
    uint8_t lmc;
};

// Returns the peer of a connected QP if exactly one of `qps` matches, and otherwise null.
const QpStatus* find_peer(const QpStatus& qp, std::span<const QpStatus> qps,
                          std::span<const PortLids> ports);

}  // namespace softib
