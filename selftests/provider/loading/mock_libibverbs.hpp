// SPDX-License-Identifier: GPL-2.0
// The interface of the mock libibverbs.
#pragma once

#include <cstddef>

namespace softib::test {

// The defaults are those of rdma-core 65.
struct Shape {
    std::size_t slots = 93;
    std::size_t slot_of_post_send = 64;
    std::size_t context_growth = 6;
};

}  // namespace softib::test

// Loads the provider, and opens a device. Returns ENODEV if the provider did not register, ENOMEM
// if it went on to allocate a context, and otherwise the errno that it set.
extern "C" int mock_open_device(const char* provider, softib::test::Shape release);
