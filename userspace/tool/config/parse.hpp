// SPDX-License-Identifier: GPL-2.0
// Reads /etc/softib.conf, as Documentation/guide/install.md describes.
#pragma once

#include "cli/command.hpp"
#include "util/error.hpp"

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

    // Runs `action`, and starts the message of its Error with "SOURCE: line N: ".
    template <typename Action>
    void at(size_t line, Action action) const {
        try {
            action();
        } catch (const Error& error) {
            throw Error("{}: line {}: {}", source, line, error.what());
        }
    }
};

// Checks each line by itself, and throws Error at the first invalid one. It opens no file and sends
// no request to the kernel. A relative path of a topology file or a key file starts at the
// directory of `source`.
Config parse_config(std::string_view bytes, const std::string& source);

Config read_config_file(const std::string& path);

}  // namespace softib
