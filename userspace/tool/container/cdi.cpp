// SPDX-License-Identifier: GPL-2.0
// Writes version 0.5.0 of the CDI specification, which is the newest that Podman 4.3 reads.
#include "container/cdi.hpp"

#include <algorithm>
#include <cctype>

#include <fmt/core.h>

#include "util/text.hpp"

namespace softib {
namespace {

bool is_cdi_name(std::string_view name) {
    const auto is_alphanumeric = [](unsigned char c) { return std::isalnum(c) != 0; };
    return is_alphanumeric(name.front()) && is_alphanumeric(name.back()) &&
           std::ranges::all_of(name, [&](char c) {
               return is_alphanumeric(c) || c == '-' || c == '_' || c == '.';
           });
}

// The runtime reads each file's numbers on the host as it starts a container.
Json edits_for(const std::vector<std::string>& files) {
    Json nodes = Json::array();
    for (const std::string& file : files) {
        Json node;
        node.set("path", file);
        node.set("permissions", "rw");
        nodes.append(std::move(node));
    }
    Json edits;
    edits.set("deviceNodes", std::move(nodes));
    return edits;
}

Json cdi_device(std::string_view name, const std::vector<std::string>& files) {
    Json device;
    device.set("name", name);
    device.set("containerEdits", edits_for(files));
    return device;
}

Json common_edits(const ContainerNeeds& needs) {
    Json mounts = Json::array();
    for (const auto& [source, target] : needs.mounts) {
        Json mount;
        mount.set("hostPath", source);
        mount.set("containerPath", target);
        mount.set("options", Json::array({"ro", "nosuid", "nodev", "bind"}));
        mounts.append(std::move(mount));
    }
    Json edits = edits_for(needs.common_files);
    edits.set("env", Json::array({needs.variable}));
    edits.set("mounts", std::move(mounts));
    return edits;
}

}  // namespace

Json cdi_specification(const ContainerNeeds& needs) {
    const auto kind_and_name = split(cdi_all_devices, "=");
    Json devices = Json::array();
    std::vector<std::string> all_files;
    for (const auto& [name, files] : needs.devices) {
        all_files.insert(all_files.end(), files.begin(), files.end());
        if (is_cdi_name(name) && name != kind_and_name[1]) {
            devices.append(cdi_device(name, files));
        } else {
            report(fmt::format("warning: a CDI device cannot have the name {}, so only {} has it",
                               quote(name), cdi_all_devices));
        }
    }
    devices.append(cdi_device(kind_and_name[1], all_files));
    Json specification;
    specification.set("cdiVersion", "0.5.0");
    specification.set("kind", kind_and_name[0]);
    specification.set("devices", std::move(devices));
    specification.set("containerEdits", common_edits(needs));
    return specification;
}

}  // namespace softib
