// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
// A libibverbs in this process. The provider is linked with none: the private symbols have another
// version in each ABI, and a Python wheel brings a copy of the library under another name.
#pragma once

#include "abi/layout.hpp"

namespace softib {

// Each library gets its own copy of the driver, so a device leads to the library that listed it.
struct Libibverbs : abi::Driver {
    static const Libibverbs& of(const ibv_device* device) {
        return *static_cast<const Libibverbs*>(
            reinterpret_cast<const abi::Device*>(device)->driver);
    }

    // Null for a release that the provider does not know. The members below are then not used.
    const abi::Layout* layout;
    abi::InitAndAllocContext* init_and_alloc_context;
    abi::SetOps* set_ops;
    abi::UninitContext* uninit_context;
    ibv_qp_ex* (*qp_to_qp_ex)(ibv_qp*);
    const bool* allow_disassociate_destroy;  // whether RDMAV_ALLOW_DISASSOC_DESTROY is set
    bool has_active_speed_ex;                // whether ibv_port_attr is abi::PortAttr
};

// Registers `driver` with each loaded libibverbs whose private ABI is known. If there is no
// libibverbs yet, this loads libibverbs.so.1.
void register_with_libibverbs(const abi::Driver& driver);

}  // namespace softib
