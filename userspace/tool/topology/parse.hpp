// SPDX-License-Identifier: GPL-2.0
// The two passes of the topology reader: the parser for the file's format records what each line
// says, and resolve() checks the lines against each other.
#pragma once

#include "topology/read.hpp"
#include "util/error.hpp"

namespace softib {

class Diagnostics {
public:
    Diagnostics(std::string source, WarningSink sink)
        : source_(std::move(source)), sink_(std::move(sink)) {}

    template <typename... Args>
    [[noreturn]] void fail(size_t line, fmt::format_string<Args...> format, Args&&... args) const {
        throw Error("{}: line {}: {}", source_, line,
                    fmt::format(format, std::forward<Args>(args)...));
    }

    template <typename... Args>
    void warn(size_t line, fmt::format_string<Args...> format, Args&&... args) {
        if (++warnings_ <= max_warnings) {
            sink_(fmt::format("{}: line {}: warning: {}", source_, line,
                              fmt::format(format, std::forward<Args>(args)...)));
        } else if (warnings_ == max_warnings + 1) {
            sink_(fmt::format("{}: further warnings are not shown", source_));
        }
    }

private:
    static constexpr size_t max_warnings = 10;

    std::string source_;
    WarningSink sink_;
    size_t warnings_ = 0;
};

// A LID and an LMC as a file gives them, not yet checked. A base of 0 means none.
struct StatedLid {
    uint64_t base = 0;
    uint64_t lmc = 0;
};

struct NodeLine {
    size_t line;
    size_t guid_line;
    Node node;
    Guid next_in_series;      // the GUID that ibsim would derive from an earlier node's, or 0
    bool states_ids = false;  // whether the file gives a vendor ID or a device ID
    StatedLid lid = {};       // of a switch
};

struct PortLine {
    size_t line;
    PortId end;
    Guid guid = 0;
    std::string_view peer_name = {};
    unsigned peer_port = 1;
    Guid peer_guid = 0;
    Rate rate = {};
    Rate could_be = {};
    StatedLid lid = {};
    StatedLid peer_lid = {};
};

// Holds views of the text that it was parsed from, or of the names in `nodes`.
struct ParsedFile {
    std::vector<NodeLine> nodes;
    std::vector<PortLine> ports;
};

// Each of these tells whether a line is a record that only its format has.
bool is_node_line(std::string_view line);
bool is_iblinkinfo_row(std::string_view line);
bool is_ports_report_row(std::string_view line);

// The first also reads ibsim net files. The ports report is the output of `ibnetdiscover -p`.
ParsedFile parse_ibnetdiscover(std::string_view text, Diagnostics& diagnostics);
ParsedFile parse_iblinkinfo(std::string_view text, Diagnostics& diagnostics);
ParsedFile parse_ports_report(std::string_view text, Diagnostics& diagnostics);

Topology resolve(const ParsedFile& parsed, Diagnostics& diagnostics);

}  // namespace softib
