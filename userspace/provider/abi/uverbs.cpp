// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
// Encodes uverbs commands and methods, and sends them to the kernel.
#include "abi/uverbs.hpp"

#include <sys/ioctl.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>

#include "verbs/context.hpp"

namespace softib::uverbs {
namespace {

// Wraps a command in an ioctl. Unlike write(), that still works after fork() or setuid().
Method invocation(std::uint32_t command, Input request, Output response, Output module_response) {
    Method method(UVERBS_OBJECT_DEVICE, UVERBS_METHOD_INVOKE_WRITE);
    method.value(UVERBS_ATTR_WRITE_CMD, std::uint64_t{command})
        .input(UVERBS_ATTR_CORE_IN, request)
        .output(UVERBS_ATTR_CORE_OUT, response)
        .output(UVERBS_ATTR_UHW_OUT, module_response);
    return method;
}

int result_of_destruction(const ibv_context* context, int error) {
    return error == EIO && *Context::from(context).library->allow_disassociate_destroy ? 0 : error;
}

}  // namespace

Method& Method::input(std::uint16_t id, Input bytes) {
    std::uint64_t data = reinterpret_cast<std::uintptr_t>(bytes.data());
    // The ABI passes up to 8 bytes inline, in place of the pointer.
    if (bytes.size() <= sizeof data) {
        std::memcpy(&data, bytes.data(), bytes.size());
    }
    return add(id, bytes.size(), data);
}

Method& Method::output(std::uint16_t id, Output bytes) {
    return bytes.empty() ? *this
                         : add(id, bytes.size(), reinterpret_cast<std::uintptr_t>(bytes.data()));
}

Method& Method::add(std::uint16_t id, std::size_t size, std::uint64_t data) {
    ib_uverbs_attr attribute{};
    attribute.attr_id = id;
    attribute.len = size;
    attribute.flags = UVERBS_ATTR_F_MANDATORY;
    attribute.data = data;
    attributes_[count_++] = attribute;
    return *this;
}

int Method::run(const ibv_context* context) {
    static_assert(offsetof(Method, attributes_) == sizeof(ib_uverbs_ioctl_hdr));
    ib_uverbs_ioctl_hdr header{};
    header.length = sizeof header + count_ * sizeof(ib_uverbs_attr);
    header.object_id = object_;
    header.method_id = method_;
    header.num_attrs = count_;
    header.driver_id = SOFTIB_DRIVER_ID;
    std::memcpy(header_.data(), &header, sizeof header);
    return ioctl(context->cmd_fd, RDMA_VERBS_IOCTL, this) == 0 ? 0 : errno;
}

int Method::destroy(const ibv_context* context) {
    return result_of_destruction(context, run(context));
}

int Method::create(const ibv_context* context, std::uint16_t id, std::uint32_t& handle) {
    const int error = object(id, 0).run(context);
    handle = attributes_[count_ - 1].data;
    return error;
}

int execute(const ibv_context* context, std::uint32_t command, Input request, Output response,
            Output module_response) {
    return invocation(command, request, response, module_response).run(context);
}

int resize(const ibv_context* context, std::uint32_t command, Input request, Output response,
           softib_resize_req step, softib_resize_resp& offer) {
    return invocation(command, request, response, out(offer))
        .value(UVERBS_ATTR_UHW_IN, step)
        .run(context);
}

int destroy(const ibv_context* context, std::uint32_t command, Input request, Output response) {
    return result_of_destruction(context, execute(context, command, request, response));
}

// Uses write(), which returns the module's errno unchanged. The ioctl path reserves one errno for
// its own use.
int get_context(int command_fd, std::uint32_t ring_abi, ib_uverbs_get_context_resp& response) {
    constexpr std::size_t kWord = 4;
    struct {
        ib_uverbs_cmd_hdr header;
        std::uint64_t response;
        softib_alloc_context_req module_request;
    } request{{IB_USER_VERBS_CMD_GET_CONTEXT, sizeof request / kWord, sizeof response / kWord},
              reinterpret_cast<std::uintptr_t>(&response),
              {ring_abi, 0}};
    return write(command_fd, &request, sizeof request) < 0 ? errno : 0;
}

}  // namespace softib::uverbs
