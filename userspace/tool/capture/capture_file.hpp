// SPDX-License-Identifier: GPL-2.0
// The output of `softib capture`: a file that only its owner can read, or a pipe.
#pragma once

#include <string>
#include <string_view>

namespace softib {

class CaptureFile {
public:
    // Opens and truncates the file. "-" is standard output. Throws Error for a terminal.
    explicit CaptureFile(const std::string& path);
    CaptureFile(const CaptureFile&) = delete;
    CaptureFile& operator=(const CaptureFile&) = delete;
    ~CaptureFile();

    // Calls write() once, and removes the bytes that were written from the front of `bytes`.
    void write_some(std::string_view& bytes);
    // Sleeps for that long, or until a signal arrives or the reader closes the pipe.
    void wait(int milliseconds);
    bool is_reader_closed() const { return reader_closed_; }

private:
    void prepare(bool named) const;
    [[noreturn]] void fail(std::string_view action) const;

    std::string name_;
    int descriptor_;
    bool reader_closed_ = false;
};

}  // namespace softib
