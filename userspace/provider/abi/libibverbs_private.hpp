// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
// The parts of libibverbs' private ABI that the provider uses; distributions ship no header for it.
// The compiler cannot detect a mistake here, so selftests/provider calls every verb through the
// loaded library.
#pragma once

#include <infiniband/verbs.h>

#include <array>
#include <cstddef>
#include <cstdint>

namespace softib::abi {

// Pointer-sized fields that the provider leaves zero.
template <std::size_t kCount>
using Unused = std::array<void*, kCount>;

struct Driver;

struct Device {
    ibv_device device;
    const Driver* driver;
    Unused<16> library_state;  // private to libibverbs, and larger than it needs
};

struct Mr {
    enum Kind { kRegistered = 0, kImported = 2, kDmaBuf = 3 };

    ibv_mr mr;
    Kind kind;
    int access;
};

// Public structures of newer releases, which the headers that the provider is built with may lack.

// struct ibv_mr_init_attr, as far as release 59 has it.
struct MrInitAttr {
    static constexpr std::uint64_t kHasIova = 1 << 0;
    static constexpr std::uint64_t kHasAddress = 1 << 1;
    static constexpr std::uint64_t kHasFd = 1 << 2;
    static constexpr std::uint64_t kHasFdOffset = 1 << 3;

    std::size_t length;
    int access;
    std::uint64_t comp_mask;
    std::uint64_t iova;
    void* address;
    int fd;
    std::uint64_t fd_offset;
};

// struct ibv_port_attr from release 49 on.
struct PortAttr {
    std::array<std::byte, offsetof(ibv_port_attr, port_cap_flags2) + sizeof(std::uint16_t)> older;
    std::uint32_t active_speed_ex;
};

struct CompCntr {
    ibv_context* context;
    std::uint32_t handle;
};

struct CompCntrCaps {
    std::uint64_t max_value;
    std::uint32_t max_counters;
    std::uint32_t supported_qp_attach_ops;
};

struct CompCntrInitAttr {
    std::uint32_t comp_mask;
    std::uint32_t type;
    std::uint32_t flags;
};

struct CompCntrAttachAttr {
    std::uint32_t comp_mask;
    std::uint32_t op_mask;
};

using ChangeCompCntr = int (*)(CompCntr*, std::uint64_t);
using ReadCompCntr = int (*)(CompCntr*, std::uint64_t*);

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

// alloc_context and import_context return the library's own verbs_context.
struct Driver {
    const char* name;
    std::uint32_t oldest_uverbs_abi;
    std::uint32_t newest_uverbs_abi;
    const Match* matches;
    Unused<2> before_alloc_context;
    void* (*alloc_context)(ibv_device*, int command_fd, void*);
    void* (*import_context)(ibv_device*, int command_fd);
    Device* (*alloc_device)(void*);
    void (*free_device)(Device*);
};

// One slot for each verb, in alphabetical order. libibverbs returns EOPNOTSUPP for an empty slot.
// This is the table of the newest release. Unused slots are numbered as in rdma-core 36.
struct Verbs {
    int (*advise_mr)(ibv_pd*, ibv_advise_mr_advice, std::uint32_t flags, ibv_sge*, std::uint32_t);
    Unused<1> alloc_buf;
    ibv_dm* (*alloc_dm)(ibv_context*, ibv_alloc_dm_attr*);
    Unused<1> alloc_dmah;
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
    CompCntr* (*create_comp_cntr)(ibv_context*, CompCntrInitAttr*);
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
    Unused<1> dealloc_dmah;
    int (*dealloc_mw)(ibv_mw*);
    int (*dealloc_pd)(ibv_pd*);
    int (*dealloc_td)(ibv_td*);
    int (*dereg_mr)(Mr*);
    int (*destroy_ah)(ibv_ah*);
    int (*destroy_comp_cntr)(CompCntr*);
    Unused<1> slot_30;
    int (*destroy_cq)(ibv_cq*);
    Unused<2> slots_32_to_33;
    int (*destroy_qp)(ibv_qp*);
    Unused<1> slot_35;
    int (*destroy_srq)(ibv_srq*);
    Unused<1> slot_37;
    int (*detach_mcast)(ibv_qp*, const ibv_gid*, std::uint16_t lid);
    Unused<1> dm_export_dmabuf_fd;
    Unused<1> free_buf;
    void (*free_context)(ibv_context*);
    int (*free_dm)(ibv_dm*);
    int (*get_srq_num)(ibv_srq*, std::uint32_t* number);
    ibv_dm* (*import_dm)(ibv_context*, std::uint32_t handle);
    ibv_mr* (*import_mr)(ibv_pd*, std::uint32_t handle);
    ibv_pd* (*import_pd)(ibv_context*, std::uint32_t handle);
    ChangeCompCntr inc_comp_cntr;
    ChangeCompCntr inc_err_comp_cntr;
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
    int (*post_srq_ops)(ibv_srq*, ibv_ops_wr*, ibv_ops_wr**);
    int (*post_srq_recv)(ibv_srq*, ibv_recv_wr*, ibv_recv_wr**);
    int (*qp_attach_comp_cntr)(ibv_qp*, CompCntr*, CompCntrAttachAttr*);
    int (*query_comp_cntr_caps)(ibv_context*, CompCntrCaps*, std::size_t);
    int (*query_device)(ibv_context*, const ibv_query_device_ex_input*, ibv_device_attr_ex*,
                        std::size_t size);
    Unused<1> slot_59;
    int (*query_port)(ibv_context*, std::uint8_t port, ibv_port_attr*);
    int (*query_port_speed)(ibv_context*, std::uint32_t, std::uint64_t*);
    int (*query_qp)(ibv_qp*, ibv_qp_attr*, int mask, ibv_qp_init_attr*);
    Unused<1> slot_62;
    int (*query_rt_values)(ibv_context*, ibv_values_ex*);
    int (*query_srq)(ibv_srq*, ibv_srq_attr*);
    ReadCompCntr read_comp_cntr;
    Unused<1> slot_65;
    ReadCompCntr read_err_comp_cntr;
    ibv_mr* (*reg_dm_mr)(ibv_pd*, ibv_dm*, std::uint64_t offset, std::size_t length,
                         unsigned access);
    ibv_mr* (*reg_dmabuf_mr)(ibv_pd*, std::uint64_t offset, std::size_t length, std::uint64_t iova,
                             int fd, int access);
    ibv_mr* (*reg_mr)(ibv_pd*, void* address, std::size_t length, std::uint64_t iova, int access);
    ibv_mr* (*reg_mr_ex)(ibv_pd*, MrInitAttr*);
    int (*req_notify_cq)(ibv_cq*, int solicited_only);
    int (*rereg_mr)(Mr*, int changes, ibv_pd*, void* address, std::size_t length, int access);
    int (*resize_cq)(ibv_cq*, int entries);
    ChangeCompCntr set_comp_cntr;
    Unused<1> slot_72;
    ChangeCompCntr set_err_comp_cntr;
    void (*unimport_dm)(ibv_dm*);
    void (*unimport_mr)(ibv_mr*);
    void (*unimport_pd)(ibv_pd*);
};
static_assert(sizeof(Verbs) == 93 * sizeof(void*));

// A slot of Verbs that the tables of earlier releases lack.
struct AddedVerb {
    int release;
    std::size_t offset;
};

inline constexpr auto kAddedVerbs = std::to_array<AddedVerb>({
    {59, offsetof(Verbs, alloc_dmah)},
    {59, offsetof(Verbs, dealloc_dmah)},
    {59, offsetof(Verbs, reg_mr_ex)},
    {62, offsetof(Verbs, dm_export_dmabuf_fd)},
    {62, offsetof(Verbs, query_port_speed)},
    {64, offsetof(Verbs, alloc_buf)},
    {64, offsetof(Verbs, free_buf)},
    {65, offsetof(Verbs, create_comp_cntr)},
    {65, offsetof(Verbs, destroy_comp_cntr)},
    {65, offsetof(Verbs, inc_comp_cntr)},
    {65, offsetof(Verbs, inc_err_comp_cntr)},
    {65, offsetof(Verbs, qp_attach_comp_cntr)},
    {65, offsetof(Verbs, query_comp_cntr_caps)},
    {65, offsetof(Verbs, read_comp_cntr)},
    {65, offsetof(Verbs, read_err_comp_cntr)},
    {65, offsetof(Verbs, set_comp_cntr)},
    {65, offsetof(Verbs, set_err_comp_cntr)},
});

// The layouts that rdma-core has from `release` until the release of the next entry.
struct Layout {
    int release;
    // Its name ends with the number of the private ABI. CMake reads the numbers from here.
    const char* register_driver;
    // The functions in front of query_port in verbs_context, which grows at its start.
    std::size_t context_growth;
};

inline constexpr auto kLayouts = std::to_array<Layout>({
    {36, "verbs_register_driver_34", 0},
    {57, "verbs_register_driver_57", 0},
    {59, "verbs_register_driver_59", 3},
    {62, "verbs_register_driver_59", 4},
    {64, "verbs_register_driver_64", 6},
    {65, "verbs_register_driver_65", 6},
});
inline constexpr int kNewestRelease = 65;

// The functions below take the library's own verbs_context and table of verbs, as void*.

// verbs_register_driver_N()
using RegisterDriver = void(const Driver* driver);

// _verbs_init_and_alloc_context() allocates with calloc(). It takes over `command_fd`, and closes
// it on failure.
using InitAndAllocContext = void*(ibv_device* device, int command_fd, std::size_t size,
                                  void* offset, std::uint32_t driver_id);

// verbs_set_ops() copies each function of the table to what verbs_context::priv points at, and some
// also to the context.
using SetOps = void(void* context, const void* verbs);

// verbs_uninit_context() closes the descriptors; the caller frees the memory.
using UninitContext = void(void* context);

}  // namespace softib::abi
