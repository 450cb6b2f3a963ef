// SPDX-License-Identifier: GPL-2.0
// The files in /dev/infiniband through which programs reach RDMA devices.
#pragma once

#include <sys/types.h>

#include <string>
#include <vector>

namespace softib {

constexpr const char* device_directory = "/dev/infiniband";

struct DeviceFile {
    std::string path;
    dev_t number;
    mode_t mode;  // the mode that the kernel gives it in devtmpfs

    void create() const;
};

// The files of rdma_cm, and of the RDMA devices whose parents have these paths below /sys. They
// are read from sysfs, and need not exist.
std::vector<DeviceFile> device_files_of(const std::vector<std::string>& parents);

}  // namespace softib
