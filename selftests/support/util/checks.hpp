// SPDX-License-Identifier: GPL-2.0
// Turns failed calls and missed deadlines into exceptions that name the cause.
#pragma once

#include <cerrno>
#include <chrono>
#include <memory>
#include <stdexcept>
#include <string>
#include <system_error>
#include <thread>

#include "support/util/options.hpp"

namespace softib::test {

// For calls that return an errno.
inline void check(int error, const std::string& call) {
    if (error != 0) {
        throw std::system_error(error, std::generic_category(), call);
    }
}

// For calls that set errno.
template <typename T>
T* checked(T* object, const char* call) {
    if (object == nullptr) {
        throw std::system_error(errno, std::generic_category(), call);
    }
    return object;
}

template <std::signed_integral T>
T checked(T result, const char* call) {
    if (result < 0) {
        throw std::system_error(errno, std::generic_category(), call);
    }
    return result;
}

// Returns errno if the call that returned @object failed, and otherwise zero.
inline int error_of(const void* object) {
    return object == nullptr ? errno : 0;
}

// A deleter that ignores errors, because destroying an object fails once its device is removed.
template <auto Destroy>
struct Destroyer {
    template <typename T>
    void operator()(T* object) const {
        Destroy(object);
    }
};

template <typename T, auto Destroy>
using Owned = std::unique_ptr<T, Destroyer<Destroy>>;

// Waits until @holds returns true, or throws after options().patience. It yields the CPU between
// tries, because the other side of the test may need it.
template <typename Condition>
void await(const std::string& what, Condition holds) {
    constexpr unsigned kEagerTries = 20;
    const auto deadline = std::chrono::steady_clock::now() + options().patience;
    for (unsigned tries = 0; !holds(); ++tries) {
        if (tries < kEagerTries) {
            std::this_thread::yield();
        } else if (std::chrono::steady_clock::now() < deadline) {
            std::this_thread::sleep_for(std::chrono::milliseconds(scaled(1, 10)));
        } else if (!holds()) {
            throw std::runtime_error("timed out waiting for " + what);
        } else {
            return;
        }
    }
}

}  // namespace softib::test
