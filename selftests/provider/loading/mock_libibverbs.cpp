// SPDX-License-Identifier: GPL-2.0
// A libibverbs with private ABI 65 that lists one device, and allocates no context. Its table of
// verbs has the shape that mock_open_device() is given.
#include <dlfcn.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>

#include "abi/libibverbs_private.hpp"
#include "mock_libibverbs.hpp"

namespace {

using namespace softib;

test::Shape shape;
const abi::Driver* registered;

}  // namespace

extern "C" {

bool verbs_allow_disassociate_destroy;

void verbs_register_driver_65(const abi::Driver* driver) {
    registered = driver;
}

// NOLINTNEXTLINE(bugprone-reserved-identifier): the name is libibverbs'
void* _verbs_init_and_alloc_context(ibv_device* /*device*/, int command_fd, std::size_t /*size*/,
                                    void* /*offset*/, std::uint32_t /*driver_id*/) {
    close(command_fd);
    errno = ENOMEM;
    return nullptr;
}

void verbs_set_ops(void** context, void* const* verbs) {
    void** query_port = context + shape.context_growth;
    const auto member = [&](std::size_t offset) -> void*& {
        return query_port[(offset - offsetof(verbs_context, query_port)) / sizeof(void*)];
    };
    std::copy_n(verbs, shape.slots, static_cast<void**>(member(offsetof(verbs_context, priv))));
    member(offsetof(verbs_context, context.ops.post_send)) = verbs[shape.slot_of_post_send];
}

void verbs_uninit_context(void* /*context*/) {}

ibv_qp_ex* ibv_qp_to_qp_ex(ibv_qp* /*qp*/) {
    return nullptr;
}

int mock_open_device(const char* provider, test::Shape release) {
    shape = release;
    if (!dlopen(provider, RTLD_NOW) || !registered) {
        return ENODEV;
    }
    abi::Device device{};
    device.driver = registered;
    std::ranges::copy("ib0", device.device.name);
    registered->alloc_context(&device.device, dup(STDIN_FILENO), nullptr);
    return errno;
}
}
