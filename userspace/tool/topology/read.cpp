// SPDX-License-Identifier: GPL-2.0
// Reads a topology file, decodes it, and runs the parser's two passes.
#include "topology/read.hpp"

#include "topology/parse.hpp"
#include "util/files.hpp"
#include "util/out_of_memory.hpp"
#include "util/text_file.hpp"

namespace softib {

Topology read_topology(std::string_view bytes, const std::string& source, const WarningSink& warn) {
    if (bytes.size() > max_file_bytes) {
        throw Error("{}: larger than the limit of {} MiB", source, max_file_bytes >> 20);
    }
    std::string storage;
    Diagnostics diagnostics(source, warn);
    const ParsedFile parsed = parse_ibnetdiscover(decode(bytes, source, storage), diagnostics);
    if (parsed.nodes.empty()) {
        throw Error(
            "{}: no Switch, Ca, Hca or Rt record; expected the output of plain "
            "ibnetdiscover, or an ibsim net file",
            source);
    }
    return resolve(parsed, diagnostics);
}

std::string topology_source(const std::string& path) {
    return path == "-" ? "standard input" : path;
}

Topology read_topology_file(const std::string& path, const WarningSink& warn) {
    const std::string source = topology_source(path);
    const std::string bytes =
        path == "-" ? read_stream(stdin, source, max_file_bytes) : read_file(path, max_file_bytes);
    return working_on(source, [&] { return read_topology(bytes, source, warn); });
}

}  // namespace softib
