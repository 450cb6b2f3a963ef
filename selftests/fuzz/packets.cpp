// SPDX-License-Identifier: GPL-2.0
// Fuzzes the reception of InfiniBand packets.
#include "harness/packet_fuzzer.hpp"

int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
    softib::fuzz::Input input(data, size);
    softib::fuzz::fuzz_packets(input, false);
    return 0;
}
