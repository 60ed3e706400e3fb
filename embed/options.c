#include "embed/options.h"

#include "embed/errors.h"
#include "embed/structs.h"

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
    ShortString range = {0};
    add_limit(&range, setting, setting->least);
    short_string_add(&range, span_of(" to "));
    add_limit(&range, setting, setting->most);
    return error_note_format(STATUS_BAD_OPTION, "option '%s' must be %sfrom %.*s", setting->name,
                             setting->kind == KIND_TIME ? "a number of seconds " : "",
                             (int)range.size, range.bytes);
}

Status read_choice(const char *option, const char *given, const char *const *choices,
                   size_t *index) {
    *index = 0;
    ShortString expected = {0};
    for (size_t i = 0; given && choices[i]; i++) {
        if (strcmp(choices[i], given) == 0) {
            *index = i;
            return STATUS_OK;
        }
        short_string_add_member(&expected, choices[i + 1] ? ", " : " or ", span_of("'"));
        short_string_add(&expected, span_of(choices[i]));
        short_string_add(&expected, span_of("'"));
    }
    return given ? error_note_format(STATUS_BAD_OPTION, "option '%s' must be %.*s", option,
                                     (int)expected.size, expected.bytes)
                 : STATUS_OK;
}

Status read_metric(const Profile *profile, const char *given, size_t *metric) {
    if (read_choice("metric", given, metrics_of(profile->facts.kind)->names, metric))
        return STATUS_BAD_OPTION;
    return *metric < profile_metric_count(profile)
               ? STATUS_OK
               : error_note_format(STATUS_BAD_OPTION, "this profile has no %s", given);
}

static Status convert(const Setting *setting, Field field, int64_t *value) {
    if (setting->kind == KIND_CHOICE) {
        size_t index;
        Status status = read_choice(setting->name, field.choice, setting->choices, &index);
        *value = (int64_t)index;
        return status;
    }
    /* LPROF_OFF means false for a switch, and 0 for a count that may be 0. */
    if (setting->kind == KIND_SWITCH || (field.number < 0 && !setting->least)) {
        *value = field.number > 0;
        return STATUS_OK;
    }
    double scaled = field.number * (setting->kind == KIND_TIME ? (double)NS_PER_SECOND : 1) + 0.5;
    bool fits = scaled >= (double)setting->least && scaled < (double)setting->most + 1;
    *value = fits ? (int64_t)scaled : 0;
    return fits ? STATUS_OK : reject(setting);
}

static Status read_fields(Purpose purpose, const char *title, const Field *fields, size_t count,
                          Settings *settings) {
    *settings = settings_default(purpose);
    settings->title = span_or_empty(title);
    for (size_t i = 0; i < count; i++) {
        const Setting *setting = &SETTINGS[fields[i].id];
        bool is_set =
            setting->kind == KIND_CHOICE ? fields[i].choice != NULL : fields[i].number != 0;
        if (is_set && convert(setting, fields[i], &settings->values[fields[i].id]))
            return STATUS_BAD_OPTION;
    }
    const char *objection = settings_objection(settings);
    return objection ? error_note_detail(STATUS_BAD_OPTION, objection) : STATUS_OK;
}

Status read_cpu_options(const lprof_CpuOptions *given, lprof_CpuOptions *whole,
                        Settings *settings) {
    if (READ_STRUCT(given, whole, output))
        return STATUS_BAD_OPTION;
    const Field fields[] = {
        {SETTING_CLOCK, .choice = whole->clock},   {SETTING_TIMER, .choice = whole->timer},
        {SETTING_INTERVAL, whole->interval},       {SETTING_DEPTH, whole->depth},
        {SETTING_SLOW_FRAMES, whole->slow_frames}, {SETTING_NATIVE, whole->native},
        {SETTING_TIMELINE, whole->timeline},       {SETTING_SUSPENDED, whole->suspended},
    };
    return read_fields(FOR_TIME, whole->title, fields, COUNT_OF(fields), settings);
}

Status read_alloc_options(const lprof_AllocOptions *given, lprof_AllocOptions *whole,
                          Settings *settings) {
    if (READ_STRUCT(given, whole, output))
        return STATUS_BAD_OPTION;
    const Field fields[] = {{SETTING_SAMPLE_BYTES, (double)whole->sample_bytes},
                            {SETTING_DEPTH, whole->depth},
                            {SETTING_SLOW_FRAMES, whole->slow_frames},
                            {SETTING_TIMELINE, whole->timeline}};
    return read_fields(FOR_ALLOCATIONS, whole->title, fields, COUNT_OF(fields), settings);
}

Status read_heap_options(const lprof_HeapOptions *given, lprof_HeapOptions *whole,
                         Settings *settings) {
    if (READ_STRUCT(given, whole, progress_ud))
        return STATUS_BAD_OPTION;
    const Field fields[] = {{SETTING_STRINGS, whole->strings}, {SETTING_COLLECT, whole->collect}};
    return read_fields(FOR_SNAPSHOTS, whole->title, fields, COUNT_OF(fields), settings);
}

Status read_arrangement(const char *sort, const char *by, Report *report) {
    size_t order;
    size_t grouping;
    if (read_choice("sort", sort, ROW_ORDER_NAMES, &order) ||
        read_choice("by", by, GROUPING_NAMES, &grouping))
        return STATUS_BAD_OPTION;
    report->order = (RowOrder)order;
    report->grouping = (Grouping)grouping;
    return STATUS_OK;
}
