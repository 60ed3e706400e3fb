#include "core/base/units.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

int64_t units_round(int64_t value, int64_t unit) {
    return (value + (value < 0 ? -unit : unit) / 2) / unit;
}

Label units_decimal(int64_t scaled, int decimals) {
    char digits[32];
    int count = snprintf(digits, sizeof digits, "%0*" PRIdMAX, decimals + 1, imaxabs(scaled));
    size_t whole = (size_t)(count - decimals);
    Label label = {0};
    label_add(&label, span_of(scaled < 0 ? "-" : ""));
    label_add(&label, (Span){digits, whole});
    if (decimals)
        label_add_member(&label, ".", span_of(digits + whole));
    return label;
}

Label units_count(int64_t count) {
    Label digits = units_decimal(imaxabs(count), 0);
    Label label = {0};
    label_add(&label, span_of(count < 0 ? "-" : ""));
    for (size_t i = 0; i < digits.size; i++) {
        if (i && (digits.size - i) % 3 == 0)
            label_add(&label, span_of(","));
        label_add(&label, (Span){digits.bytes + i, 1});
    }
    return label;
}

/* Three significant digits in the largest unit that fits; each unit is 1000 of the one before. */
static Label scaled(int64_t value, const char *const *units, int unit_count) {
    int64_t step = 1;
    int unit = 0;
    int decimals = 0;
    while (imaxabs(units_round(value, step)) >= 1000 && (decimals || unit + 1 < unit_count)) {
        step *= 10;
        unit += decimals == 0;
        decimals = (decimals + 2) % 3;
    }
    Label label = units_decimal(units_round(value, step), decimals);
    label_add_member(&label, " ", span_of(units[unit]));
    return label;
}

Label units_duration(int64_t nanoseconds) {
    static const char *const UNITS[] = {"ns", "us", "ms", "s"};
    return nanoseconds ? scaled(nanoseconds, UNITS, 4) : units_count(0);
}

Label units_bytes(int64_t bytes) {
    static const char *const UNITS[] = {"B", "kB", "MB", "GB", "TB"};
    return scaled(bytes, UNITS, 5);
}

Label units_percent(int64_t part, int64_t whole) {
    const double limit = 1e15;
    double tenths = whole ? 1000.0 * (double)part / (double)whole : 0;
    tenths = tenths > limit ? limit : tenths;
    tenths = tenths < -limit ? -limit : tenths;
    Label label = units_decimal((int64_t)(tenths + (tenths < 0 ? -0.5 : 0.5)), 1);
    label_add(&label, span_of("%"));
    return label;
}

Label units_signed(int64_t value, Label (*spell)(int64_t)) {
    Label label = {0};
    Label number = spell(value);
    label_add(&label, span_of(value > 0 ? "+" : ""));
    label_add(&label, label_span(&number));
    return label;
}
