// SPDX-License-Identifier: GPL-2.0
// Runs tests that have two sides. The same body runs as requester and as responder, in two threads
// or in two processes that a socket connects.
#pragma once

#include <sys/types.h>

#include <functional>

#include "support/pair/endpoint.hpp"

namespace softib::test {

// Thrown by a body that cannot run here.
struct Skip : std::runtime_error {
    using std::runtime_error::runtime_error;
};

struct Verdict {
    std::string failure;
    std::string skip;
};

// Makes this process one side. The process at the other end of @channel is the other.
void start_one_side(Channel channel);
void start_both_sides();
Verdict run_on_both_sides(const std::function<void()>& body);

// These functions refer to the side that the calling thread runs.
Channel& channel();
inline bool is_requester() {
    return channel().role() == Role::kRequester;
}
inline bool is_responder() {
    return !is_requester();
}
// Returns once the other side has called it too.
inline void barrier() {
    channel().exchange(true);
}

inline bool both_support(ibv_qp_type type) {
    const bool own = type != IBV_QPT_XRC_SEND || device().can(IBV_DEVICE_XRC);
    return channel().exchange(own) && own;
}

// A forked process that opens the device again and runs a function, which fails by throwing.
class Child {
public:
    explicit Child(const std::function<void(Channel&)>& body) : Child(body, Channel::pair()) {}
    Child(const Child&) = delete;
    ~Child();

    Channel& channel() { return channel_; }
    // Waits for its end, and throws if it failed.
    void join();

private:
    Child(const std::function<void(Channel&)>& body, std::pair<Channel, Channel> ends);

    Channel channel_;
    pid_t pid_;
};

}  // namespace softib::test
