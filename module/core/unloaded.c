// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * A file runs whatever its section headers say, so malformed ones are no error
 * here. They only mean that the file has no unloaded table.
 */
#include <linux/elf.h>

#include "unloaded.h"

/* The section is added last, and tools put only a few others after it. */
#define MAX_SECTIONS_SEARCHED	128

/* The file is little-endian, but the tools can run on a machine that is not. */
#define SWAP	SFRAME_HOST_IS_BIG_ENDIAN

struct section {
	u64 offset;
	u64 size;
	u32 name;
	bool is_unloaded_data;
};

static noinline bool read_section(struct sframe_reader *reader,
				  const struct sframe_section_headers *headers, u32 index,
				  struct section *section, struct sframe_refusal *refusal)
{
	Elf64_Shdr shdr;

	if (!sframe_read_at(reader, headers->offset + index * sizeof(shdr), &shdr, sizeof(shdr),
			    refusal))
		return false;
	section->offset = sframe_get64(SWAP, shdr.sh_offset);
	section->size = sframe_get64(SWAP, shdr.sh_size);
	section->name = sframe_get32(SWAP, shdr.sh_name);
	section->is_unloaded_data = sframe_get32(SWAP, shdr.sh_type) == SHT_PROGBITS &&
				    !(sframe_get64(SWAP, shdr.sh_flags) & SHF_ALLOC);
	if (!sframe_fits(section->offset, section->size, reader->size))
		section->size = 0;
	return true;
}

/* Leaves @found as it is if there is no such section. Fails only if a read does. */
static bool find_section(struct sframe_reader *reader, const struct sframe_section_headers *headers,
			 struct section *found, struct sframe_refusal *refusal)
{
	char name[sizeof(SFRAME_UNLOADED_SECTION)];
	struct section names, section;
	u32 i;

	if (headers->entry_size != sizeof(Elf64_Shdr) || headers->names_index >= headers->count ||
	    !sframe_fits(headers->offset, headers->count * sizeof(Elf64_Shdr), reader->size))
		return true;
	if (!read_section(reader, headers, headers->names_index, &names, refusal))
		return false;

	for (i = 1; i < headers->count && i <= MAX_SECTIONS_SEARCHED; i++) {
		if (!read_section(reader, headers, headers->count - i, &section, refusal))
			return false;
		if (!section.is_unloaded_data || !section.size ||
		    !sframe_fits(section.name, sizeof(name), names.size))
			continue;
		if (!sframe_read_at(reader, names.offset + section.name, name, sizeof(name), refusal))
			return false;
		if (!memcmp(name, SFRAME_UNLOADED_SECTION, sizeof(name))) {
			*found = section;
			break;
		}
	}
	return true;
}

/* Tools such as patchelf move code within the file, so an excerpt is found by its address. */
static bool check_excerpt(struct sframe_reader *reader, const struct sframe_code *code,
			  const struct sframe_excerpt *excerpt, struct sframe_refusal *refusal)
{
	u64 address = sframe_get64(SWAP, excerpt->address);
	const struct sframe_segment *segment;
	u8 bytes[sizeof(excerpt->bytes)];
	size_t size = excerpt->size;

	if (size > sizeof(bytes))
		return sframe_refuse(refusal, SFRAME_ERR_FOOTER, 0);
	for (segment = code->segments; segment < code->segments + code->num_segments; segment++) {
		u64 skip = address - segment->address;

		if (!sframe_fits(skip, size, segment->size))
			continue;
		if (!sframe_read_at(reader, segment->offset + skip, bytes, size, refusal))
			return false;
		if (!memcmp(bytes, excerpt->bytes, size))
			return true;
	}
	return sframe_refuse(refusal, SFRAME_ERR_STALE, 0);
}

/* The footer is last in @room. Unless @is_named, it is no error if there is none. */
static noinline bool read_footer(struct sframe_reader *reader, const struct section *room,
				 bool is_named, const struct sframe_code *code,
				 struct sframe_segment *table, struct sframe_refusal *refusal)
{
	struct sframe_footer footer = {};
	u64 offset = room->offset;
	u32 size, i;

	if (room->size >= sizeof(footer)) {
		offset += room->size - sizeof(footer);
		if (!sframe_read_at(reader, offset, &footer, sizeof(footer), refusal))
			return false;
	}
	if (memcmp(footer.magic, SFRAME_UNLOADED_MAGIC, sizeof(footer.magic)))
		return !is_named || sframe_refuse(refusal, SFRAME_ERR_FOOTER, offset);

	size = sframe_get32(SWAP, footer.table_size);
	if (sframe_get64(SWAP, footer.version) - 1 >= SFRAME_UNLOADED_VERSION || !size ||
	    size > offset - room->offset)
		return sframe_refuse(refusal, SFRAME_ERR_FOOTER, offset);
	table->offset = offset - size;
	table->size = size;

	for (i = 0; i < SFRAME_NR_EXCERPTS; i++) {
		if (!check_excerpt(reader, code, &footer.excerpts[i], refusal))
			return false;
	}
	return true;
}

bool sframe_find_unloaded(struct sframe_reader *reader, const struct sframe_section_headers *headers,
			  const struct sframe_code *code, struct sframe_segment *table,
			  struct sframe_refusal *refusal)
{
	struct section room = {};

	*table = (struct sframe_segment){};
	if (!headers->offset) {
		room.size = reader->size;
		return read_footer(reader, &room, false, code, table, refusal);
	}
	if (!find_section(reader, headers, &room, refusal))
		return false;
	return !room.size || read_footer(reader, &room, true, code, table, refusal);
}
