/* What the files that read and that compare configurations share. */
#pragma once

#include "base/config.h"

typedef struct {
    char *section;
    const ConfigKey *key;
    char *value;
    guint line;
} ConfigEntry;

struct Config {
    char *path;         /* may be NULL */
    GPtrArray *keys;    /* const ConfigKey * */
    GPtrArray *entries; /* ConfigEntry *, in the file's order */
};

/* With no keys and no entries. */
Config *config_new(const char *path);

/* Copies the entry's texts. */
void config_add_entry(Config *config, const ConfigEntry *entry);
