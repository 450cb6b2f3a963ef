// SPDX-License-Identifier: GPL-2.0
// The output of iblinkinfo and of `ibnetdiscover -p` has one row for each port, and says little
// about nodes. This derives the nodes from such rows.
#pragma once

#include "topology/parse.hpp"

namespace softib {

// One end of a link, as a row shows it.
struct RowEnd {
    std::optional<NodeType> type = {};
    Guid guid = 0;  // the port GUID, or 0 if the row has none
    uint64_t lid = 0;
    unsigned port = 0;
    std::string description = {};
};

struct PortRow {
    size_t line = 0;
    size_t heading_line = 0;  // rows under one heading belong to one node; 0 without a heading
    RowEnd own = {};          // always has a GUID
    std::optional<RowEnd> peer = {};
    Rate rate = {};
    Rate could_be = {};
};

// Documentation/reference/topology.md gives the rules for what the rows leave out.
ParsedFile nodes_from_rows(const std::vector<PortRow>& rows, Diagnostics& diagnostics);

}  // namespace softib
