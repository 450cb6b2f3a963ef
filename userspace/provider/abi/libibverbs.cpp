// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
// Finds each libibverbs in this process, looks up its symbols, and registers the provider with it.
#include "abi/libibverbs.hpp"

#include <dlfcn.h>
#include <link.h>

#include <cstring>
#include <string_view>

#include "util/object.hpp"

namespace softib {
namespace {

template <class Symbol>
bool look_up(void* handle, const char* name, Symbol*& symbol) {
    symbol = reinterpret_cast<Symbol*>(dlsym(handle, name));
    return symbol;
}

bool look_up_symbols(void* handle, Libibverbs& library) {
    // This function and ibv_port_attr::active_speed_ex both came with rdma-core 49.
    library.has_active_speed_ex = dlsym(handle, "ibv_wr_opcode_str");
    return look_up(handle, "_verbs_init_and_alloc_context", library.init_and_alloc_context) &&
           look_up(handle, "verbs_set_ops", library.set_ops) &&
           look_up(handle, "verbs_uninit_context", library.uninit_context) &&
           look_up(handle, "ibv_qp_to_qp_ex", library.qp_to_qp_ex) &&
           look_up(handle, "verbs_allow_disassociate_destroy", library.allow_disassociate_destroy);
}

// With a known ABI and an unknown layout the driver is still registered, so that opening a device
// can say what is wrong. The handle is never closed, because the driver points into the library.
void register_with(void* handle, const abi::Driver& driver) {
    auto library = allocate<Libibverbs>();
    if (!handle || !library) {
        return;
    }
    static_cast<abi::Driver&>(*library) = driver;
    abi::RegisterDriver* register_driver = nullptr;
    for (const abi::Layout& layout : abi::kLayouts) {
        if (abi::RegisterDriver* found = nullptr; look_up(handle, layout.register_driver, found)) {
            register_driver = found;
            if (look_up_symbols(handle, *library) && has_layout(library->set_ops, layout)) {
                library->layout = &layout;
            }
        }
    }
    if (register_driver) {
        register_driver(library.release());
    }
}

// auditwheel renames the library to libibverbs-HASH.so.1.
bool is_libibverbs(const char* path) {
    const char* slash = std::strrchr(path, '/');
    const std::string_view name = slash ? slash + 1 : path;
    return name.starts_with("libibverbs.") || name.starts_with("libibverbs-");
}

struct Search {
    const abi::Driver& driver;
    bool has_found = false;
};

// dlopen() is safe in this callback, because a constructor runs under the dynamic linker's lock or
// before the program has threads.
int register_if_libibverbs(dl_phdr_info* object, std::size_t /*size*/, void* data) {
    if (auto& search = *static_cast<Search*>(data); is_libibverbs(object->dlpi_name)) {
        search.has_found = true;
        register_with(dlopen(object->dlpi_name, RTLD_LAZY | RTLD_NOLOAD), search.driver);
    }
    return 0;
}

}  // namespace

void register_with_libibverbs(const abi::Driver& driver) {
    Search search{driver};
    dl_iterate_phdr(register_if_libibverbs, &search);
    if (!search.has_found) {
        register_with(dlopen("libibverbs.so.1", RTLD_LAZY), driver);
    }
    dlerror();  // so that the program does not get the error of a lookup above
}

}  // namespace softib
