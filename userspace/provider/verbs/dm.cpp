// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
// Allocates, imports and frees device memory, and copies to and from it.
#include <sys/mman.h>

#include <cstring>

#include "abi/uverbs.hpp"
#include "util/object.hpp"
#include "verbs/verbs.hpp"

namespace softib {
namespace {

struct Dm : ibv_dm {
    static Dm& from(ibv_dm* dm) { return *static_cast<Dm*>(dm); }

    // The alignment and both errors are those of ConnectX.
    int check_copy(std::uint64_t offset, std::size_t size) const {
        if (offset > length || size > length - offset) {
            return EFAULT;
        }
        return offset % 4 == 0 && size % 4 == 0 ? 0 : EINVAL;
    }

    std::byte* memory;
    std::size_t length;
};

int copy_to_dm(ibv_dm* dm, std::uint64_t offset, const void* from, std::size_t size) {
    const Dm& self = Dm::from(dm);
    if (const int error = self.check_copy(offset, size)) {
        return error;
    }
    std::memcpy(self.memory + offset, from, size);
    return 0;
}

int copy_from_dm(void* to, ibv_dm* dm, std::uint64_t offset, std::size_t size) {
    const Dm& self = Dm::from(dm);
    if (const int error = self.check_copy(offset, size)) {
        return error;
    }
    std::memcpy(to, self.memory + offset, size);
    return 0;
}

int free_in_kernel(const ibv_context* context, std::uint32_t handle) {
    return uverbs::Method(UVERBS_OBJECT_DM, UVERBS_METHOD_DM_FREE)
        .object(UVERBS_ATTR_FREE_DM_HANDLE, handle)
        .destroy(context);
}

}  // namespace

ibv_dm* import_dm(ibv_context* context, std::uint32_t handle) {
    softib_query_dm_resp response{};
    if (const int error = uverbs::Method(UVERBS_OBJECT_DM, SOFTIB_METHOD_QUERY_DM)
                              .object(SOFTIB_ATTR_HANDLE, handle)
                              .output(UVERBS_ATTR_UHW_OUT, uverbs::out(response))
                              .run(context)) {
        return fail(error);
    }
    auto self = allocate<Dm>();
    if (!self) {
        return nullptr;
    }
    void* memory = mmap(nullptr, response.length, PROT_READ | PROT_WRITE, MAP_SHARED,
                        context->cmd_fd, static_cast<off_t>(response.mmap_offset));
    if (memory == MAP_FAILED) {
        return nullptr;
    }
    self->context = context;
    self->memcpy_to_dm = copy_to_dm;
    self->memcpy_from_dm = copy_from_dm;
    self->comp_mask = IBV_DM_MASK_HANDLE;
    self->handle = handle;
    self->memory = static_cast<std::byte*>(memory);
    self->length = response.length;
    return self.release();
}

void unimport_dm(ibv_dm* dm) {
    munmap(Dm::from(dm).memory, Dm::from(dm).length);
    dispose(&Dm::from(dm));
}

ibv_dm* alloc_dm(ibv_context* context, ibv_alloc_dm_attr* attr) {
    if (attr->comp_mask) {
        return fail(EINVAL);
    }
    std::uint32_t handle = 0;
    if (const int error = uverbs::Method(UVERBS_OBJECT_DM, UVERBS_METHOD_DM_ALLOC)
                              .value(UVERBS_ATTR_ALLOC_DM_LENGTH, std::uint64_t{attr->length})
                              .value(UVERBS_ATTR_ALLOC_DM_ALIGNMENT, attr->log_align_req)
                              .create(context, UVERBS_ATTR_ALLOC_DM_HANDLE, handle)) {
        return fail(error);
    }
    ibv_dm* dm = import_dm(context, handle);
    if (!dm) {
        const int error = errno;
        free_in_kernel(context, handle);
        return fail(error);
    }
    return dm;
}

int free_dm(ibv_dm* dm) {
    const int error = free_in_kernel(dm->context, dm->handle);
    if (!error) {
        unimport_dm(dm);
    }
    return error;
}

}  // namespace softib
