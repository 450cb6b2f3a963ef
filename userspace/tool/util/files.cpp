// SPDX-License-Identifier: GPL-2.0
// Reads and writes files, with a limit on size and with errors that name the file.
#include "util/files.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstring>
#include <filesystem>
#include <memory>

#include "util/error.hpp"
#include "util/out_of_memory.hpp"

namespace softib {

std::string read_stream(std::FILE* file, const std::string& name, size_t limit) {
    std::string bytes;
    std::array<char, 65536> block;
    while (bytes.size() <= limit && !std::feof(file)) {
        const size_t count = std::fread(block.data(), 1, block.size(), file);
        if (std::ferror(file)) {
            throw Error("{}: {}", name, std::strerror(errno));
        }
        working_on(name, [&] { bytes.append(block.data(), count); });
    }
    return bytes;
}

std::string read_file(const std::string& path, size_t limit) {
    const std::unique_ptr<std::FILE, int (*)(std::FILE*)> file(std::fopen(path.c_str(), "re"),
                                                               std::fclose);
    if (!file) {
        throw Error("{}: {}", path, std::strerror(errno));
    }
    return read_stream(file.get(), path, limit);
}

void write_file(const std::string& path, std::string_view bytes) {
    namespace fs = std::filesystem;
    std::error_code absent;
    // /dev/stdout and /dev/fd/N may lead to a file that a shell has opened for appending.
    const bool replaces = !fs::is_other(path, absent) && !path.starts_with("/dev/std") &&
                          !path.starts_with("/dev/fd/");
    const std::string target = replaces ? fs::weakly_canonical(path).string() : path;
    const std::string written = replaces ? fmt::format("{}.{}.new", target, getpid()) : path;
    std::FILE* file = std::fopen(written.c_str(), replaces ? "wxe" : "ae");
    if (file == nullptr) {
        throw Error("{}: {}", path, std::strerror(errno));
    }
    if (struct stat old{}; replaces && stat(target.c_str(), &old) == 0) {
        std::ignore = fchown(fileno(file), old.st_uid, old.st_gid);  // only root may
        fchmod(fileno(file), old.st_mode);
    }
    const bool complete = std::fwrite(bytes.data(), 1, bytes.size(), file) == bytes.size();
    if (std::fclose(file) != 0 || !complete ||
        (replaces && std::rename(written.c_str(), target.c_str()) != 0)) {
        const int error = errno;
        if (replaces) {
            std::remove(written.c_str());
        }
        throw Error("{}: {}", path, std::strerror(error));
    }
}

std::string contents_of(const std::string& path, size_t limit) {
    try {
        return read_file(path, limit);
    } catch (const Error&) {
        return "";
    }
}

std::string first_line_of(const std::string& path) {
    const std::string text = contents_of(path);
    return text.substr(0, text.find('\n'));
}

std::vector<std::string> entries_of(const std::string& directory) {
    std::vector<std::string> names;
    std::error_code absent;
    for (const auto& entry : std::filesystem::directory_iterator(directory, absent)) {
        names.push_back(entry.path().filename());
    }
    return names;
}

bool exists(const std::string& path) {
    return access(path.c_str(), F_OK) == 0;
}

}  // namespace softib
