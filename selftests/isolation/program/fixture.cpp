// SPDX-License-Identifier: GPL-2.0
// The fixture of the misbehaving program's tests, and its pair of connected QPs.
#include "fixture.hpp"

#include <sys/resource.h>

#include <sstream>

namespace softib::test {

void limit_locked_memory(rlim_t bytes) {
    const rlimit limit{bytes, RLIM_INFINITY};
    checked(setrlimit(RLIMIT_MEMLOCK, &limit), "setrlimit");
}

Rings mapped_rings() {
    std::ifstream maps("/proc/self/maps");
    Rings rings;
    for (std::string line; std::getline(maps, line);) {
        uintptr_t start = 0;
        uintptr_t end = 0;
        char dash = 0;
        if (line.find("/uverbs") != std::string::npos &&
            std::istringstream(line) >> std::hex >> start >> dash >> end) {
            rings.emplace_back(reinterpret_cast<uint8_t*>(start), end - start);
        }
    }
    return rings;
}

void Program::TearDown() {
    limit_locked_memory(kLockedLimit);
    other_user->expect_intact();
}

// The members of a derived fixture are destroyed before this runs. Registering an MR makes the
// module uncharge unmapped rings sooner.
Program::~Program() {
    EXPECT_NO_THROW({
        std::make_unique<Mapping>(kPage, 0).reset();
        await("all locked memory to be uncharged", [] { return locked_bytes() == 0; });
    });
}

QpPair::QpPair(const Settings& settings)
    : near(settings, Role::kRequester), far(settings, Role::kResponder) {
    for (Endpoint* end : {&near, &far}) {
        end->memory.store({{Memory::kMargin, static_cast<uint32_t>(settings.memory)}},
                          Bytes(settings.memory, kOwn));
    }
    near.peer() = far.name();
    far.peer() = near.name();
    near.qp.set_peer(far.qp.name());
    far.qp.set_peer(near.qp.name());
    reconnect();
}

void QpPair::reconnect() const {
    near.qp.move(IBV_QPS_RESET);
    far.qp.move(IBV_QPS_RESET);
    far.qp.bring_to(IBV_QPS_RTS);
    near.qp.bring_to(IBV_QPS_RTS);
}

Request QpPair::request(ibv_wr_opcode opcode, uint32_t length) const {
    return {.opcode = opcode,
            .sges = {start_of(near, length)},
            .remote_address = (start_of(far, 0).addr + 7) / 8 * 8,
            .rkey = far.memory.region().rkey,
            .srq_number = far.name().srq_number};
}

}  // namespace softib::test
