/* The configuration file. Each module declares its keys in a table. Every value is checked when the file is
 * loaded, so that reading one cannot fail. Sections and keys ignore letter case. */
#pragma once

#include <glib.h>

typedef enum {
    CONFIG_TEXT,
    CONFIG_INTEGER,
    CONFIG_BOOLEAN,
    CONFIG_SIZE,     /* read as bytes */
    CONFIG_DURATION, /* read as microseconds */
    CONFIG_CHOICE,
    CONFIG_PATTERNS, /* a regular expression; the only kind of key that may repeat */
} ConfigType;

typedef struct {
    const char *section; /* "sink.*" stands for every [sink.NAME] */
    const char *name;
    ConfigType type;
    const char *fallback; /* as it would be written; NULL for none */
    const char *allowed;  /* for a choice, all of them between spaces; for a number, the least, or NULL */
} ConfigKey;

typedef struct Config Config;

/* `tables` and each table in it end with a zeroed entry, and must outlive the result. A NULL `path` gives
 * the fallbacks alone. An error names the file, the line and the cure. */
Config *config_load(const char *path, const ConfigKey *const *tables, GError **error);
void config_free(Config *config);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Config, config_free)

/* Asking for an undeclared key is a bug and aborts. Choices come in lower case. */
const char *config_text(const Config *config, const char *section, const char *name);

/* An integer, size, duration or boolean; 0 if it has no value. */
gint64 config_number(const Config *config, const char *section, const char *name);

/* Replaces the key's value with one that is valid for it. */
void config_override(Config *config, const char *section, const char *name, const char *value);

/* Every value of the key, NULL-terminated. Free the array alone, with g_free. */
const char **config_values(const Config *config, const char *section, const char *name);

/* The sections that start with `prefix`, in the file's order. Free the array alone, with g_free. */
const char **config_sections(const Config *config, const char *prefix);

/* "FILE:LINE" of the key's first value; NULL if the file does not set it. */
char *config_place(const Config *config, const char *section, const char *name);

/* A path that was written in the file, from the file's own directory if it is relative. */
char *config_resolve_path(const Config *config, const char *path);

/* Puts the section before an error that is already set, and the key's place if it has one. Returns FALSE. */
gboolean config_blame(const Config *config, const char *section, const char *name, GError **error);
