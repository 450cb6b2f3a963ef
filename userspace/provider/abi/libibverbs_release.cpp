// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
// Reads the release of rdma-core from the file name of the loaded libibverbs.
#include "abi/libibverbs_release.hpp"

#include <dlfcn.h>

#include <array>
#include <charconv>
#include <climits>
#include <cstdlib>
#include <string_view>

#include "abi/libibverbs_private.hpp"

namespace softib {

// libibverbs.so.1 links to libibverbs.so.1.MINOR.RELEASE.PATCH.
std::optional<int> loaded_rdma_core_release() {
    constexpr std::string_view kStem = "/libibverbs.so.1.";
    Dl_info library{};
    std::array<char, PATH_MAX> buffer{};
    if (!dladdr(reinterpret_cast<void*>(&abi::verbs_set_ops), &library) ||
        !realpath(library.dli_fname, buffer.data())) {
        return std::nullopt;
    }
    const std::string_view path = buffer.data();
    const std::size_t stem = path.rfind(kStem);
    const std::size_t dot =
        stem == std::string_view::npos ? stem : path.find('.', stem + kStem.size());
    int release = 0;
    if (dot == std::string_view::npos ||
        std::from_chars(path.data() + dot + 1, path.data() + path.size(), release).ec !=
            std::errc{}) {
        return std::nullopt;
    }
    return release;
}

}  // namespace softib
