#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0
"""deny.py CALL,CALL COMMAND...: runs COMMAND with those system calls refused, as a sandbox does."""

import errno
import os
import sys

import seccomp

profile = seccomp.SyscallFilter(seccomp.ALLOW)
for call in sys.argv[1].split(","):
    profile.add_rule(seccomp.ERRNO(errno.EPERM), call)
profile.load()
os.execvp(sys.argv[2], sys.argv[2:])
