// SPDX-License-Identifier: GPL-2.0
// A memory window for tests, and the local work requests that bind and invalidate it.
#pragma once

#include "support/pair/failures.hpp"

namespace softib::test {

constexpr unsigned kBindable = IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_MW_BIND;
constexpr uint64_t kLocalId = 1 << 20;

inline void expect_local(Endpoint& endpoint, ibv_wc_opcode opcode, ibv_wc_status status) {
    const ibv_wc completion = endpoint.sends.next();
    EXPECT_EQ(completion.wr_id, kLocalId);
    EXPECT_EQ(completion.status, status);
    if (status == IBV_WC_SUCCESS) {
        EXPECT_EQ(completion.opcode, opcode);
    }
}

inline void invalidate(Endpoint& endpoint, uint32_t key, ibv_wc_status status = IBV_WC_SUCCESS) {
    endpoint.qp.post({{.id = kLocalId, .opcode = IBV_WR_LOCAL_INV, .key = key}});
    expect_local(endpoint, IBV_WC_LOCAL_INV, status);
}

// ibv_dealloc_mw is static, and so cannot be part of a type that files share.
inline int free_window(ibv_mw* window) {
    return ibv_dealloc_mw(window);
}

// A window, and a region over all of an endpoint's memory that gives no remote right by itself.
class Window {
public:
    Window(Endpoint& endpoint, ibv_mw_type type, unsigned region_access = kBindable,
           ibv_pd* domain = device().domain())
        : endpoint_(endpoint),
          region_(endpoint.memory.register_mr(
              domain, {Memory::kMargin, static_cast<uint32_t>(endpoint.memory.region().length)},
              region_access)),
          window_(checked(ibv_alloc_mw(domain, type), "ibv_alloc_mw")),
          key_(window_->rkey) {}

    RemoteBuffer bind(Piece piece, unsigned access = kRemoteAccess,
                      ibv_wc_status status = IBV_WC_SUCCESS) {
        const ibv_mw_bind_info binding{region_.get(), endpoint_.memory.address(piece.offset),
                                       piece.length, access};
        if (window_->type == IBV_MW_TYPE_1) {
            ibv_mw_bind wanted{kLocalId, IBV_SEND_SIGNALED, binding};
            check(ibv_bind_mw(endpoint_.qp.get(), window_.get(), &wanted), "ibv_bind_mw");
            key_ = window_->rkey;
        } else {
            key_ = ibv_inc_rkey(key_);
            endpoint_.qp.post({{.id = kLocalId,
                                .opcode = IBV_WR_BIND_MW,
                                .key = key_,
                                .window = window_.get(),
                                .binding = binding}});
        }
        expect_local(endpoint_, IBV_WC_BIND_MW, status);
        return {(access & IBV_ACCESS_ZERO_BASED) != 0 ? 0 : binding.addr, key_};
    }

    // Revokes the binding: a bind of length zero for type 1, and an invalidation for type 2.
    void unbind() {
        if (window_->type == IBV_MW_TYPE_1) {
            bind({Memory::kMargin, 0}, 0);
        } else {
            invalidate(endpoint_, key_);
        }
    }

    void free() { window_.reset(); }
    ibv_mr* region() const { return region_.get(); }

private:
    Endpoint& endpoint_;
    Region region_;
    Owned<ibv_mw, free_window> window_;
    uint32_t key_;
};

}  // namespace softib::test
