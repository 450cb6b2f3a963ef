// SPDX-License-Identifier: GPL-2.0
// Reads the names and numbers of the RDMA core's character devices from sysfs.
#include "util/device_files.hpp"

#include <sys/stat.h>
#include <sys/sysmacros.h>

#include "util/descriptor.hpp"
#include "util/files.hpp"
#include "util/text.hpp"

namespace softib {

void DeviceFile::create() const {
    check_call(mknod(path.c_str(), S_IFCHR, number), "create {}", path);
    check_call(chmod(path.c_str(), mode), "change the mode of {}", path);
}

std::vector<DeviceFile> device_files_of(const std::vector<std::string>& parents) {
    std::vector<DeviceFile> files;
    const auto add = [&](const std::string& directory, const std::string& name, mode_t mode) {
        const std::string numbers = first_line_of(fmt::format("{}/{}/dev", directory, name));
        if (const auto parts = split(numbers, ":"); parts.size() == 2) {
            files.push_back(
                {fmt::format("{}/{}", device_directory, name),
                 makedev(parse_number(parts[0]).value(), parse_number(parts[1]).value()), mode});
        }
    };
    const auto add_all = [&](const std::string& directory, mode_t mode) {
        for (const std::string& name : entries_of(directory)) {
            add(directory, name, mode);
        }
    };
    add("/sys/class/misc", "rdma_cm", 0666);
    for (const std::string& parent : parents) {
        add_all(fmt::format("/sys/{}/infiniband_verbs", parent), 0666);
        add_all(fmt::format("/sys/{}/infiniband_mad", parent), 0600);
    }
    return files;
}

}  // namespace softib
