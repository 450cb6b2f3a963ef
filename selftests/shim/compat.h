/* SPDX-License-Identifier: GPL-2.0 */
/* Takes the place of the module's compat.h. User space has vector registers at no cost. */
#ifndef SHIM_COMPAT_H
#define SHIM_COMPAT_H

#ifdef __x86_64__
#define CONFIG_X86_64
#endif

#define SOFTIB_VECTOR_CRC_FROM		16
#define softib_crc32_le_is_fast()	false

#endif
