// SPDX-License-Identifier: GPL-2.0
// What a container must be given, so that its own libibverbs can use softib's devices.
#pragma once

#include <string>
#include <vector>

namespace softib {

struct ContainerNeeds {
    struct Device {
        std::string name;
        std::vector<std::string> files;
    };
    // A file of the host that the container sees read-only.
    struct Mount {
        std::string source;
        std::string target;
    };

    std::vector<Device> devices = {};
    std::vector<std::string> common_files = {};  // device files that belong to no one device
    std::vector<Mount> mounts = {};
    std::string variable = {};  // NAME=VALUE
};

// Adds the mounts and the variable for the provider that is installed in `directory`.
void add_provider(ContainerNeeds& needs, const std::string& directory);

// Adds the device's uverbs file, and with `mad` its umad and issm files too.
void add_device(ContainerNeeds& needs, const std::string& name, bool mad);

void add_rdma_cm(ContainerNeeds& needs);

}  // namespace softib
