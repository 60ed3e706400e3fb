/* Reasons to distrust a result, as sentences that each give a cause and a remedy. They hold no
 * measured figure, so they stay true when results are merged or filtered. */
#pragma once

#include "core/base/pool.h"
#include "core/format/data.h"

/* A zeroed one is empty. No sentence is in it twice. */
typedef Pool Warnings;

Status warnings_add(Warnings *warnings, const char *sentence);
Status warnings_add_all(Warnings *warnings, const Warnings *others);

/* A paragraph for each, wrapped for a terminal. `prefix` starts it. */
void warnings_put_text(const Warnings *warnings, const char *prefix, Sink *sink);

/* The field `warnings`, a list of strings. */
void warnings_put_data(const Warnings *warnings, Data *data);
