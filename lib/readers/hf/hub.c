/* SPDX-License-Identifier: Apache-2.0 */
#include "readers/hf/hub.h"

#include "base/file.h"
#include "base/parse.h"

const struct hub_root hub_roots[] = {
	{ "HF_HUB_CACHE", "" },
	{ "HUGGINGFACE_HUB_CACHE", "" },
	{ "HF_HOME", "/hub" },
	{ "XDG_CACHE_HOME", "/huggingface/hub" },
	{ "HOME", "/.cache/huggingface/hub" },
	{ 0 },
};

const char *hub_config(const struct hub_root *row, const char *root, const char *id,
		       struct arena *arena)
{
	struct span owner, name;
	struct text revision = { 0 };
	const bool owned = span_split(span_of(id), '/', &owner, &name);
	const char *folder, *path = NULL;

	if (!owner.length || (owned && memchr(name.at, '/', name.length)))
		return NULL;
	folder = arena_printf(arena, "%s%s/models--%.*s%s%s", root, row->below, SPAN_ARGS(owner),
			      owned ? "--" : "", owned ? name.at : "");
	if (file_read(arena_printf(arena, "%s/refs/main", folder), 256, &revision, NULL) == 0) {
		name = span_trim(span_of(text_string(&revision)));
		path = arena_printf(arena, "%s/snapshots/%.*s/config.json", folder,
				    (int)strcspn(name.at, "\r\n "), name.at);
	}
	text_free(&revision);
	return path;
}
