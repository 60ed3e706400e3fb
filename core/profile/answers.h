/* What the Lua API and the JSON format say about a profile. Each is an Answer to a Report. */
#pragma once

#include "core/base/data.h"
#include "core/profile/writers.h"

void answer_info(const void *report, Data *data, const char *key);
void answer_functions(const void *report, Data *data, const char *key);
void answer_lines(const void *report, Data *data, const char *key);
void answer_types(const void *report, Data *data, const char *key);
void answer_owners(const void *report, Data *data, const char *key);
void answer_frames(const void *report, Data *data, const char *key);
