// SPDX-License-Identifier: GPL-2.0
// Reads /etc/softib.conf, as Documentation/guide/install.md describes.
#pragma once

#include "cli/command.hpp"
#include "util/text_file.hpp"

namespace softib {

constexpr size_t max_config_bytes = size_t{1} << 20;

// The type of object that a line creates. `rdma link add` and `softib hca add` both create an Hca.
enum class ObjectType { Nothing, Hca, Switch, Router, RoceLink, Fabric };

struct Step {
    size_t line;
    Invocation invocation;
    ObjectType creates = ObjectType::Nothing;
    std::string name = {};  // of the object that is created
};

struct Config {
    std::string source;
    std::vector<Step> steps = {};
    std::vector<std::string> warnings = {};

    void at(size_t line, const auto& action) const { at_line(source, line, action); }
};

// Checks each line by itself, and throws Error at the first invalid one. It opens no file and sends
// no request to the kernel. A relative path of a topology file or a key file starts at the
// directory of `source`.
Config parse_config(std::string_view bytes, const std::string& source);

Config read_config_file(const std::string& path);

}  // namespace softib
