// SPDX-License-Identifier: GPL-2.0
// Where a capture goes: a private file, or a pipe whose reader may leave.
#pragma once

#include <string>
#include <string_view>

namespace softib {

class CaptureFile {
public:
    // Empties the file. "-" is standard output. A terminal is refused.
    explicit CaptureFile(const std::string& path);
    CaptureFile(const CaptureFile&) = delete;
    CaptureFile& operator=(const CaptureFile&) = delete;
    ~CaptureFile();

    // Takes what it wrote off `bytes`. That may be less than all, after a signal.
    void write_some(std::string_view& bytes);
    // Ends early on a signal, or when the reader leaves.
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
