// SPDX-License-Identifier: GPL-2.0
// Opens and writes the output file or pipe of `softib capture`.
#include "capture/capture_file.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>

#include "util/error.hpp"
#include "util/text.hpp"

namespace softib {
namespace {

// Only the owner may read a capture, because packets hold users' data and keys.
constexpr mode_t private_mode = S_IRUSR | S_IWUSR;

}  // namespace

CaptureFile::CaptureFile(const std::string& path)
    : name_(path == "-" ? "standard output" : quote(path)),
      descriptor_(path == "-" ? dup(STDOUT_FILENO)
                              : open(path.c_str(), O_WRONLY | O_CREAT | O_NOCTTY, private_mode)) {
    if (descriptor_ < 0) {
        fail("open");
    }
    try {
        prepare(path != "-");
    } catch (const Error&) {
        close(descriptor_);
        throw;
    }
}

CaptureFile::~CaptureFile() {
    close(descriptor_);
}

void CaptureFile::prepare(bool named) const {
    if (isatty(descriptor_)) {
        throw Error(
            "{} is a terminal, and a capture is binary: name a file, or pipe it to "
            "'tshark -r -'",
            name_);
    }
    struct stat status {};
    if (fstat(descriptor_, &status) < 0) {
        fail("examine");
    }
    if (!named || !S_ISREG(status.st_mode)) {
        return;
    }
    if ((status.st_mode & (S_IRWXG | S_IRWXO)) != 0 && fchmod(descriptor_, private_mode) < 0) {
        fail("keep others out of");
    }
    if (ftruncate(descriptor_, 0) < 0) {
        fail("empty");
    }
}

void CaptureFile::write_some(std::string_view& bytes) {
    const ssize_t written = write(descriptor_, bytes.data(), bytes.size());
    if (written >= 0) {
        bytes.remove_prefix(written);
    } else if (errno == EPIPE) {
        reader_closed_ = true;
    } else if (errno == EAGAIN) {
        // Another process that shares standard output may have made it non-blocking.
        pollfd writable{.fd = descriptor_, .events = POLLOUT, .revents = 0};
        poll(&writable, 1, -1);
    } else if (errno != EINTR) {
        fail("write to");
    }
}

void CaptureFile::wait(int milliseconds) {
    pollfd hangup{.fd = descriptor_, .events = 0, .revents = 0};
    reader_closed_ |= poll(&hangup, 1, milliseconds) > 0;
}

void CaptureFile::fail(std::string_view action) const {
    throw Error("cannot {} {}: {}", action, name_, std::strerror(errno));
}

}  // namespace softib
