// SPDX-License-Identifier: GPL-2.0
// An owned file descriptor, and waits for one to become readable.
#pragma once

#include <poll.h>
#include <unistd.h>

#include <chrono>
#include <utility>

#include "support/util/checks.hpp"

namespace softib::test {

class Descriptor {
public:
    Descriptor(int fd, const char* call) : fd_(checked(fd, call)) {}
    Descriptor(Descriptor&& other) noexcept : fd_(std::exchange(other.fd_, -1)) {}
    ~Descriptor() {
        if (fd_ >= 0) {
            close(fd_);
        }
    }

    int get() const { return fd_; }

private:
    int fd_;
};

inline bool readable(int fd, std::chrono::milliseconds within) {
    pollfd wanted{.fd = fd, .events = POLLIN, .revents = 0};
    int ready = 0;
    do {
        ready = poll(&wanted, 1, static_cast<int>(within.count()));
    } while (ready < 0 && errno == EINTR);
    return checked(ready, "poll") > 0;
}

inline void await_readable(int fd, const std::string& what, int patiences = 1) {
    if (!readable(fd, patiences * options().patience)) {
        throw std::runtime_error("timed out waiting for " + what);
    }
}

}  // namespace softib::test
