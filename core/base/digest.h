/* SHA-256 in base 64, by which a page's content security policy names its script and style. */
#pragma once

#include "core/base/label.h"

Label digest_of(Span text);
