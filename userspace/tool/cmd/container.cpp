// SPDX-License-Identifier: GPL-2.0
// `softib container`: prints the arguments of `docker run` and `podman run` that give a container
// softib's devices, and writes a CDI specification.
#include <algorithm>
#include <filesystem>

#include "cli/values.hpp"
#include "cmd/objects.hpp"
#include "container/cdi.hpp"
#include "util/files.hpp"
#include "util/text.hpp"
#include "watch/snapshot.hpp"

namespace softib {
namespace {

using Words = std::vector<std::string>;

// A netlink request would load the module.
Words chosen_devices(const Arguments& arguments) {
    Words present;
    if (Module::is_loaded()) {
        Module module;
        present = read_device_names(module);
    }
    if (present.empty()) {
        throw Error("there is no softib device; 'softib up' makes two");
    }
    if (const auto list = arguments.find("devices")) {
        const auto wanted = split(*list, ",");
        for (const std::string_view name : wanted) {
            if (std::ranges::count(present, name) == 0) {
                throw Error("{} is not one of softib's RDMA devices", quote(name));
            }
        }
        std::erase_if(present, [&](const std::string& name) {
            return std::ranges::count(wanted, name) == 0;
        });
    }
    return present;
}

Words device_files(const ContainerNeeds& needs) {
    Words files = needs.common_files;
    for (const ContainerNeeds::Device& device : needs.devices) {
        files.insert(files.end(), device.files.begin(), device.files.end());
    }
    return files;
}

Words arguments_for(const ContainerNeeds& needs) {
    Words words;
    for (const std::string& file : device_files(needs)) {
        words.insert(words.end(), {"--device", file});
    }
    for (const auto& [source, target] : needs.mounts) {
        if (source.find(':') != std::string::npos) {
            throw Error("--volume cannot name {}, which has a colon; use 'cdi FILE'", source);
        }
        words.insert(words.end(), {"--volume", fmt::format("{}:{}:ro", source, target)});
    }
    words.insert(words.end(), {"--env", needs.variable});
    return words;
}

// A shell takes NAME=VALUE for an assignment only before the command, so `=` needs no quotes here.
// Quotes would be kept as text in `docker run $(softib container)`.
std::string argument_text(const std::string& word) {
    std::string rest = word;
    std::erase(rest, '=');
    return shell_word(rest) == rest ? word : shell_word(word);
}

Json to_json(const ContainerNeeds& needs, const Words& words) {
    Json mounts = Json::array();
    for (const auto& [source, target] : needs.mounts) {
        Json mount;
        mount.set("source", source);
        mount.set("target", target);
        mounts.append(std::move(mount));
    }
    Json json;
    json.set("arguments", Json::array(words));
    json.set("device_files", Json::array(device_files(needs)));
    json.set("mounts", std::move(mounts));
    json.set("environment", Json::array({needs.variable}));
    return json;
}

// A runtime may read the directory at any time, and write_file() replaces a file in one step.
void write_specification(const std::filesystem::path& path, const ContainerNeeds& needs) {
    std::error_code reported_by_write_file;
    std::filesystem::create_directories(path.parent_path(), reported_by_write_file);
    write_file(path, cdi_specification(needs).dump() + "\n");
}

void container(const Arguments& arguments) {
    const bool rdma_cm = to_flag("rdma-cm", arguments.find("rdma-cm").value_or("on"));
    const std::string limit = arguments.find("memlock").value_or("unlimited");
    const int64_t memlock =
        limit == "unlimited" ? -1 : static_cast<int64_t>(to_number("memlock", limit, 0, INT64_MAX));
    const auto cdi = arguments.find("cdi");
    if (cdi && cdi != "-" && !cdi->ends_with(".json") && !cdi->ends_with(".yaml")) {
        throw UsageError("runtimes read only files that end in .json or .yaml, unlike {}",
                         quote(*cdi));
    }

    ContainerNeeds needs;
    for (const std::string& name : chosen_devices(arguments)) {
        add_device(needs, name, arguments.values.contains("mad"));
    }
    if (rdma_cm) {
        add_rdma_cm(needs);
    }
    add_provider(needs, SOFTIB_PROVIDER_DIR);
    if (cdi == "-") {
        return print_text(cdi_specification(needs).dump() + "\n");
    }
    if (cdi) {
        write_specification(*cdi, needs);
    }

    // CDI can set neither a limit nor the network namespace, in which rdma_cm looks for addresses.
    Words words = cdi ? Words{"--device", cdi_all_devices} : arguments_for(needs);
    words.insert(words.end(), {"--ulimit", fmt::format("memlock={0}:{0}", memlock)});
    if (rdma_cm) {
        words.insert(words.end(), {"--network", "host"});
    }
    fmt::print("{}\n",
               arguments.json ? to_json(needs, words).dump() : join(words, " ", argument_text));
}

}  // namespace

Command container_object() {
    return {
        .name = "container",
        .summary = "Print the arguments that give a Docker or Podman container the devices",
        .keywords = {{"devices", "NAME,...", "Only these RDMA devices (default: all of softib's)"},
                     {"mad", "", "Add the umad and issm files, for opensm and the diagnostics"},
                     {"rdma-cm", "on|off", "Add rdma_cm and the host's network (default on)"},
                     {"memlock", "N|unlimited", "Bytes of locked memory (default unlimited)"},
                     {"cdi", "FILE", "Write a CDI specification and use it; - only prints it"}},
        .run = container};
}

}  // namespace softib
