// SPDX-License-Identifier: GPL-2.0
// Full-screen output on the terminal of standard output. The destructor restores the terminal.
#pragma once

#include <termios.h>

#include "util/descriptor.hpp"
#include "watch/table.hpp"

namespace softib {

class Terminal {
public:
    enum class Event { Time, Repaint, Quit };

    // Whether standard output is a terminal that can move its cursor.
    static bool is_present();

    Terminal();
    ~Terminal();

    static ScreenSize screen_size();
    static void show(const std::vector<std::string>& lines);

    // Waits until `deadline`, a value of seconds_now(), or until a signal or the key q arrives.
    Event wait(double deadline);

private:
    void enter();
    void leave() const;
    Event take_signal();
    std::optional<Event> take_keys();

    Descriptor signals_;
    bool has_keyboard_ = false;
    termios usual_modes_{};
};

}  // namespace softib
