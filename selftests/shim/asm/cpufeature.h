/* SPDX-License-Identifier: GPL-2.0 */
#ifndef SHIM_ASM_CPUFEATURE_H
#define SHIM_ASM_CPUFEATURE_H

#define X86_FEATURE_AVX2	"avx2"
#define X86_FEATURE_PCLMULQDQ	"pclmul"
#define X86_FEATURE_VPCLMULQDQ	"vpclmulqdq"
#define X86_FEATURE_XMM4_1	"sse4.1"

#define boot_cpu_has(feature)	(__builtin_cpu_init(), __builtin_cpu_supports(feature))

#endif
