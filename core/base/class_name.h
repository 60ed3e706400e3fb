/* How C++ binding libraries spell a class's name, for profiles and snapshots alike. */
#pragma once

#include "core/base/span.h"

/* `Plink`, of sol2's `sol.Player*` or `sol.sol::d::u<Player>`, or LuaBridge's `const Player`. */
static inline Span class_name_bare(Span name) {
    if (span_starts_with(name, span_of("sol."))) {
        name = span_without_end(span_without_end(span_without_start(name, "sol."), ".user"), "*");
        if (span_starts_with(name, span_of("sol::d::u<")))
            name = span_without_end(span_without_end(span_without_start(name, "sol::d::u<"), ">"),
                                    " ");
    }
    return span_without_start(name, "const ");
}
