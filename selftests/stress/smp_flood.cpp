// SPDX-License-Identifier: GPL-2.0
// softib-smp-flood: sends SMPs to a node without pause, while teardown.sh removes that node.
#include <endian.h>
#include <infiniband/umad.h>
#include <infiniband/umad_sm.h>

#include <cstdio>
#include <cstring>
#include <vector>

#include "common.hpp"

namespace softib::stress {
namespace {

constexpr const char* usage =
    "usage: softib-smp-flood DEVICE\n"
    "Asks the node at the other end of DEVICE's cable for SMInfo, without end, and without\n"
    "waiting for the answers. An HCA leaves that attribute to its host.\n";

constexpr int port_number = 1;
constexpr uint16_t permissive_lid = 0xffff;

// libibumad returns a negative errno.
int checked_umad(int result, const std::string& what) {
    check(result < 0 ? -result : 0, what);
    return result;
}

umad_smp sm_info_request(uint64_t transaction) {
    umad_smp smp{};
    smp.base_version = UMAD_BASE_VERSION;
    smp.mgmt_class = UMAD_CLASS_SUBN_DIRECTED_ROUTE;
    smp.class_version = 1;
    smp.method = UMAD_METHOD_GET;
    smp.tid = htobe64(transaction);
    smp.attr_id = htobe16(UMAD_SM_ATTR_SM_INFO);
    smp.dr_slid = permissive_lid;
    smp.dr_dlid = permissive_lid;
    smp.hop_cnt = 1;
    smp.initial_path[1] = port_number;
    return smp;
}

[[noreturn]] void flood(const std::string& device) {
    const int port = checked_umad(umad_open_port(device.c_str(), port_number), device);
    const int agent = checked_umad(
        umad_register(port, UMAD_CLASS_SUBN_DIRECTED_ROUTE, 1, 0, nullptr), "umad_register");
    std::vector<char> buffer(umad_size() + sizeof(umad_smp));
    umad_set_addr(buffer.data(), permissive_lid, 0, 0, 0);
    for (uint64_t transaction = 1;; transaction++) {
        const umad_smp smp = sm_info_request(transaction);
        std::memcpy(umad_get_mad(buffer.data()), &smp, sizeof(smp));
        checked_umad(umad_send(port, agent, buffer.data(), sizeof(smp), 0, 0), "umad_send");
    }
}

}  // namespace
}  // namespace softib::stress

int main(int argc, char** argv) {
    if (argc != 2) {
        std::fputs(softib::stress::usage, stderr);
        return 2;
    }
    try {
        softib::stress::flood(argv[1]);
    } catch (const std::exception& error) {
        std::fprintf(stderr, "softib-smp-flood: %s\n", error.what());
        return 1;
    }
}
