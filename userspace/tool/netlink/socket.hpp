// SPDX-License-Identifier: GPL-2.0
// A netlink socket that sends one request at a time and collects its replies.
#pragma once

#include <memory>
#include <string>

#include "netlink/message.hpp"

struct mnl_socket;

namespace softib::netlink {

// How a request ended.
struct Status {
    int error = 0;  // an errno, or 0
    // The kernel's extended ACK message, if any. With no error it is a warning.
    std::string extack = {};
    // "open", "write to" or "read from", if the error is the socket's and not the kernel's reply.
    const char* failed_operation = nullptr;
};

// The socket belongs to the network namespace in which it was constructed. If it could not be
// opened, every request returns that error.
class Socket {
public:
    using Visitor = std::function<void(const Reply&)>;

    // `protocol` is NETLINK_GENERIC, NETLINK_RDMA or NETLINK_ROUTE, for example.
    explicit Socket(int protocol);

    // These call `visit` for each reply. `flags` are added to NLM_F_REQUEST and NLM_F_ACK.
    Status request(Request request, const Visitor& visit = {}, uint16_t flags = 0);
    Status dump(Request request, const Visitor& visit);

private:
    Status exchange(Request& request, uint16_t flags, const Visitor& visit);
    // Waits for a datagram, and receives it and some that follow. Returns an errno, or 0.
    int receive(std::vector<std::string_view>& datagrams);

    std::unique_ptr<char[]> buffer_;  // NOLINT(modernize-avoid-c-arrays): a vector would fill it
    std::unique_ptr<mnl_socket, int (*)(mnl_socket*)> socket_;
    int open_error_ = 0;
    uint32_t sequence_ = 0;
};

}  // namespace softib::netlink
