// SPDX-License-Identifier: GPL-2.0
#pragma once

#include <unistd.h>

#include <cerrno>
#include <cstring>

#include "util/error.hpp"

namespace softib {

// Owns what the system call named `call` returned. Its failure is an Error.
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
