// SPDX-License-Identifier: GPL-2.0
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

// Graphviz would take a backslash for an escape, and an ampersand for an entity.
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

std::vector<std::string> remarks(const Condition& condition) {
    std::vector<std::string> lines;
    if (condition.state != PortState::Active) {
        lines.emplace_back(condition.pulled ? "pulled" : name_of(condition.state));
    }
    if (load_of(condition) != 0) {
        lines.push_back(brief(load_of(condition)) + "bit/s");
    }
    if (condition.stalled != 0) {
        lines.push_back(fmt::format("stalled {}%", condition.stalled));
    }
    if (condition.errors != 0) {
        lines.push_back(fmt::format("{} error{}{}", brief(condition.errors),
                                    condition.errors == 1 ? "" : "s",
                                    condition.new_errors != 0 ? ", rising" : ""));
    }
    if (condition.faulty) {
        lines.emplace_back("fault set");
    }
    return lines;
}

class Writer {
public:
    Writer(const Drawing& drawing, bool in_full) : drawing_(drawing), layout_(drawing, in_full) {}

    std::string write() const {
        std::string text = "graph fabric {\n" + settings() + key();
        for (size_t i = 0; i < drawing_.boxes.size(); i++) {
            text += layout_.is_drawn(i) ? node(i) : "";
        }
        for (const Bundle& bundle : layout_.bundles()) {
            text += edge(bundle);
        }
        return text + "}\n";
    }

private:
    // A large tree lies on its side, where its many boxes stack and their names stay level.
    std::string settings() const {
        const char* layout = "layout=neato, overlap=scale";
        const char* anchors = "";
        if (layout_.is_tree() && drawing_.cables.size() <= most_cables_in_full) {
            layout = "nodesep=0.5, ranksep=0.9";
        } else if (layout_.is_tree()) {
            layout = layout_.in_full() ? "rankdir=LR, nodesep=0.15, ranksep=2.2"
                                       : "rankdir=LR, splines=line, nodesep=0.15, ranksep=2.2";
            anchors = layout_.in_full() ? "" : ", tailport=e, headport=w";
        }
        const bool is_dense = layout_.is_tree() && drawing_.cables.size() > 2 * most_cables_in_full;
        return fmt::format(
            "  graph [{}, outputorder=edgesfirst, pad=0.2];\n"
            "  node [fontname=Helvetica, fontsize=11, shape=box, style=filled, height=0.3];\n"
            "  edge [fontname=Helvetica, fontsize=9, labelfontsize=8, labeldistance=2.2, "
            "labelangle=20, arrowsize=0.6, color=\"{}\"{}];\n",
            layout, is_dense ? "#80808050" : "#909090", anchors);
    }

    // Among hundreds of lines, nobody could tell whose label is which.
    std::string key() const {
        if (layout_.in_full() || layout_.highlights().empty()) {
            return "";
        }
        const auto name = [&](End end) {
            const std::string& box = drawing_.boxes[end.node].name;
            return end.port == 0 ? box : fmt::format("{}/{}", box, end.port);
        };
        std::string text;
        for (const size_t index : layout_.highlights()) {
            const Stroke& cable = drawing_.cables[index];
            const Condition condition = cable.condition.value_or(Condition());
            const bool backward = condition.backward_rate > condition.forward_rate;
            std::string line = fmt::format("{} to {}:", name(backward ? cable.b : cable.a),
                                           name(backward ? cable.a : cable.b));
            for (const std::string& remark : remarks(condition)) {
                line += (line.ends_with(':') ? " " : ", ") + remark;
            }
            text += escape(line) + "\\l";
        }
        return fmt::format(
            "  graph [fontname=Helvetica, fontsize=10, labeljust=l, label=\"\\n{}\"];\n", text);
    }

    std::string node(size_t index) const {
        static constexpr std::array looks{
            R"(style="filled,rounded", fillcolor="#e6f4e0")", R"(fillcolor="#dce8f8")",
            R"(shape=octagon, fillcolor="#f8efd8")", R"(style="filled,dashed", fillcolor=white)",
            R"(shape=ellipse, style="filled,dashed", fillcolor=white)"};
        const Box& box = drawing_.boxes[index];
        if (layout_.members(index) > 1) {
            return fmt::format("  n{} [label=\"{} HCAs\", shape=box3d, fillcolor=\"#e6f4e0\"];\n",
                               index, layout_.members(index));
        }
        std::vector<std::string> label{box.name};
        if (!box.description.empty() && box.description != box.name) {
            label.push_back(box.description);
        }
        return fmt::format("  n{} [label={}, {}];\n", index, literal(label), looks[box.kind]);
    }

    std::string pen(const Condition& condition) const {
        std::string text;
        const uint64_t load = load_of(condition);
        // Old errors have no colour: bringing a fabric up leaves a few on many cables.
        if (const int trouble = trouble_of(condition); trouble > 1 || load != 0) {
            const char* colour = std::array{blue, blue, orange, red}[trouble];
            const double share =
                load == 0 ? 0 : static_cast<double>(load) / static_cast<double>(layout_.top_load());
            text = fmt::format(R"(color="{0}", fontcolor="{0}", penwidth={1:.1f}, )", colour,
                               1.2 + 2.3 * std::sqrt(share));
        }
        if (condition.state != PortState::Active) {
            text += "style=dashed, ";
        }
        // An arrow for each way that carries a good part of the load.
        const bool forward = condition.forward_rate > load / 4;
        const bool backward = condition.backward_rate > load / 4;
        if (forward || backward) {
            text += forward && backward ? "dir=both, " : (forward ? "dir=forward, " : "dir=back, ");
        }
        return text;
    }

    std::string edge(const Bundle& bundle) const {
        const Stroke& cable = bundle.cable;
        const Condition condition = cable.condition.value_or(Condition());
        std::string attributes = pen(condition);
        std::vector<std::string> label;
        if (layout_.in_full()) {
            label = remarks(condition);
            if (!cable.carrier.empty() && cable.b.port != 0 && cable.a.port != 0) {
                label.insert(label.begin(), cable.carrier);
            }
            attributes += port_label("taillabel", cable.a) + port_label("headlabel", cable.b);
        } else if (bundle.count > 1 && layout_.members(cable.b.node) == 1) {
            attributes += fmt::format("tooltip=\"{} cables\", ", bundle.count);
        }
        if (!label.empty()) {
            for (std::string& line : label) {
                line = fmt::format(" {} ", line);  // clear of the line
            }
            attributes += "label=" + literal(label) + ", ";
        }
        if (!layout_.is_tree()) {
            attributes += layout_.is_hca(cable.b.node) ? "len=1.1, " : "len=1.8, ";
        }
        attributes.erase(attributes.find_last_not_of(", ") + 1);
        return fmt::format("  n{} -- n{} [{}];\n", cable.a.node, cable.b.node, attributes);
    }

    // An HCA's port 1 goes without saying.
    std::string port_label(const char* attribute, End end) const {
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
    const auto ending = run_program({"dot", "-Tsvg"}, dot);
    if (!ending) {
        throw Error(
            "SVG needs the program dot, which is not in PATH: install graphviz, or use "
            "'format dot'");
    }
    if (!ending->succeeded) {
        throw Error("dot failed: {}", ending->complaint);
    }
    return ending->output;
}

}  // namespace softib
