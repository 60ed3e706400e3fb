#include "core/base/units.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

int64_t units_round(int64_t value, int64_t unit) {
    return (value + (value < 0 ? -unit : unit) / 2) / unit;
}

ShortString units_decimal(int64_t scaled, int decimals) {
    char digits[32];
    int count = snprintf(digits, sizeof digits, "%0*" PRIdMAX, decimals + 1, imaxabs(scaled));
    size_t whole = (size_t)(count - decimals);
    ShortString words = {0};
    short_string_add(&words, span_of(scaled < 0 ? "-" : ""));
    short_string_add(&words, (Span){digits, whole});
    if (decimals)
        short_string_add_member(&words, ".", span_of(digits + whole));
    return words;
}

ShortString units_count(int64_t count) {
    ShortString digits = units_decimal(imaxabs(count), 0);
    ShortString words = {0};
    short_string_add(&words, span_of(count < 0 ? "-" : ""));
    for (size_t i = 0; i < digits.size; i++) {
        if (i && (digits.size - i) % 3 == 0)
            short_string_add(&words, span_of(","));
        short_string_add(&words, (Span){digits.bytes + i, 1});
    }
    return words;
}

/* Three significant digits in the largest unit that fits; each unit is 1000 of the one before. */
static ShortString scaled(int64_t value, const char *const *units, int unit_count) {
    int64_t step = 1;
    int unit = 0;
    int decimals = 0;
    while (imaxabs(units_round(value, step)) >= 1000 && (decimals || unit + 1 < unit_count)) {
        step *= 10;
        unit += decimals == 0;
        decimals = (decimals + 2) % 3;
    }
    ShortString words = units_decimal(units_round(value, step), decimals);
    short_string_add_member(&words, " ", span_of(units[unit]));
    return words;
}

ShortString units_duration(int64_t nanoseconds) {
    static const char *const UNITS[] = {"ns", "us", "ms", "s"};
    return nanoseconds ? scaled(nanoseconds, UNITS, 4) : units_count(0);
}

ShortString units_bytes(int64_t bytes) {
    static const char *const UNITS[] = {"B", "kB", "MB", "GB", "TB"};
    return scaled(bytes, UNITS, 5);
}

ShortString units_percent(int64_t part, int64_t whole) {
    const double limit = 1e15;
    double tenths = whole ? 1000.0 * (double)part / (double)whole : 0;
    tenths = tenths > limit ? limit : tenths;
    tenths = tenths < -limit ? -limit : tenths;
    ShortString words = units_decimal((int64_t)(tenths + (tenths < 0 ? -0.5 : 0.5)), 1);
    short_string_add(&words, span_of("%"));
    return words;
}

ShortString units_change(int64_t change, int64_t base) {
    ShortString words = {0};
    ShortString size = units_percent(imaxabs(change), base);
    short_string_add(&words, span_of(change < 0 ? "-" : "+"));
    short_string_add(&words, short_string_span(&size));
    return words;
}

ShortString units_signed(int64_t value, Spelling spell) {
    ShortString words = {0};
    ShortString number = spell(value);
    short_string_add(&words, span_of(value > 0 ? "+" : ""));
    short_string_add(&words, short_string_span(&number));
    return words;
}
