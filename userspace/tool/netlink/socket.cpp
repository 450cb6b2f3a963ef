// SPDX-License-Identifier: GPL-2.0
// Sends a netlink request, and reads its replies up to the ACK or the end of the dump.
#include "netlink/socket.hpp"

#include <libmnl/libmnl.h>

#include <algorithm>
#include <cerrno>

#include <rdma/softib-capture.h>

namespace softib::netlink {
namespace {

// The most that the kernel puts in one datagram of a dump.
constexpr size_t receive_bytes = 32768;
static_assert(receive_bytes >= SOFTIB_CAPTURE_REPLY);

Reply attributes_of(const nlmsghdr* message, size_t fixed_header_size) {
    return Reply(
        {static_cast<const char*>(mnl_nlmsg_get_payload_offset(message, fixed_header_size)),
         static_cast<const char*>(mnl_nlmsg_get_payload_tail(message))});
}

// NLMSG_ERROR and NLMSG_DONE both start with the error. NETLINK_CAP_ACK keeps the request's payload
// out of NLMSG_ERROR, so the extended ACK follows nlmsgerr directly.
Status status_of(const nlmsghdr* message) {
    const Reply extack =
        attributes_of(message, message->nlmsg_type == NLMSG_ERROR ? sizeof(nlmsgerr) : sizeof(int));
    return {
        .error = std::max(0, -*static_cast<const int*>(mnl_nlmsg_get_payload(message))),
        .extack = std::string(extack.has(NLMSGERR_ATTR_MSG) ? extack.text(NLMSGERR_ATTR_MSG) : "")};
}

}  // namespace

Socket::Socket(int protocol)
    : buffer_(receive_bytes), socket_(mnl_socket_open2(protocol, SOCK_CLOEXEC), mnl_socket_close) {
    int on = 1;
    if (!socket_ || mnl_socket_bind(socket_.get(), 0, MNL_SOCKET_AUTOPID) < 0 ||
        mnl_socket_setsockopt(socket_.get(), NETLINK_EXT_ACK, &on, sizeof(on)) < 0 ||
        mnl_socket_setsockopt(socket_.get(), NETLINK_CAP_ACK, &on, sizeof(on)) < 0) {
        open_error_ = errno;
    }
}

Status Socket::request(Request request, const Visitor& visit, uint16_t flags) {
    return exchange(request, NLM_F_ACK | flags, visit);
}

Status Socket::dump(Request request, const Visitor& visit) {
    return exchange(request, NLM_F_DUMP, visit);
}

Status Socket::exchange(Request& request, uint16_t flags, const Visitor& visit) {
    if (open_error_ != 0) {
        return {.error = open_error_, .failed_operation = "open"};
    }
    nlmsghdr* sent = request.header();
    sent->nlmsg_flags = NLM_F_REQUEST | flags;
    sent->nlmsg_seq = ++sequence_;
    if (mnl_socket_sendto(socket_.get(), sent, sent->nlmsg_len) < 0) {
        return {.error = errno, .failed_operation = "write to"};
    }
    for (;;) {
        auto left =
            static_cast<int>(mnl_socket_recvfrom(socket_.get(), buffer_.data(), buffer_.size()));
        if (left < 0) {
            return {.error = errno, .failed_operation = "read from"};
        }
        for (const auto* message = reinterpret_cast<const nlmsghdr*>(buffer_.data());
             mnl_nlmsg_ok(message, left); message = mnl_nlmsg_next(message, &left)) {
            if (!mnl_nlmsg_seq_ok(message, sequence_)) {
                continue;
            }
            if (message->nlmsg_type == NLMSG_ERROR || message->nlmsg_type == NLMSG_DONE) {
                return status_of(message);
            }
            if (visit) {
                visit(attributes_of(message, request.fixed_header_size()));
            }
        }
    }
}

}  // namespace softib::netlink
