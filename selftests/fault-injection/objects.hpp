// SPDX-License-Identifier: GPL-2.0
// The kinds of object that softib-fail-each creates.
#pragma once

#include <functional>
#include <string>

namespace softib::stress {

// One attempt to create an object. Allocations are failed only during @make.
struct Attempt {
    std::function<int()> make;  // returns an errno
    std::function<void()> remove;
};

using AttemptFactory = std::function<Attempt()>;

// @place is a netdev for what the administrator makes, and a device for what a program makes.
AttemptFactory find_object_kind(const std::string& name, const std::string& place);

}  // namespace softib::stress
