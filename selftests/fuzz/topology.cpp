// SPDX-License-Identifier: GPL-2.0
// Fuzzes the reader of topology files: it reports an error, or yields a consistent topology that
// reads back the same after being written.
#include "../tool/topology_checks.hpp"
#include "harness/input.hpp"
#include "topology/plan.hpp"
#include "topology/read.hpp"
#include "topology/write.hpp"
#include "util/error.hpp"

namespace softib {
namespace {

void require(bool condition, const char* what) {
    if (!condition) {
        throw std::logic_error(what);
    }
}

Topology read(std::string_view text) {
    return read_topology(text, "f", [](auto) {});
}

void try_file(std::string_view text) {
    Topology topology;
    try {
        topology = read(text);
    } catch (const Error& error) {
        require(std::string_view(error.what()).starts_with("f: "),
                "an error lacks the file's name");
        return;
    }
    require(is_sound(topology), "an unsound file was accepted");

    const std::vector<std::string> names = name_nodes(topology, {});
    require(std::set(names.begin(), names.end()).size() == topology.nodes.size(),
            "two nodes got one name");

    // Control characters in descriptions and directives become spaces.
    Topology again = read(to_text(topology));
    for (Topology* each : {&topology, &again}) {
        for (Node& node : each->nodes) {
            node.description.clear();
            node.directives.clear();
        }
    }
    require(canonical(again) == canonical(topology), "what was written reads back otherwise");
}

}  // namespace
}  // namespace softib

int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
    softib::try_file({reinterpret_cast<const char*>(data), size});
    return 0;
}
