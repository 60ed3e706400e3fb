#include "embed/options.h"

#include "embed/errors.h"

#include <stdio.h>

/* Fills options from a caller's, which may be older or newer than ours. A size of 0 stands
 * for `first_size`, which is that of the first release and must never change. */
static Status read_options(const void *given, void *options, size_t size, size_t first_size) {
    size_t given_size = given ? *(const size_t *)given : 0;
    given_size = given && !given_size ? first_size : given_size;
    for (size_t at = size; at < given_size; at++) {
        if (((const char *)given)[at])
            return error_note_detail(
                STATUS_BAD_OPTION,
                "the options set a field that this version of lprof does not have");
    }
    memset(options, 0, size);
    if (given)
        memcpy(options, given, given_size < size ? given_size : size);
    return STATUS_OK;
}

#define READ_OPTIONS(given, options, last_of_first_release)                                        \
    read_options(given, options, sizeof *(options),                                                \
                 (size_t)((char *)(&(options)->last_of_first_release + 1) - (char *)(options)))

/* One of the caller's options. The setting's kind says whether `number` or `choice` is used, and
 * zero or NULL means the default. */
typedef struct {
    SettingId id;
    double number;
    const char *choice;
} Field;

static void add_limit(ShortString *text, const Setting *setting, int64_t limit) {
    enum { DIGITS_OF_A_SECOND = 9 };
    int decimals = setting->kind == KIND_TIME ? DIGITS_OF_A_SECOND : 0;
    for (; decimals && limit % 10 == 0; decimals--)
        limit /= 10;
    ShortString number = units_decimal(limit, decimals);
    short_string_add(text, short_string_span(&number));
}

static Status reject(const Setting *setting) {
    ShortString expected = {0};
    for (size_t i = 0; setting->choices && setting->choices[i]; i++) {
        short_string_add(&expected, span_of(i ? " or '" : "'"));
        short_string_add(&expected, span_of(setting->choices[i]));
        short_string_add(&expected, span_of("'"));
    }
    if (!setting->choices) {
        short_string_add(
            &expected, span_of(setting->kind == KIND_TIME ? "a number of seconds from " : "from "));
        add_limit(&expected, setting, setting->least);
        short_string_add(&expected, span_of(" to "));
        add_limit(&expected, setting, setting->most);
    }
    char message[2 * sizeof expected];
    (void)snprintf(message, sizeof message, "option '%s' must be %.*s", setting->name,
                   (int)expected.size, expected.bytes);
    return error_note_detail(STATUS_BAD_OPTION, message);
}

static bool convert(const Setting *setting, Field field, int64_t *value) {
    if (setting->kind == KIND_CHOICE) {
        for (*value = 0; setting->choices[*value]; ++*value) {
            if (strcmp(setting->choices[*value], field.choice) == 0)
                return true;
        }
        return false;
    }
    /* LPROF_OFF means false for a switch, and 0 for a count that may be 0. */
    if (setting->kind == KIND_SWITCH || (field.number < 0 && !setting->least)) {
        *value = field.number > 0;
        return true;
    }
    double scaled = field.number * (setting->kind == KIND_TIME ? (double)NS_PER_SECOND : 1) + 0.5;
    bool fits = scaled >= (double)setting->least && scaled < (double)setting->most + 1;
    *value = fits ? (int64_t)scaled : 0;
    return fits;
}

static Status read_fields(Purpose purpose, const char *title, const Field *fields, size_t count,
                          Settings *settings) {
    *settings = settings_default(purpose);
    settings->title = span_of(title ? title : "");
    for (size_t i = 0; i < count; i++) {
        const Setting *setting = &SETTINGS[fields[i].id];
        bool is_set =
            setting->kind == KIND_CHOICE ? fields[i].choice != NULL : fields[i].number != 0;
        if (is_set && !convert(setting, fields[i], &settings->values[fields[i].id]))
            return reject(setting);
    }
    return STATUS_OK;
}

Status read_cpu_options(const lprof_CpuOptions *given, lprof_CpuOptions *whole,
                        Settings *settings) {
    if (READ_OPTIONS(given, whole, output))
        return STATUS_BAD_OPTION;
    const Field fields[] = {
        {SETTING_CLOCK, .choice = whole->clock},   {SETTING_TIMER, .choice = whole->timer},
        {SETTING_INTERVAL, whole->interval},       {SETTING_DEPTH, whole->depth},
        {SETTING_SLOW_FRAMES, whole->slow_frames}, {SETTING_NATIVE, whole->native},
        {SETTING_TIMELINE, whole->timeline},
    };
    return read_fields(FOR_TIME, whole->title, fields, COUNT_OF(fields), settings);
}

Status read_alloc_options(const lprof_AllocOptions *given, lprof_AllocOptions *whole,
                          Settings *settings) {
    if (READ_OPTIONS(given, whole, output))
        return STATUS_BAD_OPTION;
    const Field fields[] = {{SETTING_SAMPLE_BYTES, (double)whole->sample_bytes},
                            {SETTING_DEPTH, whole->depth},
                            {SETTING_SLOW_FRAMES, whole->slow_frames}};
    return read_fields(FOR_ALLOCATIONS, whole->title, fields, COUNT_OF(fields), settings);
}

Status read_heap_options(const lprof_HeapOptions *given, lprof_HeapOptions *whole,
                         Settings *settings) {
    if (READ_OPTIONS(given, whole, progress_ud))
        return STATUS_BAD_OPTION;
    const Field fields[] = {{SETTING_STRINGS, whole->strings}, {SETTING_COLLECT, whole->collect}};
    return read_fields(FOR_SNAPSHOTS, whole->title, fields, COUNT_OF(fields), settings);
}
