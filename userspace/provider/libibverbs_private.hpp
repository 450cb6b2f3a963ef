// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
// What the provider needs of libibverbs' private ABI 34, for which no header is shipped.
// These layouts hold from rdma-core 39 to 56. A mistake here is silent: selftests/provider
// calls every verb through the installed library to catch one.
#pragma once

#include <infiniband/verbs.h>

#include <array>
#include <cstddef>
#include <cstdint>

namespace softib::abi {

// Pointer-sized fields that the provider leaves zero.
template <std::size_t kCount>
using Unused = std::array<void*, kCount>;

struct Device {
    ibv_device device;
    Unused<16> library_state;  // more than libibverbs uses
};

struct Mr {
    ibv_mr mr;
    int kind;  // zero: ordinary memory
    int access;
};

struct Qp {
    union {
        ibv_qp qp;
        ibv_qp_ex extended;
    };
    // Flags that say the QP is extended or XRC. They move when ibv_qp_ex grows: hence the room.
    Unused<8> library_state;
};

// One entry of a table that ends with a zeroed one.
struct Match {
    static constexpr std::uint8_t kByDriverId = 3;

    void* provider_data;
    std::uint64_t driver_id;
    std::uint16_t pci_vendor;
    std::uint16_t pci_device;
    std::uint8_t kind;
};

struct Driver {
    const char* name;
    std::uint32_t oldest_uverbs_abi;
    std::uint32_t newest_uverbs_abi;
    const Match* matches;
    Unused<2> before_alloc_context;
    verbs_context* (*alloc_context)(ibv_device*, int command_fd, void*);
    Unused<1> before_alloc_device;
    Device* (*alloc_device)(void*);
    void (*free_device)(Device*);
};

// One slot a verb, in alphabetical order. libibverbs answers EOPNOTSUPP for an empty slot.
struct Verbs {
    Unused<5> slots_0_to_4;
    ibv_pd* (*alloc_pd)(ibv_context*);
    Unused<7> slots_6_to_12;
    ibv_ah* (*create_ah)(ibv_pd*, ibv_ah_attr*);
    Unused<1> slot_14;
    ibv_cq* (*create_cq)(ibv_context*, int entries, ibv_comp_channel*, int vector);
    Unused<3> slots_16_to_18;
    ibv_qp* (*create_qp)(ibv_pd*, ibv_qp_init_attr*);
    Unused<6> slots_20_to_25;
    int (*dealloc_pd)(ibv_pd*);
    Unused<1> slot_27;
    int (*dereg_mr)(Mr*);
    int (*destroy_ah)(ibv_ah*);
    Unused<1> slot_30;
    int (*destroy_cq)(ibv_cq*);
    Unused<2> slots_32_to_33;
    int (*destroy_qp)(ibv_qp*);
    Unused<4> slots_35_to_38;
    void (*free_context)(ibv_context*);
    Unused<7> slots_40_to_46;
    int (*modify_qp)(ibv_qp*, ibv_qp_attr*, int mask);
    Unused<5> slots_48_to_52;
    int (*poll_cq)(ibv_cq*, int count, ibv_wc*);
    int (*post_recv)(ibv_qp*, ibv_recv_wr*, ibv_recv_wr**);
    int (*post_send)(ibv_qp*, ibv_send_wr*, ibv_send_wr**);
    Unused<2> slots_56_to_57;
    int (*query_device)(ibv_context*, const ibv_query_device_ex_input*, ibv_device_attr_ex*,
                        std::size_t size);
    Unused<1> slot_59;
    int (*query_port)(ibv_context*, std::uint8_t port, ibv_port_attr*);
    int (*query_qp)(ibv_qp*, ibv_qp_attr*, int mask, ibv_qp_init_attr*);
    Unused<6> slots_62_to_67;
    ibv_mr* (*reg_mr)(ibv_pd*, void* address, std::size_t length, std::uint64_t iova, int access);
    int (*req_notify_cq)(ibv_cq*, int solicited_only);
    Unused<6> slots_70_to_75;
};
static_assert(sizeof(Verbs) == 76 * sizeof(void*));

extern "C" {

void verbs_register_driver_34(const Driver* driver);

// Allocates with calloc(). Takes over `command_fd`, and closes it on failure.
verbs_context* _verbs_init_and_alloc_context(ibv_device* device, int command_fd, std::size_t size,
                                             void* offset, std::uint32_t driver_id);
void verbs_set_ops(verbs_context* context, const Verbs* verbs);

// Closes the descriptors; the caller frees the memory.
void verbs_uninit_context(verbs_context* context);

// Whether RDMAV_ALLOW_DISASSOC_DESTROY is set.
extern bool verbs_allow_disassociate_destroy;
}

}  // namespace softib::abi
