// SPDX-License-Identifier: GPL-2.0
// The fixture of the provider's tests that need a device.
#pragma once

#include <gtest/gtest.h>
#include <infiniband/verbs.h>

#include <array>
#include <functional>
#include <memory>
#include <system_error>

namespace softib::test {

template <class T>
using Handle = std::unique_ptr<T, int (*)(T*)>;

template <class T>
Handle<T> own(T* object, int (*destroy)(T*)) {
    if (!object) {
        throw std::system_error(errno, std::generic_category(), typeid(T).name());
    }
    return {object, destroy};
}

// The errno of a verb that returns a pointer, or zero if it succeeded.
inline int error_of(const void* result) {
    return result ? 0 : errno;
}

// Whether `condition` came true before a generous deadline.
bool eventually(const std::function<bool()>& condition);
bool readable(int fd);

// The release of rdma-core that the file name of the loaded libibverbs shows.
int loaded_release();

// Null, with errno set, on failure.
ibv_context* open_device();

// An open device with one object of each kind that a QP needs.
class ProviderTest : public testing::Test {
protected:
    static constexpr std::uint8_t kPort = 1;
    static constexpr std::uint32_t kQkey = 0x1234;
    static constexpr std::uint32_t kPsn = 0x4321;
    static constexpr int kRemoteAccess =
        IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_READ | IBV_ACCESS_REMOTE_ATOMIC;
    static constexpr int kAccess = IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_MW_BIND | kRemoteAccess;

    ibv_qp_init_attr qp_request(ibv_qp_type type) const;
    ibv_ah_attr own_address() const;
    Handle<ibv_qp> create_qp(ibv_qp_type type = IBV_QPT_RC) const;

    ibv_qp_init_attr_ex extended_request(ibv_qp_type type, std::uint64_t operations = 0) const;
    Handle<ibv_srq> create_srq() const;

    // The attributes for every transition of a QP that is connected to `peer`.
    ibv_qp_attr attributes_for(const ibv_qp* peer) const;
    // Makes one state transition. A QP without a peer is connected to itself.
    int move_to(ibv_qp* qp, ibv_qp_state state, const ibv_qp* peer = nullptr) const;
    void make_ready(ibv_qp* qp, const ibv_qp* peer = nullptr) const;
    Handle<ibv_qp> create_ready_qp(ibv_qp_type type = IBV_QPT_RC) const;

    // These post a request without data; the send is a signalled WRITE.
    static int post_write(ibv_qp* qp, std::uint64_t id = 0);
    static int post_receive(ibv_qp* qp, std::uint64_t id = 0);
    static int post_receive(ibv_srq* srq, std::uint64_t id = 0);

    ibv_sge sge(std::size_t offset, std::uint32_t length) const;
    ibv_wc next_completion() const;
    static ibv_async_event next_event(ibv_context* source);

    alignas(4096) std::array<char, 4096> memory{};
    Handle<ibv_context> context = own(open_device(), ibv_close_device);
    Handle<ibv_pd> pd = own(ibv_alloc_pd(context.get()), ibv_dealloc_pd);
    Handle<ibv_mr> mr =
        own(ibv_reg_mr(pd.get(), memory.data(), memory.size(), kAccess), ibv_dereg_mr);
    Handle<ibv_comp_channel> channel =
        own(ibv_create_comp_channel(context.get()), ibv_destroy_comp_channel);
    Handle<ibv_cq> cq =
        own(ibv_create_cq(context.get(), 100, &memory, channel.get(), 0), ibv_destroy_cq);
};

}  // namespace softib::test
