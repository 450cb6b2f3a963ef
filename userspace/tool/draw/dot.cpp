// SPDX-License-Identifier: GPL-2.0
// Chooses the DOT attributes of the graph and of each vertex and edge.
#include "draw/dot.hpp"

#include <algorithm>
#include <cmath>

#include "draw/layout.hpp"
#include "util/subprocess.hpp"
#include "util/text.hpp"

namespace softib {
namespace {

constexpr const char* red = "#d62728";
constexpr const char* orange = "#e08a00";
constexpr const char* blue = "#1f6fd0";

// Escapes quotes, backslashes and ampersands, which Graphviz would otherwise interpret.
std::string escape(const std::string& line) {
    std::string text;
    for (const char c : escape_controls(line)) {
        text += c == '"' || c == '\\' ? "\\" : "";
        text += c;
        text += c == '&' ? "amp;" : "";
    }
    return text;
}

std::string literal(const std::vector<std::string>& lines) {
    std::string text;
    for (const std::string& line : lines) {
        text += (text.empty() ? "" : "\\n") + escape(line);
    }
    return '"' + text + '"';
}

std::vector<std::string> status_labels(const CableStatus& status) {
    std::vector<std::string> lines;
    if (status.state != PortState::Active) {
        lines.emplace_back(status.pulled ? "pulled" : name_of(status.state));
    }
    if (load_of(status) != 0) {
        lines.push_back(abbreviate(load_of(status)) + "bit/s");
    }
    if (status.stalled != 0) {
        lines.push_back(fmt::format("stalled {}%", status.stalled));
    }
    if (status.errors != 0) {
        lines.push_back(fmt::format("{} error{}{}", abbreviate(status.errors),
                                    status.errors == 1 ? "" : "s",
                                    status.new_errors != 0 ? ", rising" : ""));
    }
    if (status.faulty) {
        lines.emplace_back("fault set");
    }
    return lines;
}

class Writer {
public:
    Writer(const Drawing& drawing, bool in_full) : drawing_(drawing), layout_(drawing, in_full) {}

    std::string write() const {
        std::string text = "graph fabric {\n" + settings() + legend();
        for (size_t i = 0; i < drawing_.vertices.size(); i++) {
            text += layout_.is_drawn(i) ? node(i) : "";
        }
        for (const Bundle& bundle : layout_.bundles()) {
            text += edge(bundle);
        }
        return text + "}\n";
    }

private:
    // A large tree is laid out from left to right, so that its many vertices form columns.
    std::string settings() const {
        const char* layout = "layout=neato, overlap=scale";
        const char* anchors = "";
        if (layout_.is_tree() && drawing_.cables.size() <= max_cables_in_full) {
            layout = "nodesep=0.5, ranksep=0.9";
        } else if (layout_.is_tree()) {
            layout = layout_.in_full() ? "rankdir=LR, nodesep=0.15, ranksep=2.2"
                                       : "rankdir=LR, splines=line, nodesep=0.15, ranksep=2.2";
            anchors = layout_.in_full() ? "" : ", tailport=e, headport=w";
        }
        const bool is_dense = layout_.is_tree() && drawing_.cables.size() > 2 * max_cables_in_full;
        return fmt::format(
            "  graph [{}, outputorder=edgesfirst, pad=0.2];\n"
            "  node [fontname=Helvetica, fontsize=11, shape=box, style=filled, height=0.3];\n"
            "  edge [fontname=Helvetica, fontsize=9, labelfontsize=8, labeldistance=2.2, "
            "labelangle=20, arrowsize=0.6, color=\"{}\"{}];\n",
            layout, is_dense ? "#80808050" : "#909090", anchors);
    }

    // Lists the highlighted cables below a large graph, where labels on the edges would be
    // unreadable.
    std::string legend() const {
        if (layout_.in_full() || layout_.highlights().empty()) {
            return "";
        }
        const auto name = [&](PortId end) {
            const std::string& vertex = drawing_.vertices[end.node].name;
            return end.port == 0 ? vertex : fmt::format("{}/{}", vertex, end.port);
        };
        std::string text;
        for (const size_t index : layout_.highlights()) {
            const Edge& cable = drawing_.cables[index];
            const CableStatus status = cable.status.value_or(CableStatus());
            const bool backward = status.backward_rate > status.forward_rate;
            std::string line = fmt::format("{} to {}:", name(backward ? cable.b : cable.a),
                                           name(backward ? cable.a : cable.b));
            for (const std::string& label : status_labels(status)) {
                line += (line.ends_with(':') ? " " : ", ") + label;
            }
            text += escape(line) + "\\l";
        }
        return fmt::format(
            "  graph [fontname=Helvetica, fontsize=10, labeljust=l, label=\"\\n{}\"];\n", text);
    }

    std::string node(size_t index) const {
        static constexpr std::array styles{
            R"(style="filled,rounded", fillcolor="#e6f4e0")", R"(fillcolor="#dce8f8")",
            R"(shape=octagon, fillcolor="#f8efd8")", R"(style="filled,dashed", fillcolor=white)",
            R"(shape=ellipse, style="filled,dashed", fillcolor=white)"};
        const Vertex& vertex = drawing_.vertices[index];
        if (layout_.members(index) > 1) {
            return fmt::format("  n{} [label=\"{} HCAs\", shape=box3d, fillcolor=\"#e6f4e0\"];\n",
                               index, layout_.members(index));
        }
        std::vector<std::string> label{vertex.name};
        if (!vertex.description.empty() && vertex.description != vertex.name) {
            label.push_back(vertex.description);
        }
        return fmt::format("  n{} [label={}, {}];\n", index, literal(label), styles[vertex.kind]);
    }

    std::string line_attributes(const CableStatus& status) const {
        std::string text;
        const uint64_t load = load_of(status);
        // Errors from before the interval get no colour, because starting a fabric causes a few on
        // many cables.
        if (const int severity = severity_of(status); severity > 1 || load != 0) {
            const char* colour = std::array{blue, blue, orange, red}[severity];
            const double share =
                load == 0 ? 0 : static_cast<double>(load) / static_cast<double>(layout_.top_load());
            text = fmt::format(R"(color="{0}", fontcolor="{0}", penwidth={1:.1f}, )", colour,
                               1.2 + 2.3 * std::sqrt(share));
        }
        if (status.state != PortState::Active) {
            text += "style=dashed, ";
        }
        // Draw an arrow for each direction that carries more than a quarter of the busier one's
        // rate.
        const bool forward = status.forward_rate > load / 4;
        const bool backward = status.backward_rate > load / 4;
        if (forward || backward) {
            text += forward && backward ? "dir=both, " : (forward ? "dir=forward, " : "dir=back, ");
        }
        return text;
    }

    std::string edge(const Bundle& bundle) const {
        const Edge& cable = bundle.cable;
        const CableStatus status = cable.status.value_or(CableStatus());
        std::string attributes = line_attributes(status);
        std::vector<std::string> label;
        if (layout_.in_full()) {
            label = status_labels(status);
            if (!cable.carrier.empty() && cable.b.port != 0 && cable.a.port != 0) {
                label.insert(label.begin(), cable.carrier);
            }
            attributes += port_label("taillabel", cable.a) + port_label("headlabel", cable.b);
        } else if (bundle.count > 1 && layout_.members(cable.b.node) == 1) {
            attributes += fmt::format("tooltip=\"{} cables\", ", bundle.count);
        }
        if (!label.empty()) {
            for (std::string& line : label) {
                line = fmt::format(" {} ", line);  // padding, to keep the text off the edge
            }
            attributes += "label=" + literal(label) + ", ";
        }
        if (!layout_.is_tree()) {
            attributes += layout_.is_hca(cable.b.node) ? "len=1.1, " : "len=1.8, ";
        }
        attributes.erase(attributes.find_last_not_of(", ") + 1);
        return fmt::format("  n{} -- n{} [{}];\n", cable.a.node, cable.b.node, attributes);
    }

    // Port 1 of an HCA gets no label.
    std::string port_label(const char* attribute, PortId end) const {
        const bool obvious = end.port == 0 || (end.port == 1 && layout_.is_hca(end.node));
        return obvious ? "" : fmt::format("{}={}, ", attribute, end.port);
    }

    const Drawing& drawing_;
    const Layout layout_;
};

}  // namespace

std::string to_dot(const Drawing& drawing, bool in_full) {
    return Writer(drawing, in_full).write();
}

std::string to_svg(const std::string& dot) {
    const auto result = run_program({"dot", "-Tsvg"}, dot);
    if (!result) {
        throw Error(
            "SVG needs the program dot, which is not in PATH: install graphviz, or use "
            "'format dot'");
    }
    if (!result->succeeded) {
        throw Error("dot failed: {}", result->error_text);
    }
    return result->output;
}

}  // namespace softib
