// SPDX-License-Identifier: GPL-2.0
// The exceptions that end a command with a message for the user.
#pragma once

#include <stdexcept>

#include <fmt/core.h>

namespace softib {

// Ends the command with status 1. The message is escaped when it is printed.
class Error : public std::runtime_error {
public:
    template <typename... Args>
    explicit Error(fmt::format_string<Args...> format, Args&&... args)
        : std::runtime_error(fmt::format(format, std::forward<Args>(args)...)) {}
};

// A mistake in the command line, which ends the command with status 2.
class UsageError : public Error {
public:
    using Error::Error;
};

}  // namespace softib
