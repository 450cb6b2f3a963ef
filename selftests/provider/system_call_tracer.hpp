// SPDX-License-Identifier: GPL-2.0
// Records the system calls of a function, and can make them fail.
#pragma once

#include <linux/seccomp.h>

#include <functional>
#include <vector>

namespace softib::test {

using SystemCalls = std::vector<long>;

// Called before each system call. Returns zero to let it run, or an errno to fail it with.
using Interceptor = std::function<int(const seccomp_data&)>;

// Runs `body` in a thread of its own, and returns the numbers of the system calls that it made.
SystemCalls trace(const std::function<void()>& body, const Interceptor& interceptor = {});

}  // namespace softib::test
