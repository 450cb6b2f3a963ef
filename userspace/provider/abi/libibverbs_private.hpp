// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
// The parts of libibverbs' private ABI that the provider uses; distributions ship no header for it.
// libibverbs.cmake lists the releases for which these layouts are valid, and selects one. The
// compiler cannot detect a mistake here, so selftests/provider calls every verb through the
// installed library.
#pragma once

#include <infiniband/verbs.h>

#include <array>
#include <cstddef>
#include <cstdint>
#include <type_traits>

namespace softib::abi {

// The releases of rdma-core that have the layouts of this build.
constexpr int kFirstRelease = SOFTIB_RDMA_CORE_FIRST;
constexpr int kLastRelease = SOFTIB_RDMA_CORE_LAST;

// Pointer-sized fields that the provider leaves zero.
template <std::size_t kCount>
using Unused = std::array<void*, kCount>;

// Unused fields that exist only from release kRelease on. With [[no_unique_address]], they take no
// space in earlier releases.
struct Absent {};
template <int kRelease, std::size_t kCount = 1>
using Since = std::conditional_t<kFirstRelease >= kRelease, Unused<kCount>, Absent>;

struct Device {
    ibv_device device;
    Unused<16> library_state;  // private to libibverbs, and larger than it needs
};

struct Mr {
    enum Kind { kRegistered = 0, kImported = 2 };

    ibv_mr mr;
    Kind kind;
    int access;
};

struct Qp {
    static constexpr std::uint32_t kIsExtended = 1 << 1;

    union {
        ibv_qp qp;
        ibv_qp_ex extended;
    };
    // Private to libibverbs. It starts with flags such as kIsExtended, and is oversized because
    // those move when ibv_qp_ex grows.
    Unused<8> library_state;
};

// One entry of the table of devices that the provider matches. A zeroed entry ends the table.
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
    verbs_context* (*import_context)(ibv_device*, int command_fd);
    Device* (*alloc_device)(void*);
    void (*free_device)(Device*);
};

// One slot for each verb, in alphabetical order. libibverbs returns EOPNOTSUPP for an empty slot.
// Slots are numbered as in rdma-core 39.
struct Verbs {
    Unused<1> slot_0;
    [[no_unique_address]] Since<64> alloc_buf;
    Unused<1> slot_1;
    [[no_unique_address]] Since<59> alloc_dmah;
    ibv_mw* (*alloc_mw)(ibv_pd*, ibv_mw_type);
    Unused<1> slot_3;
    ibv_pd* (*alloc_parent_domain)(ibv_context*, ibv_parent_domain_init_attr*);
    ibv_pd* (*alloc_pd)(ibv_context*);
    ibv_td* (*alloc_td)(ibv_context*, ibv_td_init_attr*);
    Unused<2> slots_7_to_8;
    int (*attach_mcast)(ibv_qp*, const ibv_gid*, std::uint16_t lid);
    int (*bind_mw)(ibv_qp*, ibv_mw*, ibv_mw_bind*);
    int (*close_xrcd)(ibv_xrcd*);
    Unused<1> slot_12;
    ibv_ah* (*create_ah)(ibv_pd*, ibv_ah_attr*);
    [[no_unique_address]] Since<65> create_comp_cntr;
    Unused<1> slot_14;
    ibv_cq* (*create_cq)(ibv_context*, int entries, ibv_comp_channel*, int vector);
    ibv_cq_ex* (*create_cq_ex)(ibv_context*, ibv_cq_init_attr_ex*);
    Unused<2> slots_17_to_18;
    ibv_qp* (*create_qp)(ibv_pd*, ibv_qp_init_attr*);
    ibv_qp* (*create_qp_ex)(ibv_context*, ibv_qp_init_attr_ex*);
    Unused<1> slot_21;
    ibv_srq* (*create_srq)(ibv_pd*, ibv_srq_init_attr*);
    ibv_srq* (*create_srq_ex)(ibv_context*, ibv_srq_init_attr_ex*);
    Unused<1> slot_24;
    [[no_unique_address]] Since<59> dealloc_dmah;
    int (*dealloc_mw)(ibv_mw*);
    int (*dealloc_pd)(ibv_pd*);
    int (*dealloc_td)(ibv_td*);
    int (*dereg_mr)(Mr*);
    int (*destroy_ah)(ibv_ah*);
    [[no_unique_address]] Since<65> destroy_comp_cntr;
    Unused<1> slot_30;
    int (*destroy_cq)(ibv_cq*);
    Unused<2> slots_32_to_33;
    int (*destroy_qp)(ibv_qp*);
    Unused<1> slot_35;
    int (*destroy_srq)(ibv_srq*);
    Unused<1> slot_37;
    int (*detach_mcast)(ibv_qp*, const ibv_gid*, std::uint16_t lid);
    [[no_unique_address]] Since<62> dm_export_dmabuf_fd;
    [[no_unique_address]] Since<64> free_buf;
    void (*free_context)(ibv_context*);
    Unused<1> slot_40;
    int (*get_srq_num)(ibv_srq*, std::uint32_t* number);
    Unused<1> slot_42;
    ibv_mr* (*import_mr)(ibv_pd*, std::uint32_t handle);
    ibv_pd* (*import_pd)(ibv_context*, std::uint32_t handle);
    [[no_unique_address]] Since<65, 2> inc_comp_cntrs;
    int (*modify_cq)(ibv_cq*, ibv_modify_cq_attr*);
    Unused<1> slot_46;
    int (*modify_qp)(ibv_qp*, ibv_qp_attr*, int mask);
    Unused<1> slot_48;
    int (*modify_srq)(ibv_srq*, ibv_srq_attr*, int mask);
    Unused<1> slot_50;
    ibv_qp* (*open_qp)(ibv_context*, ibv_qp_open_attr*);
    ibv_xrcd* (*open_xrcd)(ibv_context*, ibv_xrcd_init_attr*);
    int (*poll_cq)(ibv_cq*, int count, ibv_wc*);
    int (*post_recv)(ibv_qp*, ibv_recv_wr*, ibv_recv_wr**);
    int (*post_send)(ibv_qp*, ibv_send_wr*, ibv_send_wr**);
    Unused<1> slot_56;
    int (*post_srq_recv)(ibv_srq*, ibv_recv_wr*, ibv_recv_wr**);
    [[no_unique_address]] Since<65> qp_attach_comp_cntr;
    [[no_unique_address]] Since<65> query_comp_cntr_caps;
    int (*query_device)(ibv_context*, const ibv_query_device_ex_input*, ibv_device_attr_ex*,
                        std::size_t size);
    Unused<1> slot_59;
    int (*query_port)(ibv_context*, std::uint8_t port, ibv_port_attr*);
    [[no_unique_address]] Since<62> query_port_speed;
    int (*query_qp)(ibv_qp*, ibv_qp_attr*, int mask, ibv_qp_init_attr*);
    Unused<1> slot_62;
    int (*query_rt_values)(ibv_context*, ibv_values_ex*);
    int (*query_srq)(ibv_srq*, ibv_srq_attr*);
    [[no_unique_address]] Since<65, 2> read_comp_cntrs;
    Unused<3> slots_65_to_67;
    ibv_mr* (*reg_mr)(ibv_pd*, void* address, std::size_t length, std::uint64_t iova, int access);
    [[no_unique_address]] Since<59> reg_mr_ex;
    int (*req_notify_cq)(ibv_cq*, int solicited_only);
    int (*rereg_mr)(Mr*, int changes, ibv_pd*, void* address, std::size_t length, int access);
    int (*resize_cq)(ibv_cq*, int entries);
    [[no_unique_address]] Since<65, 2> set_comp_cntrs;
    Unused<2> slots_72_to_73;
    void (*unimport_mr)(ibv_mr*);
    void (*unimport_pd)(ibv_pd*);
};
static_assert(sizeof(Verbs) / sizeof(void*) == (kFirstRelease >= 65   ? 93
                                                : kFirstRelease >= 64 ? 83
                                                : kFirstRelease >= 62 ? 81
                                                : kFirstRelease >= 59 ? 79
                                                                      : 76));

#define SOFTIB_QUOTE(text) #text
#define SOFTIB_REGISTER_SYMBOL(abi) "verbs_register_driver_" SOFTIB_QUOTE(abi)

extern "C" {

void verbs_register_driver(const Driver* driver) asm(SOFTIB_REGISTER_SYMBOL(SOFTIB_IBVERBS_ABI));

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
