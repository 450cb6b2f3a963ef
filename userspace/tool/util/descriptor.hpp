// SPDX-License-Identifier: GPL-2.0
// A file descriptor that closes itself, and the check of a system call's result.
#pragma once

#include <unistd.h>

#include <cerrno>
#include <cstring>

#include "util/error.hpp"

namespace softib {

// Throws Error if `result` is negative. The message says what the call was to do.
template <typename... Args>
void check_call(long result, fmt::format_string<Args...> action, Args&&... args) {
    if (const int error = errno; result < 0) {
        throw Error("cannot {}: {}", fmt::format(action, std::forward<Args>(args)...),
                    std::strerror(error));
    }
}

// `number` is the result of the system call named `call`. The constructor throws Error if it is
// negative.
class Descriptor {
public:
    Descriptor(int number, std::string_view call) : number_(number) {
        if (number < 0) {
            throw Error("{} failed: {}", call, std::strerror(errno));
        }
    }
    Descriptor(const Descriptor&) = delete;
    Descriptor& operator=(const Descriptor&) = delete;
    ~Descriptor() { close(number_); }

    int get() const { return number_; }

private:
    int number_;
};

}  // namespace softib
