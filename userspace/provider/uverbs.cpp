// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "uverbs.hpp"

#include <rdma/ib_user_ioctl_cmds.h>
#include <rdma/rdma_user_ioctl_cmds.h>
#include <rdma/softib-abi.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstring>

#include "libibverbs_private.hpp"

namespace softib::uverbs {
namespace {

// A command wrapped in an ioctl. Unlike write(), that still works after fork() or setuid().
class Invocation {
public:
    void add_input(std::uint16_t id, Input bytes) {
        std::uint64_t value = reinterpret_cast<std::uintptr_t>(bytes.data());
        if (bytes.size() <= sizeof value) {  // short input travels in place of its address
            std::memcpy(&value, bytes.data(), bytes.size());
        }
        add(id, bytes.size(), value);
    }

    void add_output(std::uint16_t id, Output bytes) {
        if (!bytes.empty()) {
            add(id, bytes.size(), reinterpret_cast<std::uintptr_t>(bytes.data()));
        }
    }

    int run(int command_fd) {
        ib_uverbs_ioctl_hdr header{};
        header.length = length_;
        header.object_id = UVERBS_OBJECT_DEVICE;
        header.method_id = UVERBS_METHOD_INVOKE_WRITE;
        header.num_attrs = (length_ - sizeof header) / sizeof(ib_uverbs_attr);
        header.driver_id = SOFTIB_DRIVER_ID;
        std::memcpy(buffer_.data(), &header, sizeof header);
        return ioctl(command_fd, RDMA_VERBS_IOCTL, buffer_.data()) == 0 ? 0 : errno;
    }

private:
    static constexpr std::size_t kMaxAttributes = 4;
    static constexpr std::size_t kMaxLength =
        sizeof(ib_uverbs_ioctl_hdr) + kMaxAttributes * sizeof(ib_uverbs_attr);

    void add(std::uint16_t id, std::size_t size, std::uint64_t data) {
        ib_uverbs_attr attribute{};
        attribute.attr_id = id;
        attribute.len = size;
        attribute.flags = UVERBS_ATTR_F_MANDATORY;
        attribute.data = data;
        std::memcpy(&buffer_[length_], &attribute, sizeof attribute);
        length_ += sizeof attribute;
    }

    alignas(ib_uverbs_ioctl_hdr) std::array<std::byte, kMaxLength> buffer_;
    std::size_t length_ = sizeof(ib_uverbs_ioctl_hdr);
};

}  // namespace

int execute(const ibv_context* context, std::uint32_t command, Input request, Output response,
            Output module_response) {
    Invocation invocation;
    invocation.add_input(UVERBS_ATTR_WRITE_CMD, in(std::uint64_t{command}));
    invocation.add_input(UVERBS_ATTR_CORE_IN, request);
    invocation.add_output(UVERBS_ATTR_CORE_OUT, response);
    invocation.add_output(UVERBS_ATTR_UHW_OUT, module_response);
    return invocation.run(context->cmd_fd);
}

int destroy(const ibv_context* context, std::uint32_t command, Input request, Output response) {
    const int error = execute(context, command, request, response);
    return error == EIO && abi::verbs_allow_disassociate_destroy ? 0 : error;
}

// By write(), which hands back the module's errno unchanged; the ioctl reserves one for itself.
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
