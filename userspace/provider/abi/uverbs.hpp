// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
// Commands of the kernel's public uverbs ABI. Each function returns zero or an errno.
#pragma once

#include <infiniband/verbs.h>
#include <rdma/ib_user_ioctl_cmds.h>
#include <rdma/ib_user_verbs.h>
#include <rdma/rdma_user_ioctl_cmds.h>
#include <rdma/softib-abi.h>

#include <array>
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

// One uverbs ioctl method. CQs, QPs and SRQs are created with methods, because only a method can
// name the descriptor for their events. With a write command, an importing process's events would
// go to the process that opened the device.
class Method {
public:
    Method(std::uint16_t object, std::uint16_t method) : object_(object), method_(method) {}

    // The bytes must last until the method has run.
    Method& input(std::uint16_t id, Input bytes);
    Method& output(std::uint16_t id, Output bytes);

    template <class T>
    requires(sizeof(T) <= sizeof(std::uint64_t)) Method& value(std::uint16_t id, T value) {
        return input(id, in(value));
    }

    // Adds the pointer that the kernel returns in the object's events.
    Method& user_handle(std::uint16_t id, const void* object) {
        return value(id, std::uint64_t{reinterpret_cast<std::uintptr_t>(object)});
    }

    // Adds an object's handle or a file descriptor.
    Method& object(std::uint16_t id, std::int64_t handle) { return add(id, 0, handle); }

    int run(const ibv_context* context);

    // Runs a method that destroys an object. A removed device counts as for uverbs::destroy().
    int destroy(const ibv_context* context);

    // Runs a method that creates an object, and returns its handle from attribute `id`.
    int create(const ibv_context* context, std::uint16_t id, std::uint32_t& handle);

private:
    static constexpr std::size_t kMaxAttributes = 14;

    Method& add(std::uint16_t id, std::size_t size, std::uint64_t data);

    // The kernel reads these two as one buffer.
    std::array<std::byte, sizeof(ib_uverbs_ioctl_hdr)> header_;
    std::array<ib_uverbs_attr, kMaxAttributes> attributes_;
    std::uint16_t object_;
    std::uint16_t method_;
    std::uint16_t count_ = 0;
};

// Runs a write command. The kernel does not read the request's `response` field; leave it zero.
int execute(const ibv_context* context, std::uint32_t command, Input request, Output response = {},
            Output module_response = {});

// As execute(), for one step of resizing a ring.
int resize(const ibv_context* context, std::uint32_t command, Input request, Output response,
           softib_resize_req step, softib_resize_resp& offer);

// As execute(), but a removed device counts as success if the user asked libibverbs for that.
// `response` is then left as it was.
int destroy(const ibv_context* context, std::uint32_t command, Input request, Output response = {});

// Sends GET_CONTEXT, which must be the first command on the descriptor.
int get_context(int command_fd, std::uint32_t ring_abi, ib_uverbs_get_context_resp& response);

}  // namespace softib::uverbs
