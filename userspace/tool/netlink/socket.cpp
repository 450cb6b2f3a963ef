// SPDX-License-Identifier: GPL-2.0
// Sends a netlink request, and reads its replies up to the ACK or the end of the dump.
#include "netlink/socket.hpp"

#include <libmnl/libmnl.h>
#include <sys/socket.h>

#include <algorithm>
#include <cerrno>

#include <rdma/softib-capture.h>

namespace softib::netlink {
namespace {

// The most that the kernel puts in one datagram of a dump.
constexpr size_t receive_bytes = 32768;
static_assert(receive_bytes >= SOFTIB_CAPTURE_REPLY);
// The most datagrams of a dump that one system call receives.
constexpr size_t max_batch = 8;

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

// Calls `visit` for each reply with that sequence number. Returns the status, if the datagram ends
// the exchange.
std::optional<Status> deliver(std::string_view datagram, uint32_t sequence,
                              size_t fixed_header_size, const Socket::Visitor& visit) {
    auto left = static_cast<int>(datagram.size());
    for (const auto* message = reinterpret_cast<const nlmsghdr*>(datagram.data());
         mnl_nlmsg_ok(message, left); message = mnl_nlmsg_next(message, &left)) {
        if (!mnl_nlmsg_seq_ok(message, sequence)) {
            continue;
        }
        if (message->nlmsg_type == NLMSG_ERROR || message->nlmsg_type == NLMSG_DONE) {
            return status_of(message);
        }
        if (visit) {
            visit(attributes_of(message, fixed_header_size));
        }
    }
    return std::nullopt;
}

}  // namespace

Socket::Socket(int protocol)
    : buffer_(new char[max_batch * receive_bytes]),
      socket_(mnl_socket_open2(protocol, SOCK_CLOEXEC), mnl_socket_close) {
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

int Socket::receive(std::vector<std::string_view>& datagrams) {
    std::array<iovec, max_batch> parts{};
    std::array<mmsghdr, max_batch> headers{};
    for (size_t i = 0; i < max_batch; i++) {
        parts[i] = {&buffer_[i * receive_bytes], receive_bytes};
        headers[i].msg_hdr.msg_iov = &parts[i];
        headers[i].msg_hdr.msg_iovlen = 1;
    }
    const int received = recvmmsg(mnl_socket_get_fd(socket_.get()), headers.data(), max_batch,
                                  MSG_WAITFORONE, nullptr);
    if (received < 0) {
        return errno;
    }
    datagrams.clear();
    for (int i = 0; i < received; i++) {
        if ((headers[i].msg_hdr.msg_flags & MSG_TRUNC) != 0) {
            return ENOSPC;
        }
        datagrams.emplace_back(static_cast<const char*>(parts[i].iov_base), headers[i].msg_len);
    }
    return 0;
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
    for (std::vector<std::string_view> datagrams;;) {
        if (const int error = receive(datagrams); error != 0) {
            return {.error = error, .failed_operation = "read from"};
        }
        for (const std::string_view datagram : datagrams) {
            if (auto status = deliver(datagram, sequence_, request.fixed_header_size(), visit)) {
                return *status;
            }
        }
    }
}

}  // namespace softib::netlink
