// SPDX-License-Identifier: GPL-2.0
// Reads a topology file, decodes it, detects its format, and runs the two passes.
#include "topology/read.hpp"

#include "topology/line_parser.hpp"
#include "topology/parse.hpp"
#include "util/files.hpp"
#include "util/out_of_memory.hpp"
#include "util/text_file.hpp"

namespace softib {
namespace {

using Parse = ParsedFile (*)(std::string_view, Diagnostics&);

bool is_record(std::string_view line) {
    return is_node_line(line) || is_iblinkinfo_row(line) || is_ports_report_row(line);
}

// A captured terminal session may hold the output of several commands. Plain ibnetdiscover's says
// the most, so it is preferred wherever it is.
Parse parser_for(std::string_view text) {
    Parse found = nullptr;
    for_each_line(text, is_record, [&](size_t, std::string_view line) {
        if (found == parse_ibnetdiscover || line.empty()) {
            return;
        }
        const std::string plain = without_colours(line.substr(0, max_line_bytes));
        if (is_node_line(plain)) {
            found = parse_ibnetdiscover;
        } else if (found == nullptr && is_ports_report_row(plain)) {
            found = parse_ports_report;
        } else if (found == nullptr && is_iblinkinfo_row(plain)) {
            found = parse_iblinkinfo;
        }
    });
    return found != nullptr ? found : parse_ibnetdiscover;
}

}  // namespace

Topology read_topology(std::string_view bytes, const std::string& source, const WarningSink& warn) {
    if (bytes.size() > max_file_bytes) {
        throw Error("{}: larger than the limit of {} MiB", source, max_file_bytes >> 20);
    }
    std::string storage;
    Diagnostics diagnostics(source, warn);
    const std::string_view text = decode(bytes, source, storage);
    const ParsedFile parsed = parser_for(text)(text, diagnostics);
    if (parsed.nodes.empty()) {
        throw Error(
            "{}: no Switch, Ca, Hca or Rt record; expected the output of ibnetdiscover, "
            "ibnetdiscover -p or iblinkinfo, or an ibsim net file",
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
