// SPDX-License-Identifier: GPL-2.0
// What the parsers of iblinkinfo's output and of `ibnetdiscover -p` share.
#pragma once

#include "topology/line_parser.hpp"
#include "topology/port_rows.hpp"

namespace softib {

class RowParser : public LineParser {
public:
    using LineParser::LineParser;

protected:
    Guid port_guid(Cursor& line) const {
        if (!line.rest().starts_with("0x") && !line.rest().starts_with("0X")) {
            expected("a GUID", line);
        }
        const Guid value = guid(line, 16);
        if (!value) {
            fail("a port's GUID cannot be 0");
        }
        return value;
    }

    void parse_lid_and_port(RowEnd& end, Cursor& line) const {
        end.lid = number(line, "a LID", UINT64_MAX);
        end.port = number(line, "a port number", max_node_ports);
        if (end.port == 0) {
            fail("port numbers start at 1");
        }
    }

    void add_row(PortRow row) {
        check_limits(0, rows_.size() + 1, line_, diagnostics_);
        rows_.push_back(std::move(row));
    }

    // Returns true for a blank line or a comment.
    bool skip_comment(Cursor line) {
        const bool found = line.at_end_or_comment();
        if (line.word() == "#softib") {
            diagnostics_.warn(line_, "ignored a #softib line, which needs ibnetdiscover's format");
        }
        return found;
    }

    std::vector<PortRow> rows_;
};

}  // namespace softib
