// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
// Commands of the kernel's public uverbs ABI. Each function returns zero or an errno.
#pragma once

#include <infiniband/verbs.h>
#include <rdma/ib_user_verbs.h>

#include <cstddef>
#include <cstdint>
#include <span>

namespace softib::uverbs {

using Input = std::span<const std::byte>;
using Output = std::span<std::byte>;

template <class T>
Input in(const T& request) {
    return std::as_bytes(std::span(&request, 1));
}

template <class T>
Output out(T& response) {
    return std::as_writable_bytes(std::span(&response, 1));
}

// The `response` field of a request is not read: leave it zero.
int execute(const ibv_context* context, std::uint32_t command, Input request, Output response = {},
            Output module_response = {});

// As execute(), but a removed device counts as success if the user asked libibverbs for that.
// `response` is then left as it was.
int destroy(const ibv_context* context, std::uint32_t command, Input request, Output response = {});

// The first command on a descriptor.
int get_context(int command_fd, std::uint32_t ring_abi, ib_uverbs_get_context_resp& response);

}  // namespace softib::uverbs
