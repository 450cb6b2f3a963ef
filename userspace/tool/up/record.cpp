// SPDX-License-Identifier: GPL-2.0
// Keeps the record in /run, as lines of a key and a value.
#include "up/record.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>

#include "cluster/state.hpp"
#include "util/files.hpp"
#include "util/text.hpp"

namespace softib {
namespace {

constexpr const char* lock_path = "/run/softib-up.lock";

std::string record_path() {
    return fmt::format("/run/softib-up.{}", netns_cookie());
}

}  // namespace

std::optional<UpRecord> UpRecord::read() {
    if (!exists(record_path())) {
        return std::nullopt;
    }
    UpRecord record;
    const std::string text = read_file(record_path(), SIZE_MAX);
    for (const std::string_view line : split(text, "\n")) {
        const auto words = split(line, " ");
        const std::string value(line.substr(line.find(' ') + 1));
        if (words[0] == "arguments") {
            record.arguments = value;
        } else if (line == "roce") {
            record.roce = true;
        } else if (words[0] == "subnet") {
            record.subnet = to_ip_subnet(value);
        } else if (words[0] == "device" && words.size() == 3 && parse_number(words[2])) {
            record.devices.push_back(
                {std::string(words[1]), static_cast<size_t>(parse_number(words[2]).value())});
        } else if (words[0] == "module") {
            record.modules.push_back(value);
        } else if (words[0] == "file") {
            record.files.push_back(value);
        } else if (!line.empty()) {
            throw Error("{} is damaged at {}", record_path(), quote(line));
        }
    }
    return record;
}

void UpRecord::write() const {
    std::string text = fmt::format("arguments {}\n{}", arguments, roce ? "roce\n" : "");
    if (!devices.empty()) {
        text += fmt::format("subnet {}\n", subnet.text());
    }
    for (const Device& device : devices) {
        text += fmt::format("device {} {}\n", device.name, device.node);
    }
    for (const std::string& module : modules) {
        text += fmt::format("module {}\n", module);
    }
    for (const std::string& file : files) {
        text += fmt::format("file {}\n", file);
    }
    write_file(record_path(), text);
}

void UpRecord::remove() {
    check_call(unlink(record_path().c_str()), "remove {}", record_path());
}

// The holder removes the file, so a process that has waited for it starts again with a new one.
UpLock::UpLock() {
    for (struct stat status{}; status.st_nlink == 0;) {
        const int opened = open(lock_path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
        check_call(opened, "create {}", lock_path);
        file_.emplace(opened, "open");
        check_call(flock(opened, LOCK_EX), "lock {}", lock_path);
        check_call(fstat(opened, &status), "examine {}", lock_path);
    }
}

UpLock::~UpLock() {
    unlink(lock_path);
}

}  // namespace softib
