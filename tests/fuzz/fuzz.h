/* What every fuzz target includes. docs/fuzzing.md says how to add one.
 *
 * An input's first line names a parser of the target, which gets the rest. It runs with an empty directory as
 * its root, and with the stand-ins of stand_ins.c. */
#pragma once

#include <string.h>

#include "base/config.h"
#include "record/output.h"

typedef struct {
    char *text; /* a NUL follows it, outside its size; the parser may change it */
    gsize size;
} Input;

typedef struct {
    const char *name;
    /* Returns whether the input was understood, as one of its seeds must be. */
    gboolean (*parse)(Input input);
    /* Optional: appends a seed that is easier to make than to write down. */
    void (*sow)(GString *seed);
} Parser;

/* `parsers` ends with a zeroed entry. */
void fuzz_add_target(const char *name, const Parser *parsers);
#define FUZZ_TARGET(name, ...)                                                                               \
    static __attribute__((constructor)) void add_target(void)                                                \
    {                                                                                                        \
        static const Parser parsers[] = {__VA_ARGS__, {0}};                                                  \
        fuzz_add_target(name, parsers);                                                                      \
    }

/* A property that no input may break. */
#define REQUIRE(condition) ((condition) ? (void)0 : fuzz_fail(G_STRLOC, #condition))
void fuzz_fail(const char *place, const char *condition) G_GNUC_NORETURN;

/* The clocks stand at these times, and files are an hour older. */
#define FUZZ_NOW_US (G_GINT64_CONSTANT(1800000000) * G_USEC_PER_SEC)
#define FUZZ_BOOT_US G_TIME_SPAN_DAY

/* The one name in the root directory that outlasts an input. */
#define FUZZ_KEPT "kept"

/* Cuts off the first line, which is empty at the end. */
char *input_take_line(Input *input);

/* A copy with a NUL behind it, as file_read gives. */
GBytes *input_bytes(Input input);

/* A copy with nothing behind it, so that reading on is a finding. */
GBytes *input_exact_bytes(Input input);

/* A list of its lines. A NUL in it stands for a newline within an item. */
GBytes *input_list(Input input);

/* Each line "--- PATH" starts a file, and "--- PATH -> TARGET" is a symbolic link. Makes those, and returns
 * what comes before the first. */
Input input_make_files(Input input);

/* Makes the file and its directories, and returns `path`. */
const char *input_save(Input input, const char *path);

/* What each program prints, or each server answers. For a program, FIELD_END stands for the delimiter that
 * Slurm's commands are told to use. For a server, each line is one answer: a status, a space and a body. */
void stand_ins_say(Input input);
#define FIELD_END "|"

void stand_ins_reset(void);

/* The configuration that a file of that text gives. It must be valid. */
Config *fuzz_config(const char *text);

/* The configuration without a file, which lasts. */
const Config *fuzz_default_config(void);

/* Requires that the journal would give the record back as it is. Returns FALSE for NULL. */
gboolean check_record(const void *record);

/* The same for each. Returns whether there are any. */
gboolean check_records(const RecordBatch *records);

/* An output that checks each record, and adds their number to `count`. */
RecordOutput checking_output(guint *count);

/* Reads all of a text, which may be NULL, so that the sanitizer sees whether it is whole. */
void touch_text(const char *text);
