// SPDX-License-Identifier: GPL-2.0
/*
 * CRC-32 by carry-less multiplication, and copies, with 128-bit and 256-bit vectors.
 *
 * The CRC of a message is unchanged if a block of it is cleared, and that block times x^n, modulo
 * the polynomial, is added n bits further on. This is called folding. Several blocks are folded
 * side by side, then into each other, and the last one is reduced to 32 bits.
 */
#include "compat.h"
#include "wire/copy.h"

enum softib_vector_unit softib_vector_unit;

#ifdef CONFIG_X86_64

#include <asm/cpufeature.h>
#include <asm/fpu/api.h>

#define USES_128	__attribute__((__target__("sse4.1,pclmul")))
#define USES_256	__attribute__((__target__("avx2,pclmul")))

typedef u64 v128 __attribute__((__vector_size__(16))) __aligned(1);
typedef u64 v256 __attribute__((__vector_size__(32))) __aligned(1);

/*
 * To fold by n bits, a block's first word is multiplied by x^(n + 32) and its second by x^(n - 32).
 * All factors are reduced by the polynomial, and bit-reflected in 33 bits.
 */
static const u64 by_128[] = { 0x1751997d0, 0x0ccaa009e };
static const u64 by_256[] = { 0x0f1da05aa, 0x15a546366, 0x0f1da05aa, 0x15a546366 };
static const u64 by_512[] = { 0x154442bd4, 0x1c6e41596 };
static const u64 by_1024[] = { 0x1e88ef372, 0x14a7fe880, 0x1e88ef372, 0x14a7fe880 };
#define X_TO_THE_96	0x0ccaa009e
#define X_TO_THE_64	0x163cd6124
#define POLYNOMIAL	0x1db710641
#define RECIPROCAL	0x1f7011641	/* x^64 divided by the polynomial */

/* The 16 bytes at 16 + n make PSHUFB move a block n bytes down, or up if n is negative. */
static const u8 shifts[48] = {
	[0 ... 15] = 0xff,
	0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15,
	[32 ... 47] = 0xff,
};

/* A pass over a buffer. @to is NULL if the buffer is only read. */
struct pass {
	u8 *to;
	const u8 *from;
	u32 done;
	u32 len;
};

static __always_inline USES_128 v128 take_128(struct pass *pass)
{
	v128 block = *(const v128 *)(pass->from + pass->done);

	/* The source may change, so the compiler must not read it a second time. */
	asm("" : "+x"(block));
	if (pass->to)
		*(v128 *)(pass->to + pass->done) = block;
	pass->done += sizeof(block);
	return block;
}

static __always_inline USES_256 v256 take_256(struct pass *pass)
{
	v256 block = *(const v256 *)(pass->from + pass->done);

	asm("" : "+x"(block));
	if (pass->to)
		*(v256 *)(pass->to + pass->done) = block;
	pass->done += sizeof(block);
	return block;
}

static __always_inline USES_128 v128 fold_128(v128 block, const u64 *factors)
{
	v128 second = block;

	asm("pclmulqdq $0x00, %2, %0; pclmulqdq $0x11, %2, %1"
	    : "+&x"(block), "+x"(second) : "x"(*(const v128 *)factors));
	return block ^ second;
}

static __always_inline USES_256 v256 fold_256(v256 block, const u64 *factors)
{
	v256 first, second;

	asm("vpclmulqdq $0x00, %3, %2, %0; vpclmulqdq $0x11, %3, %2, %1"
	    : "=&x"(first), "=x"(second) : "x"(block), "x"(*(const v256 *)factors));
	return first ^ second;
}

static __always_inline USES_128 v128 shift_down(v128 block, int bytes)
{
	asm("pshufb %1, %0" : "+x"(block) : "x"(*(const v128 *)(shifts + 16 + bytes)));
	return block;
}

static __always_inline USES_128 v128 from_word(u64 word)
{
	v128 block;

	asm("movq %1, %0" : "=x"(block) : "r"(word));
	return block;
}

static __always_inline USES_128 u64 first_word(v128 block)
{
	u64 word;

	asm("movq %1, %0" : "=r"(word) : "x"(block));
	return word;
}

/* Multiplies the first word of @block. */
static __always_inline USES_128 v128 multiply(v128 block, u64 factor)
{
	asm("pclmulqdq $0x00, %1, %0" : "+x"(block) : "x"(from_word(factor)));
	return block;
}

/* Folds the last block to 96 and to 64 bits, and divides that by Barrett's method. */
static __always_inline USES_128 u32 reduce(v128 block)
{
	const v128 low_32 = from_word(U32_MAX);
	v128 quotient;

	block = shift_down(block, 8) ^ multiply(block, X_TO_THE_96);
	block = shift_down(block, 4) ^ multiply(block & low_32, X_TO_THE_64);
	quotient = multiply(block & low_32, RECIPROCAL) & low_32;
	return first_word(block ^ multiply(quotient, POLYNOMIAL)) >> 32;
}

/* Folds all whole groups of 128 bytes, of which there is at least one, into the 32 at @result. */
static __always_inline USES_256 void fold_groups_256(u32 crc, struct pass pass, u64 *result)
{
	v256 a, b, c, d;

	asm("vmovd %1, %x0" : "=x"(a) : "r"(crc));
	a ^= take_256(&pass);
	b = take_256(&pass);
	c = take_256(&pass);
	d = take_256(&pass);
	while (pass.len - pass.done >= 4 * sizeof(a)) {
		a = fold_256(a, by_1024) ^ take_256(&pass);
		b = fold_256(b, by_1024) ^ take_256(&pass);
		c = fold_256(c, by_1024) ^ take_256(&pass);
		d = fold_256(d, by_1024) ^ take_256(&pass);
	}
	*(v256 *)result = fold_256(fold_256(fold_256(a, by_256) ^ b, by_256) ^ c, by_256) ^ d;
}

/* This and the next are not inlined, so that 128-bit code never runs beside dirty upper halves. */
static noinline USES_256 void run_256(u32 crc, u8 *to, const u8 *from, u32 len, u64 *result)
{
	if (to)
		fold_groups_256(crc, (struct pass){ to, from, 0, len }, result);
	else
		fold_groups_256(crc, (struct pass){ NULL, from, 0, len }, result);
	asm volatile("vzeroupper" : : : "memory");
}

static noinline USES_256 void store_256(u64 *to, const void *from, size_t count)
{
	struct pass pass = { (u8 *)to, from };

#pragma GCC unroll 4
	for (; count; count--)
		take_256(&pass);
	asm volatile("vzeroupper" : : : "memory");
}

/* Starts the CRC with the bytes that can be folded side by side, and returns them as one block. */
static __always_inline USES_128 v128 fold_groups(u32 crc, struct pass *pass)
{
	v128 a, b, c, d;

	if (pass->len >= 256 && softib_vector_unit == SOFTIB_VECTOR_256) {
		u64 halves[4];

		run_256(crc, pass->to, pass->from, pass->len, halves);
		pass->done = pass->len - pass->len % 128;
		return fold_128(*(v128 *)halves, by_128) ^ *(v128 *)(halves + 2);
	}
	a = from_word(crc) ^ take_128(pass);
	if (pass->len < 128)
		return a;
	b = take_128(pass);
	c = take_128(pass);
	d = take_128(pass);
	while (pass->len - pass->done >= 4 * sizeof(a)) {
		a = fold_128(a, by_512) ^ take_128(pass);
		b = fold_128(b, by_512) ^ take_128(pass);
		c = fold_128(c, by_512) ^ take_128(pass);
		d = fold_128(d, by_512) ^ take_128(pass);
	}
	return fold_128(fold_128(fold_128(a, by_128) ^ b, by_128) ^ c, by_128) ^ d;
}

static noinline USES_128 u32 run_128(u32 crc, u8 *to, const u8 *from, u32 len)
{
	struct pass pass = { to, from, 0, len };
	int tail = len % sizeof(v128);
	v128 block, last;

	/* The tail is copied first, so that the stores are complete when it is read back. */
	if (to)
		softib_load_bytes(to + len - tail, from + len - tail, tail);
	block = fold_groups(crc, &pass);
	while (pass.len - pass.done >= sizeof(block))
		block = fold_128(block, by_128) ^ take_128(&pass);
	if (!tail)
		return reduce(block);
	/* The block's first bytes are folded into a block of its other bytes and the tail. */
	last = *(const v128 *)((to ?: from) + len - sizeof(last));
	last &= *(const v128 *)(shifts + 16 + tail) ^
		shift_down(*(const v128 *)(shifts + 16), tail);
	last ^= shift_down(block, tail);
	return reduce(fold_128(shift_down(block, tail - 16), by_128) ^ last);
}

static bool begin(enum softib_vector_unit needed)
{
	if (softib_vector_unit < needed || !irq_fpu_usable())
		return false;
	kernel_fpu_begin();
	return true;
}

bool softib_vector_crc32(u32 *crc, void *to, const void *from, u32 len)
{
	if (!begin(SOFTIB_VECTOR_128))
		return false;
	*crc = run_128(*crc, to, from, len);
	kernel_fpu_end();
	return true;
}

bool softib_vector_store_words(u64 *to, const void *from, size_t count)
{
	const size_t per_vector = sizeof(u64[4]) / SOFTIB_WORD;
	size_t tail = count % per_vector;

	if (!begin(SOFTIB_VECTOR_256))
		return false;
	store_256(to, from, count / per_vector);
	kernel_fpu_end();
	softib_store_each_word(to + count - tail, from + (count - tail) * SOFTIB_WORD, tail);
	return true;
}

void softib_vector_init(void)
{
	if (!boot_cpu_has(X86_FEATURE_PCLMULQDQ) || !boot_cpu_has(X86_FEATURE_XMM4_1))
		softib_vector_unit = SOFTIB_VECTOR_NONE;
	else if (!boot_cpu_has(X86_FEATURE_VPCLMULQDQ) || !boot_cpu_has(X86_FEATURE_AVX2))
		softib_vector_unit = SOFTIB_VECTOR_128;
	else
		softib_vector_unit = SOFTIB_VECTOR_256;
}

#else

bool softib_vector_crc32(u32 *crc, void *to, const void *from, u32 len)
{
	return false;
}

bool softib_vector_store_words(u64 *to, const void *from, size_t count)
{
	return false;
}

void softib_vector_init(void)
{
}

#endif
