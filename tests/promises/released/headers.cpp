// SPDX-License-Identifier: GPL-2.0-or-later
// The constants and layouts of include/sframe. The test is that this compiles.
// uapi.h is left out, since the device is private to one version.
#include <cstddef>
#include <string_view>
#include <type_traits>

#include <sframe/codes.h>
#include <sframe/format.h>
#include <sframe/version.h>

#define LAYOUT(type, size, alignment) \
    static_assert(sizeof(type) == (size) && alignof(type) == (alignment))
#define FIELD(type, name, offset, field_type)         \
    static_assert(offsetof(type, name) == (offset) && \
                  std::is_same_v<decltype(type::name), field_type>)

// 0.1.0: version.h
static_assert(std::string_view(SFRAME_UNWIND_VERSION).find('.') != std::string_view::npos);

// 0.1.0: codes.h
static_assert(SFRAME_ERR_OK == 0);
static_assert(SFRAME_ERR_NOT_ELF == 1);
static_assert(SFRAME_ERR_MACHINE == 2);
static_assert(SFRAME_ERR_PROGRAM_HEADERS == 3);
static_assert(SFRAME_ERR_NO_SEGMENT == 4);
static_assert(SFRAME_ERR_EMPTY_SEGMENT == 5);
static_assert(SFRAME_ERR_SEGMENT_BOUNDS == 6);
static_assert(SFRAME_ERR_TOO_LARGE == 7);
static_assert(SFRAME_ERR_READ == 16);
static_assert(SFRAME_ERR_NO_MEMORY == 17);
static_assert(SFRAME_ERR_USER_LIMIT == 18);
static_assert(SFRAME_ERR_TOTAL_LIMIT == 19);
static_assert(SFRAME_ERR_CHANGED == 20);
static_assert(SFRAME_ERR_TRUNCATED == 32);
static_assert(SFRAME_ERR_MAGIC == 33);
static_assert(SFRAME_ERR_VERSION == 34);
static_assert(SFRAME_ERR_FLAGS == 35);
static_assert(SFRAME_ERR_ABI == 36);
static_assert(SFRAME_ERR_FIXED_RA == 37);
static_assert(SFRAME_ERR_AUX_BOUNDS == 38);
static_assert(SFRAME_ERR_FDE_BOUNDS == 39);
static_assert(SFRAME_ERR_FRE_BOUNDS == 40);
static_assert(SFRAME_ERR_AREAS_OVERLAP == 41);
static_assert(SFRAME_ERR_ROW_COUNT == 42);
static_assert(SFRAME_ERR_SORTED_FLAG == 43);
static_assert(SFRAME_ERR_UNSORTED == 44);
static_assert(SFRAME_ERR_SPAN == 45);
static_assert(SFRAME_ERR_TOO_MANY_RULES == 46);
static_assert(SFRAME_ERR_TOO_MANY_BAD_ROWS == 47);
static_assert(SFRAME_ERR_FN_DATA_BOUNDS == 64);
static_assert(SFRAME_ERR_FN_WIDTH == 65);
static_assert(SFRAME_ERR_FN_TYPE == 66);
static_assert(SFRAME_ERR_FN_REP_SIZE == 67);
static_assert(SFRAME_ERR_FN_OUTSIDE_CODE == 68);
static_assert(SFRAME_ERR_FN_OVERLAP == 69);
static_assert(SFRAME_ERR_FN_ROW_COUNT == 70);
static_assert(SFRAME_ERR_ROW_BOUNDS == 71);
static_assert(SFRAME_ERR_ROW_WIDTH == 72);
static_assert(SFRAME_ERR_ROW_WORDS == 73);
static_assert(SFRAME_ERR_ROW_ORDER == 74);
static_assert(SFRAME_ERR_ROW_OUTSIDE == 75);
static_assert(SFRAME_ERR_ROW_RULE == 76);
static_assert(SFRAME_END_OUTERMOST == 0);
static_assert(SFRAME_END_DEPTH == 1);
static_assert(SFRAME_END_NO_RULE == 2);
static_assert(SFRAME_END_FAULT == 3);
static_assert(SFRAME_END_NO_PROGRESS == 4);
static_assert(SFRAME_END_REGISTER == 5);
static_assert(SFRAME_END_NULL_RETURN == 6);
static_assert(SFRAME_NR_ENDS >= 7 && SFRAME_NR_ENDS <= 16);
static_assert(sizeof(sframe_error) == 4 && sizeof(sframe_end) == 4);
static_assert(SFRAME_FIRST_TRANSIENT_ERROR == 16);
static_assert(SFRAME_FIRST_TABLE_ERROR == 32);
static_assert(SFRAME_FIRST_FUNCTION_ERROR == 64);

// 0.1.0: format.h
static_assert(SFRAME_SEGMENT_TYPE == 0x6474e554);
static_assert(SFRAME_SECTION_TYPE == 0x6ffffff4);
static_assert(SFRAME_MAGIC == 0xdee2);
static_assert(SFRAME_V1 == 1);
static_assert(SFRAME_V2 == 2);
static_assert(SFRAME_V3 == 3);
static_assert(SFRAME_F_SORTED == 0x1);
static_assert(SFRAME_F_FRAME_POINTER == 0x2);
static_assert(SFRAME_F_START_PCREL == 0x4);
static_assert(SFRAME_ABI_AARCH64_BE == 1);
static_assert(SFRAME_ABI_AARCH64_LE == 2);
static_assert(SFRAME_ABI_AMD64 == 3);
static_assert(SFRAME_AMD64_BX == 3);
static_assert(SFRAME_AMD64_FP == 6);
static_assert(SFRAME_AMD64_SP == 7);
static_assert(SFRAME_AMD64_RA == 16);
static_assert(SFRAME_AARCH64_FP == 29);
static_assert(SFRAME_AARCH64_RA == 30);
static_assert(SFRAME_AARCH64_SP == 31);
static_assert(SFRAME_AMD64_FIXED_RA == -8);
static_assert(SFRAME_FDE_WIDTH_MASK == 0xf);
static_assert(SFRAME_FDE_PCMASK == 0x10);
static_assert(SFRAME_FDE_KEY_B == 0x20);
static_assert(SFRAME_FDE_SIGNAL == 0x80);
static_assert(SFRAME_MAX_WIDTH_CODE == 2);
static_assert(SFRAME_V1_REP_SIZE == 16);
static_assert(SFRAME_FDE_TYPE_MASK == 0x1f);
static_assert(SFRAME_FDE_DEFAULT == 0);
static_assert(SFRAME_FDE_FLEXIBLE == 1);
static_assert(SFRAME_FDE_EXTENDED == 31);
static_assert(SFRAME_FRE_BASE_SP == 0x1);
static_assert(SFRAME_FRE_COUNT_SHIFT == 1);
static_assert(SFRAME_FRE_COUNT_MASK == 0xf);
static_assert(SFRAME_FRE_WIDTH_SHIFT == 5);
static_assert(SFRAME_FRE_WIDTH_MASK == 0x3);
static_assert(SFRAME_FRE_RA_SIGNED == 0x80);
static_assert(SFRAME_FRE_MIN_SIZE == 2);
static_assert(SFRAME_FLEX_REGISTER == 0x1);
static_assert(SFRAME_FLEX_DEREF == 0x2);
static_assert(SFRAME_FLEX_REG_SHIFT == 3);
static_assert(SFRAME_EXT_CFA_ADDEND == 1);
static_assert(SFRAME_EXT_CFA_INDEX == 2);
static_assert(SFRAME_EXT_BX == 3);

LAYOUT(sframe_header, 28, 1);
FIELD(sframe_header, magic, 0, __u16);
FIELD(sframe_header, version, 2, __u8);
FIELD(sframe_header, flags, 3, __u8);
FIELD(sframe_header, abi, 4, __u8);
FIELD(sframe_header, fixed_fp, 5, __s8);
FIELD(sframe_header, fixed_ra, 6, __s8);
FIELD(sframe_header, aux_len, 7, __u8);
FIELD(sframe_header, num_fdes, 8, __u32);
FIELD(sframe_header, num_fres, 12, __u32);
FIELD(sframe_header, fre_len, 16, __u32);
FIELD(sframe_header, fde_off, 20, __u32);
FIELD(sframe_header, fre_off, 24, __u32);

LAYOUT(sframe_fde_v1, 17, 1);
FIELD(sframe_fde_v1, start, 0, __s32);
FIELD(sframe_fde_v1, size, 4, __u32);
FIELD(sframe_fde_v1, data_off, 8, __u32);
FIELD(sframe_fde_v1, num_fres, 12, __u32);
FIELD(sframe_fde_v1, info, 16, __u8);

LAYOUT(sframe_fde_v2, 20, 1);
FIELD(sframe_fde_v2, v1, 0, sframe_fde_v1);
FIELD(sframe_fde_v2, rep_size, 17, __u8);

LAYOUT(sframe_fde_v3, 16, 1);
FIELD(sframe_fde_v3, start, 0, __s64);
FIELD(sframe_fde_v3, size, 8, __u32);
FIELD(sframe_fde_v3, data_off, 12, __u32);

LAYOUT(sframe_attr_v3, 5, 1);
FIELD(sframe_attr_v3, num_fres, 0, __u16);
FIELD(sframe_attr_v3, info, 2, __u8);
FIELD(sframe_attr_v3, info2, 3, __u8);
FIELD(sframe_attr_v3, rep_size, 4, __u8);
