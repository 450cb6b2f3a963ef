// SPDX-License-Identifier: GPL-2.0
// Reads the status of QPs from the module, and matches connected QPs with their peers.
#include "module/qp_status.hpp"

#include <algorithm>

namespace softib {
namespace {

// Whether the destination QPN and DLID of `from` are those of `to`. The module reports no address
// for a RoCE QP, so only the QPN is compared there.
bool is_connected_to(const QpStatus& from, const QpStatus& to, std::span<const PortLids> ports) {
    const auto owns_dlid = [&](const PortLids& port) {
        return port.device == to.device && port.port == to.port &&
               (port.base ^ from.dlid.value_or(0)) >> port.lmc == 0;
    };
    return from.dest_qpn == to.qpn &&
           (from.dlid ? std::ranges::any_of(ports, owns_dlid) : !to.dlid);
}

QpStatus to_qp_status(const Reply& reply) {
    const Reply qp = reply.nested(SOFTIB_A_QP);
    const auto text = [&](softib_qp_attr_type attribute) {
        return std::string(qp.has(attribute) ? qp.text(attribute) : "");
    };
    const bool gone = qp.has(SOFTIB_QP_A_GONE);
    return {.device = std::string(reply.text(SOFTIB_A_NODE)),
            .port = static_cast<uint8_t>(reply.find_number(SOFTIB_A_PORT).value_or(0)),
            .qpn = static_cast<uint32_t>(reply.number(SOFTIB_A_QPN)),
            .type = static_cast<QpType>(qp.number(SOFTIB_QP_A_TYPE)),
            .pid = qp.find_number(SOFTIB_QP_A_PID),
            .gone = gone,
            .cause = text(SOFTIB_QP_A_CAUSE),
            .cause_text = text(SOFTIB_QP_A_CAUSE_TEXT),
            .state = gone ? QpState::error : static_cast<QpState>(qp.number(SOFTIB_QP_A_STATE)),
            .wait = static_cast<softib_wait>(
                qp.find_number(SOFTIB_QP_A_WAIT).value_or(SOFTIB_WAIT_NOTHING)),
            .kernel = qp.has(SOFTIB_QP_A_KERNEL),
            .strict = qp.has(SOFTIB_QP_A_STRICT),
            .pkey = qp.find_number(SOFTIB_QP_A_PKEY),
            .dest_qpn = qp.find_number(SOFTIB_QP_A_DEST_QPN),
            .dlid = qp.find_number(SOFTIB_QP_A_DLID),
            .sl = qp.find_number(SOFTIB_QP_A_SL),
            .vl = qp.find_number(SOFTIB_QP_A_VL),
            .next_psn = qp.find_number(SOFTIB_QP_A_NEXT_PSN),
            .unacked_psn = qp.find_number(SOFTIB_QP_A_UNACKED_PSN),
            .expected_psn = qp.find_number(SOFTIB_QP_A_EXPECTED_PSN),
            .send_depth = qp.find_number(SOFTIB_QP_A_SEND_DEPTH),
            .send_posted = qp.find_number(SOFTIB_QP_A_SEND_POSTED),
            .send_started = qp.find_number(SOFTIB_QP_A_SEND_STARTED),
            .reads = qp.find_number(SOFTIB_QP_A_READS),
            .max_reads = qp.find_number(SOFTIB_QP_A_MAX_READS),
            .srq = qp.has(SOFTIB_QP_A_SRQ),
            .recv_depth = qp.find_number(SOFTIB_QP_A_RECV_DEPTH),
            .recv_posted = qp.find_number(SOFTIB_QP_A_RECV_POSTED),
            .recv_misses = qp.find_number(SOFTIB_QP_A_RECV_MISSES)};
}

}  // namespace

std::vector<QpStatus> read_qps(Module& module, const std::optional<std::string>& device,
                               std::optional<uint32_t> qpn) {
    Request request = new_request(SOFTIB_CMD_QP_GET);
    if (device) {
        request.put_string(SOFTIB_A_NODE, *device);
    }
    if (qpn) {
        request.put_number<uint32_t>(SOFTIB_A_QPN, *qpn);
    }
    std::vector<QpStatus> qps;
    module.dump(request, [&](const Reply& reply) { qps.push_back(to_qp_status(reply)); });
    return qps;
}

const QpStatus* find_peer(const QpStatus& qp, std::span<const QpStatus> qps,
                          std::span<const PortLids> ports) {
    const QpStatus* peer = nullptr;
    for (const QpStatus& other : qps) {
        if (is_connected_to(qp, other, ports) && is_connected_to(other, qp, ports)) {
            if (peer != nullptr) {
                return nullptr;
            }
            peer = &other;
        }
    }
    return peer;
}

}  // namespace softib
