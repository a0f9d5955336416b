// SPDX-License-Identifier: GPL-2.0-or-later
/* The header and the function descriptors. Rows are in row.c. */
#include "arch/all.h"
#include "decode.h"

#define HEADER_POS(field) offsetof(struct sframe_header, field)

static const struct sframe_abi abis[] = SFRAME_ALL_ABIS;

const struct sframe_abi *sframe_abi_by_id(u32 id)
{
	const struct sframe_abi *abi;

	for (abi = abis; abi < abis + ARRAY_SIZE(abis); abi++) {
		if (abi->id == id)
			return abi;
	}
	return NULL;
}

const struct sframe_abi *sframe_abi_by_machine(u16 elf_machine, bool big_endian)
{
	const struct sframe_abi *abi;

	for (abi = abis; abi < abis + ARRAY_SIZE(abis); abi++) {
		if (abi->elf_machine == elf_machine && abi->big_endian == big_endian)
			return abi;
	}
	return NULL;
}

static u32 descriptor_size(u8 version)
{
	if (version == SFRAME_V1)
		return sizeof(struct sframe_fde_v1);
	if (version == SFRAME_V2)
		return sizeof(struct sframe_fde_v2);
	return sizeof(struct sframe_fde_v3);
}

static u8 defined_flags(u8 version)
{
	u8 flags = SFRAME_F_SORTED;

	if (version <= SFRAME_V2)
		flags |= SFRAME_F_FRAME_POINTER;
	if (version >= SFRAME_V2)
		flags |= SFRAME_F_START_PCREL;
	return flags;
}

static bool read_identity(struct sframe_section *section, const struct sframe_header *header,
			  struct sframe_refusal *refusal)
{
	const struct sframe_abi *abi = sframe_abi_by_id(header->abi);

	section->swap = header->magic != SFRAME_MAGIC;
	if (sframe_get16(section->swap, header->magic) != SFRAME_MAGIC)
		return sframe_refuse(refusal, SFRAME_ERR_MAGIC, HEADER_POS(magic));
	if (header->version < SFRAME_V1 || header->version > SFRAME_V3)
		return sframe_refuse(refusal, SFRAME_ERR_VERSION, HEADER_POS(version));
	if (header->flags & ~defined_flags(header->version))
		return sframe_refuse(refusal, SFRAME_ERR_FLAGS, HEADER_POS(flags));

	if (!abi || abi->big_endian != (section->swap != SFRAME_HOST_IS_BIG_ENDIAN))
		return sframe_refuse(refusal, SFRAME_ERR_ABI, HEADER_POS(abi));
	if (header->fixed_ra != abi->fixed_ra)
		return sframe_refuse(refusal, SFRAME_ERR_FIXED_RA, HEADER_POS(fixed_ra));

	section->version = header->version;
	section->flags = header->flags;
	section->abi = abi;
	section->fixed_fp = header->fixed_fp;
	return true;
}

/* Sums and products of 32-bit fields are made in 64 bits, where they cannot wrap. */
static bool read_areas(struct sframe_section *section, const struct sframe_header *header,
		       u64 size, struct sframe_refusal *refusal)
{
	u64 body = sizeof(*header) + header->aux_len;
	u64 fde_pos = body + sframe_get32(section->swap, header->fde_off);
	u64 fre_pos = body + sframe_get32(section->swap, header->fre_off);
	u64 fde_end, fre_end;

	section->num_fdes = sframe_get32(section->swap, header->num_fdes);
	section->num_fres = sframe_get32(section->swap, header->num_fres);
	section->fre_len = sframe_get32(section->swap, header->fre_len);
	fde_end = fde_pos + (u64)section->num_fdes * descriptor_size(section->version);
	fre_end = fre_pos + section->fre_len;

	if (body > size)
		return sframe_refuse(refusal, SFRAME_ERR_AUX_BOUNDS, HEADER_POS(aux_len));
	if (fde_end > size)
		return sframe_refuse(refusal, SFRAME_ERR_FDE_BOUNDS,
				   fde_pos > size ? HEADER_POS(fde_off) : HEADER_POS(num_fdes));
	if (fre_end > size)
		return sframe_refuse(refusal, SFRAME_ERR_FRE_BOUNDS,
				   fre_pos > size ? HEADER_POS(fre_off) : HEADER_POS(fre_len));
	if (section->num_fdes && section->fre_len && fde_pos < fre_end && fre_pos < fde_end)
		return sframe_refuse(refusal, SFRAME_ERR_AREAS_OVERLAP, HEADER_POS(fre_off));
	if (section->num_fres > section->fre_len / SFRAME_FRE_MIN_SIZE)
		return sframe_refuse(refusal, SFRAME_ERR_ROW_COUNT, HEADER_POS(num_fres));

	section->fde_pos = fde_pos;
	section->fre_pos = fre_pos;
	section->length = fde_end > fre_end ? fde_end : fre_end;
	return true;
}

bool sframe_read_header(struct sframe_section *section, const void *data, u64 size, u64 address,
			struct sframe_refusal *refusal)
{
	struct sframe_header header;

	*section = (struct sframe_section){ .data = data, .address = address };
	if (size < sizeof(header))
		return sframe_refuse(refusal, SFRAME_ERR_TRUNCATED, size);
	memcpy(&header, data, sizeof(header));
	return read_identity(section, &header, refusal) &&
	       read_areas(section, &header, size < U32_MAX ? size : U32_MAX, refusal);
}

/* The fields that the versions keep in different places. */
struct descriptor {
	s64 start;
	u32 info_pos;
	u8 info;
	u8 rep_size;
};

static bool read_descriptor_v1_v2(const struct sframe_section *section, struct sframe_function *fn,
			     struct descriptor *desc, struct sframe_refusal *refusal)
{
	struct sframe_fde_v2 fde = { .rep_size = SFRAME_V1_REP_SIZE };
	u32 data_off;

	if (section->version == SFRAME_V1)
		memcpy(&fde.v1, section->data + fn->pos, sizeof(fde.v1));
	else
		memcpy(&fde, section->data + fn->pos, sizeof(fde));
	desc->start = (s32)sframe_get32(section->swap, fde.v1.start);
	desc->info_pos = fn->pos + offsetof(struct sframe_fde_v1, info);
	desc->info = fde.v1.info;
	desc->rep_size = fde.rep_size;
	fn->size = sframe_get32(section->swap, fde.v1.size);
	fn->num_rows = sframe_get32(section->swap, fde.v1.num_fres);

	data_off = sframe_get32(section->swap, fde.v1.data_off);
	if (data_off > section->fre_len)
		return sframe_refuse(refusal, SFRAME_ERR_FN_DATA_BOUNDS,
				   fn->pos + offsetof(struct sframe_fde_v1, data_off));
	fn->next_row_pos = section->fre_pos + data_off;
	return true;
}

static bool read_saves(const struct sframe_section *section, struct sframe_function *fn,
		       unsigned int code, struct sframe_refusal *refusal)
{
	u32 size = code > 1 ? code + 1 : 0;

	if (!sframe_fits(fn->next_row_pos, size, section->fre_pos + section->fre_len))
		return sframe_refuse(refusal, SFRAME_ERR_FN_DATA_BOUNDS, fn->next_row_pos);
	memcpy(&fn->saves, section->data + fn->next_row_pos, size);
	fn->saves.top = sframe_get16(section->swap, fn->saves.top);
	fn->checked = code;
	fn->saves_bytes = size;
	fn->next_row_pos += size;
	return true;
}

static bool read_descriptor_v3(const struct sframe_section *section, struct sframe_function *fn,
			  struct descriptor *desc, struct sframe_refusal *refusal)
{
	struct sframe_attr_v3 attr;
	struct sframe_fde_v3 fde;
	u32 data_off, attr_pos;

	memcpy(&fde, section->data + fn->pos, sizeof(fde));
	desc->start = (s64)sframe_get64(section->swap, fde.start);
	fn->size = sframe_get32(section->swap, fde.size);

	data_off = sframe_get32(section->swap, fde.data_off);
	if (!sframe_fits(data_off, sizeof(attr), section->fre_len))
		return sframe_refuse(refusal, SFRAME_ERR_FN_DATA_BOUNDS,
				   fn->pos + offsetof(struct sframe_fde_v3, data_off));
	attr_pos = section->fre_pos + data_off;
	memcpy(&attr, section->data + attr_pos, sizeof(attr));
	desc->info_pos = attr_pos + offsetof(struct sframe_attr_v3, info);
	desc->info = attr.info;
	desc->rep_size = attr.rep_size;
	fn->num_rows = sframe_get16(section->swap, attr.num_fres);
	fn->next_row_pos = attr_pos + sizeof(attr);
	fn->signal = attr.info & SFRAME_FDE_SIGNAL;

	fn->type = attr.info2 & SFRAME_FDE_TYPE_MASK;
	if (fn->type > SFRAME_FDE_FLEXIBLE &&
	    !(fn->type == SFRAME_FDE_EXTENDED && section->allow_extended))
		return sframe_refuse(refusal, SFRAME_ERR_FN_TYPE,
				   attr_pos + offsetof(struct sframe_attr_v3, info2));
	return !section->allow_extended ||
	       read_saves(section, fn, attr.info2 >> SFRAME_FDE_SAVES_SHIFT, refusal);
}

bool sframe_read_function(const struct sframe_section *section, u32 index,
			  struct sframe_function *fn, struct sframe_refusal *refusal)
{
	struct descriptor desc = {};
	bool ok;

	*fn = (struct sframe_function){
		.pos = section->fde_pos + index * descriptor_size(section->version),
	};
	if (section->version == SFRAME_V3)
		ok = read_descriptor_v3(section, fn, &desc, refusal);
	else
		ok = read_descriptor_v1_v2(section, fn, &desc, refusal);

	/* Addresses are modular; whoever uses one checks it against the code. */
	fn->start = section->address + (u64)desc.start;
	if (section->flags & SFRAME_F_START_PCREL)
		fn->start += fn->pos;
	if (!ok)
		return false;

	if ((desc.info & SFRAME_FDE_WIDTH_MASK) > SFRAME_MAX_WIDTH_CODE)
		return sframe_refuse(refusal, SFRAME_ERR_FN_WIDTH, desc.info_pos);
	fn->start_width = 1 << (desc.info & SFRAME_FDE_WIDTH_MASK);
	fn->key_b = desc.info & SFRAME_FDE_KEY_B;
	if (desc.info & SFRAME_FDE_PCMASK) {
		if (!desc.rep_size)
			return sframe_refuse(refusal, SFRAME_ERR_FN_REP_SIZE, desc.info_pos);
		fn->period = desc.rep_size;
	}
	return true;
}
