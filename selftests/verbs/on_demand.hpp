// SPDX-License-Identifier: GPL-2.0
// On-demand MRs for tests, and QPs that move bytes into and out of them.
#pragma once

#include <algorithm>
#include <fstream>

#include "support/pair/pair_test.hpp"
#include "support/util/address_space.hpp"
#include "support/verbs/mapping.hpp"

namespace softib::test {

constexpr unsigned kOnDemand = kAllAccess | IBV_ACCESS_ON_DEMAND;

inline Region register_range(void* start, size_t length, unsigned access = kOnDemand) {
    return Region(checked(ibv_reg_mr(device().domain(), start, length, access), "ibv_reg_mr"));
}

inline Region register_address_space() {
    return register_range(nullptr, SIZE_MAX);
}

// The lkey of a softib MR is also its rkey.
inline ibv_sge sge_of(const ibv_mr& region, const void* start, size_t length) {
    return {reinterpret_cast<uintptr_t>(start), static_cast<uint32_t>(length), region.lkey};
}

// Replaces what is mapped at @start with @file, or with private zeros.
inline void map_over(void* start, size_t length, int file = -1, off_t offset = 0) {
    const int kind = file < 0 ? MAP_PRIVATE | MAP_ANONYMOUS : MAP_SHARED;
    const void* mapped =
        mmap(start, length, PROT_READ | PROT_WRITE, kind | MAP_FIXED, file, offset);
    check(mapped == MAP_FAILED ? errno : 0, "mmap");
}

inline Descriptor new_memfd(size_t size) {
    Descriptor file(memfd_create("softib-verbs", 0), "memfd_create");
    checked(ftruncate(file.get(), static_cast<off_t>(size)), "ftruncate");
    return file;
}

// The figure in the line "@name: 123 kB" of a file in /proc.
inline long kib_in(const char* path, const std::string& name) {
    std::ifstream file(path);
    for (std::string line; std::getline(file, line);) {
        if (line.starts_with(name + ":")) {
            return std::stol(line.substr(name.size() + 1));
        }
    }
    throw std::runtime_error(std::string(path) + " has no " + name);
}

inline int advise(ibv_advise_mr_advice advice, ibv_sge range,
                  uint32_t flags = IBV_ADVISE_MR_FLAG_FLUSH) {
    return ibv_advise_mr(device().domain(), advice, flags, &range, 1);
}

// Two connected QPs of this process, so that an error of the responder's does not flush the
// request.
struct LocalPair : Endpoint {
    explicit LocalPair(const Settings& settings)
        : Endpoint(settings, Role::kRequester), responder(settings, Role::kResponder) {
        qp.set_peer(responder.qp.name());
        responder.qp.set_peer(qp.name());
        qp.bring_to(IBV_QPS_RTS);
        responder.qp.bring_to(IBV_QPS_RTS);
    }

    Endpoint responder;
};

// A pair with pinned memory as the other end of each transfer.
class Copier : public LocalPair {
public:
    Copier() : LocalPair({.memory = size_t{16} * kPageSize, .depth = 4}) {}

    ibv_sge pinned(uint32_t length) const { return memory.sges({{Memory::kMargin, length}})[0]; }

    void start(ibv_wr_opcode opcode, ibv_sge local, ibv_sge remote = {}) {
        qp.post({{.opcode = opcode,
                  .sges = {local},
                  .remote_address = remote.addr,
                  .rkey = remote.lkey}});
    }

    ibv_wc_status status_of(ibv_wr_opcode opcode, ibv_sge local, ibv_sge remote = {}) {
        start(opcode, local, remote);
        return sends.next().status;
    }

    void start_write(ibv_sge to, const Bytes& bytes) {
        std::ranges::copy(bytes, static_cast<uint8_t*>(memory.pointer(Memory::kMargin)));
        start(IBV_WR_RDMA_WRITE, pinned(bytes.size()), to);
    }

    void write(ibv_sge to, const Bytes& bytes) {
        start_write(to, bytes);
        expect_status(sends, 0, IBV_WC_SUCCESS);
    }

    Bytes read(ibv_sge from) {
        start(IBV_WR_RDMA_READ, pinned(from.length), from);
        expect_status(sends, 0, IBV_WC_SUCCESS);
        return memory.accept({{Memory::kMargin, from.length}}, from.length);
    }
};

}  // namespace softib::test
