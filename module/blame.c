// SPDX-License-Identifier: GPL-2.0-or-later
#include "blame.h"
#include "files/pending.h"
#include "host.h"

static enum sframe_blame blame_file(const struct sfu_code *code, u64 address, bool had_rule)
{
	if (had_rule)
		return SFRAME_BLAME_BAD_STEP;
	if (!sfu_file_table(code->file) || sfu_pending_is_wanted(code->file))
		return SFRAME_BLAME_NO_TABLE;
	return (address + code->bias) & SFU_BIAS_DIFFERS ? SFRAME_BLAME_DIFFERS : SFRAME_BLAME_NO_RULE;
}

static struct sfu_file *runtime_or_program(const struct sframe_host *host)
{
	const struct sfu_code *code = sfu_mappings_at(host->list, READ_ONCE(host->space->runtimes[0]));

	if (!code || !sfu_file_has_runtime(code->file))
		code = sfu_mappings_at(host->list, READ_ONCE(current->mm->start_code));
	return code ? code->file : NULL;
}

enum sframe_blame sfu_blame(const struct sframe_walk *walk, enum sframe_end end,
			    struct sfu_file **file)
{
	/* The first code that had no rule is the one to mend, wherever the walk then ended. */
	u64 address = walk->first_gap ? *walk->first_gap : walk->next[-1];
	struct sframe_host *host = walk->host;
	const struct sfu_code *code;

	*file = NULL;
	if (end == SFRAME_END_DEPTH)
		return SFRAME_BLAME_DEPTH;
	if (end == SFRAME_END_FAULT && !walk->first_gap)
		return SFRAME_BLAME_UNREADABLE;
	code = sfu_host_code_at(host, address);
	if (code->file) {
		*file = code->file;
		return blame_file(code, address, !walk->first_gap);
	}
	if (sframe_host_memory(host, address) == SFRAME_NOT_CODE)
		return SFRAME_BLAME_NOT_CODE;
	*file = runtime_or_program(host);
	return SFRAME_BLAME_GENERATED;
}
