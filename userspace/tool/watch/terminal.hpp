// SPDX-License-Identifier: GPL-2.0
// The whole screen of the terminal on standard output, given back as it was found.
#pragma once

#include <termios.h>

#include "util/descriptor.hpp"
#include "watch/table.hpp"

namespace softib {

class Terminal {
public:
    enum class Event { Time, Repaint, Quit };

    // Whether standard output is one, and can move its cursor.
    static bool is_present();

    Terminal();
    ~Terminal();

    static ScreenSize screen_size();
    static void show(const std::vector<std::string>& lines);

    // Returns at `deadline`, a time of seconds_now(), unless the user does something first.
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
