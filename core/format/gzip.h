/* Compresses a document on its way to a sink. */
#pragma once

#include "core/base/sink.h"

void gzip_write(Producer produce, const void *document, Sink *sink);
