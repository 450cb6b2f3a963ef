// SPDX-License-Identifier: GPL-2.0
// Loads the provider and opens each device, as a verbs program would. libibverbs is loaded with
// dlopen(), because the tool must work without it. It is called in a child process, because an
// incompatible provider may crash.
#include <dlfcn.h>
#include <link.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>

#include "doctor/host.hpp"
#include "util/error.hpp"
#include "util/files.hpp"
#include "util/subprocess.hpp"
#include "util/text.hpp"

namespace softib {
namespace {

constexpr unsigned timeout_seconds = 60;

// Finds the absolute path that contains `part` in the library's image. libibverbs has its search
// paths compiled in as C strings.
std::string path_in(std::string_view image, std::string_view part) {
    for (size_t at = image.find(part); at != std::string::npos; at = image.find(part, at + 1)) {
        const size_t start = image.rfind('\0', at) + 1;
        if (image[start] == '/') {
            return std::string(image.substr(start, image.find('\0', at) - start));
        }
    }
    return "";
}

bool names_softib(std::string_view text, std::string_view separators, std::string_view start) {
    return std::ranges::any_of(split(text, separators), [&](std::string_view part) {
        return part.starts_with(start) && part.ends_with("softib");
    });
}

bool is_registered(const std::string& directory) {
    const char* listed = std::getenv("RDMAV_DRIVERS");
    return (listed && names_softib(listed, ":;", "")) ||
           std::ranges::any_of(entries_of(directory), [&](const std::string& name) {
               return !name.starts_with('.') &&
                      names_softib(contents_of(directory + "/" + name), "\n", "driver");
           });
}

void find_files(void* library, ProviderInfo& info) {
    const link_map* map = nullptr;
    dlinfo(library, RTLD_DI_LINKMAP, static_cast<void*>(&map));
    const std::string image = contents_of(map->l_name);
    info.driver_directory = path_in(image, "/libibverbs.d");
    info.registered = is_registered(info.driver_directory);

    // Without a directory of providers, the dynamic linker finds them beside the library.
    const std::string_view stem = "lib%s-rdmav";
    std::string pattern = path_in(image, stem);
    const size_t start = image.find(stem);
    if (start == std::string::npos) {
        throw Error("cannot tell where {} looks for providers", map->l_name);
    }
    pattern = pattern.empty() ? map->l_name : pattern;
    const std::string directory = pattern.substr(0, pattern.rfind('/') + 1);
    info.file = directory + "libsoftib-rdmav" + (image.c_str() + start + stem.size());
    info.present = exists(info.file);
    for (const std::string& name : entries_of(directory)) {
        if (name.starts_with("libsoftib-rdmav") && directory + name != info.file) {
            info.other_file = directory + name;
        }
    }
}

void find_device_files(std::vector<DeviceInfo>& devices) {
    for (const std::string& entry : entries_of("/sys/class/infiniband_verbs")) {
        const std::string name = first_line_of("/sys/class/infiniband_verbs/" + entry + "/ibdev");
        if (const auto device = std::ranges::find(devices, name, &DeviceInfo::name);
            device != devices.end()) {
            device->file = "/dev/infiniband/" + entry;
            device->file_error = access(device->file.c_str(), R_OK | W_OK) == 0 ? 0 : errno;
        }
    }
}

template <typename Function>
Function* function(void* library, const char* name) {
    void* symbol = dlsym(library, name);
    if (!symbol) {
        throw Error("libibverbs lacks {}", name);
    }
    return reinterpret_cast<Function*>(symbol);
}

// Prints a line for each device that is listed: its index, and the errno of opening it.
void open_devices(void* library, const std::vector<DeviceInfo>& devices) {
    void** list = function<void**(int*)>(library, "ibv_get_device_list")(nullptr);
    for (; list && *list; list++) {
        const char* name = function<const char*(void*)>(library, "ibv_get_device_name")(*list);
        const auto device = std::ranges::find(devices, name, &DeviceInfo::name);
        if (device != devices.end()) {
            errno = EIO;
            void* context = function<void*(void*)>(library, "ibv_open_device")(*list);
            fmt::print("{} {}\n", device - devices.begin(), context ? 0 : errno);
            if (context) {
                function<int(void*)>(library, "ibv_close_device")(context);
            }
        }
    }
}

void try_devices(void* library, ProviderInfo& info) {
    const ProcessResult result =
        run_in_child([&] { open_devices(library, info.devices); }, timeout_seconds);
    info.error_text = result.error_text;
    for (const std::string_view line : split(result.output, "\n")) {
        const auto words = split(line, " ");
        if (const auto index = parse_number(words[0]); index && *index < info.devices.size()) {
            info.devices[*index].listed = true;
            info.devices[*index].open_error =
                static_cast<int>(parse_number(words.back()).value_or(EIO));
        }
    }
}

// Returns the error of dlopen(), or anything that the provider prints as it loads.
std::string try_loading(const std::string& file) {
    const auto load = [&] {
        if (!dlopen(file.c_str(), RTLD_NOW)) {
            throw Error("{}", dlerror());
        }
    };
    return run_in_child(load, timeout_seconds).error_text;
}

}  // namespace

ProviderInfo inspect_provider(const std::vector<std::string>& devices) {
    ProviderInfo info;
    void* library = dlopen("libibverbs.so.1", RTLD_NOW);
    if (!library) {
        info.library_error = dlerror();
        return info;
    }
    find_files(library, info);
    if (info.present) {
        info.load_error = try_loading(info.file);
    }
    for (const std::string& name : devices) {
        info.devices.push_back({name});
    }
    if (!devices.empty()) {
        find_device_files(info.devices);
        try_devices(library, info);
    }
    return info;
}

}  // namespace softib
