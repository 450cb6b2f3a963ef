// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
// Registers the provider with libibverbs when this library is loaded.
#include <rdma/softib-abi.h>

#include "abi/libibverbs.hpp"
#include "util/object.hpp"
#include "verbs/verbs.hpp"

namespace softib {
namespace {

constexpr std::array<abi::Match, 2> kMatches = [] {
    std::array<abi::Match, 2> matches{};
    matches[0].kind = abi::Match::kByDriverId;
    matches[0].driver_id = SOFTIB_DRIVER_ID;
    return matches;
}();

constexpr abi::Driver kDriver = [] {
    abi::Driver driver{};
    driver.name = "softib";
    driver.oldest_uverbs_abi = SOFTIB_UVERBS_ABI_VERSION;
    driver.newest_uverbs_abi = SOFTIB_UVERBS_ABI_VERSION;
    driver.matches = kMatches.data();
    driver.alloc_context = alloc_context;
    driver.import_context = import_context;
    driver.alloc_device = [](void*) { return allocate<abi::Device>().release(); };
    driver.free_device = [](abi::Device* device) { dispose(device); };
    return driver;
}();

[[gnu::constructor]] void register_driver() {
    register_with_libibverbs(kDriver);
}

}  // namespace
}  // namespace softib
