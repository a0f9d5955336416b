// SPDX-License-Identifier: GPL-2.0-or-later
#include <linux/elf.h>

#include "load.h"

/* Linux refuses to run a program with more than 64 KiB of them. */
#define MAX_PROGRAM_HEADERS	(65536 / sizeof(Elf64_Phdr))
#define EHDR_POS(field)		offsetof(Elf64_Ehdr, field)

struct program_headers {
	u64 offset;
	u32 count;
	bool swap;
};

static noinline bool read_elf_header(struct sframe_reader *reader, u32 abi,
				     struct sframe_layout *layout, struct program_headers *headers,
				     struct sframe_refusal *refusal)
{
	const struct sframe_abi *file_abi;
	bool big_endian, swap;
	Elf64_Ehdr ehdr;
	u16 type;

	if (reader->size < sizeof(ehdr))
		return sframe_refuse(refusal, SFRAME_ERR_NOT_ELF, 0);
	if (!sframe_read_at(reader, 0, &ehdr, sizeof(ehdr), refusal))
		return false;
	if (memcmp(ehdr.e_ident, ELFMAG, SELFMAG) != 0)
		return sframe_refuse(refusal, SFRAME_ERR_NOT_ELF, 0);
	if (ehdr.e_ident[EI_CLASS] != ELFCLASS64)
		return sframe_refuse(refusal, SFRAME_ERR_NOT_ELF, EI_CLASS);

	big_endian = ehdr.e_ident[EI_DATA] == ELFDATA2MSB;
	swap = big_endian != SFRAME_HOST_IS_BIG_ENDIAN;
	type = sframe_get16(swap, ehdr.e_type);
	if (type != ET_EXEC && type != ET_DYN)
		return sframe_refuse(refusal, SFRAME_ERR_NOT_ELF, EHDR_POS(e_type));
	file_abi = sframe_abi_by_machine(sframe_get16(swap, ehdr.e_machine), big_endian);
	if (!file_abi || (abi != SFRAME_ANY_ABI && abi != file_abi->id))
		return sframe_refuse(refusal, SFRAME_ERR_MACHINE, EHDR_POS(e_machine));
	layout->code.abi = file_abi->id;

	/* Only little-endian files have unloaded tables. */
	if (!big_endian) {
		layout->sections.offset = sframe_get64(swap, ehdr.e_shoff);
		layout->sections.entry_size = sframe_get16(swap, ehdr.e_shentsize);
		layout->sections.count = sframe_get16(swap, ehdr.e_shnum);
		layout->sections.names_index = sframe_get16(swap, ehdr.e_shstrndx);
	}

	headers->swap = swap;
	headers->offset = sframe_get64(swap, ehdr.e_phoff);
	headers->count = sframe_get16(swap, ehdr.e_phnum);
	if (sframe_get16(swap, ehdr.e_phentsize) != sizeof(Elf64_Phdr))
		return sframe_refuse(refusal, SFRAME_ERR_PROGRAM_HEADERS, EHDR_POS(e_phentsize));
	if (headers->count > MAX_PROGRAM_HEADERS)
		return sframe_refuse(refusal, SFRAME_ERR_PROGRAM_HEADERS, EHDR_POS(e_phnum));
	if (!sframe_fits(headers->offset, headers->count * sizeof(Elf64_Phdr), reader->size))
		return sframe_refuse(refusal, SFRAME_ERR_PROGRAM_HEADERS, EHDR_POS(e_phoff));
	return true;
}

static noinline bool read_program_header(struct sframe_reader *reader, u64 offset, bool swap,
					 struct sframe_layout *layout, struct sframe_refusal *refusal)
{
	struct sframe_code *code = &layout->code;
	struct sframe_segment segment;
	Elf64_Phdr phdr;
	u32 type;

	if (!sframe_read_at(reader, offset, &phdr, sizeof(phdr), refusal))
		return false;
	type = sframe_get32(swap, phdr.p_type);
	segment.address = sframe_get64(swap, phdr.p_vaddr);
	segment.offset = sframe_get64(swap, phdr.p_offset);
	segment.size = sframe_get64(swap, phdr.p_filesz);

	if (type == SFRAME_SEGMENT_TYPE && !layout->sframe_header_offset) {
		layout->sframe = segment;
		layout->sframe_header_offset = offset;
	} else if (type == PT_LOAD && (sframe_get32(swap, phdr.p_flags) & PF_X) && segment.size) {
		if (!sframe_fits(segment.offset, segment.size, reader->size) ||
		    segment.address + segment.size < segment.address)
			return sframe_refuse(refusal, SFRAME_ERR_PROGRAM_HEADERS, offset);
		/* Functions in any further segments count as outside code. */
		if (code->num_segments < SFRAME_MAX_SEGMENTS)
			code->segments[code->num_segments++] = segment;
	}
	return true;
}

bool sframe_read_layout(struct sframe_reader *reader, u32 abi, struct sframe_layout *layout,
			struct sframe_refusal *refusal)
{
	struct program_headers headers = {};
	u32 i;

	memset(layout, 0, sizeof(*layout));
	if (!read_elf_header(reader, abi, layout, &headers, refusal))
		return false;
	for (i = 0; i < headers.count; i++) {
		if (!read_program_header(reader, headers.offset + i * sizeof(Elf64_Phdr),
					 headers.swap, layout, refusal))
			return false;
	}
	return true;
}

static bool check_segment(const struct sframe_reader *reader, const struct sframe_layout *layout,
			  struct sframe_refusal *refusal)
{
	const struct sframe_segment *segment = &layout->sframe;

	if (!layout->sframe_header_offset)
		return sframe_refuse(refusal, SFRAME_ERR_NO_SEGMENT, 0);
	if (!segment->size)
		return sframe_refuse(refusal, SFRAME_ERR_EMPTY_SEGMENT, layout->sframe_header_offset);
	if (!sframe_fits(segment->offset, segment->size, reader->size))
		return sframe_refuse(refusal, SFRAME_ERR_SEGMENT_BOUNDS, layout->sframe_header_offset);
	return true;
}

static noinline struct sframe_table *
load_table_at(struct sframe_env *env, struct sframe_reader *reader, const struct sframe_code *code,
	      const struct sframe_segment *segment, bool allow_extended,
	      struct sframe_refusal *refusal)
{
	struct sframe_table *table = NULL;
	struct sframe_section section;
	struct sframe_header header;
	u8 *data;

	if (segment->size >= sizeof(header) &&
	    !sframe_read_at(reader, segment->offset, &header, sizeof(header), refusal))
		return NULL;
	if (!sframe_read_header(&section, &header, segment->size, segment->address, refusal))
		return NULL;
	section.allow_extended = allow_extended;

	/* The header gives the length: GNU ld makes the segment longer than the table. */
	if (section.length > env->max_bytes) {
		sframe_refuse(refusal, SFRAME_ERR_TOO_LARGE, segment->offset);
		return NULL;
	}
	data = sframe_alloc(env, section.length, refusal);
	if (!data)
		return NULL;
	section.data = memcpy(data, &header, sizeof(header));
	if (sframe_read_at(reader, segment->offset + sizeof(header), data + sizeof(header),
			   section.length - sizeof(header), refusal))
		table = sframe_compile(env, &section, code, refusal);
	env->free(env, data);
	return table;
}

struct sframe_table *sframe_load(struct sframe_env *env, struct sframe_reader *reader,
				 const struct sframe_layout *layout, struct sframe_refusal *refusal)
{
	struct sframe_segment unloaded;

	if (!sframe_find_unloaded(reader, &layout->sections, &layout->code, &unloaded, refusal))
		return NULL;
	if (unloaded.size)
		return load_table_at(env, reader, &layout->code, &unloaded, true, refusal);
	if (!check_segment(reader, layout, refusal))
		return NULL;
	return load_table_at(env, reader, &layout->code, &layout->sframe, false, refusal);
}
