// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
// Stands in for libdl.so.2 when the provider is linked, and is never installed or loaded.
// glibc 2.34 moved these functions from libdl to libc, so a reference that names a version and a
// file fails with older ones. Linking with this leaves the references without a version.
extern "C" {
void dlerror() {}
void dlopen() {}
void dlsym() {}
}
