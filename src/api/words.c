#include "api/words.h"

GStrv words_split(const char *list)
{
    GStrv words = g_strsplit_set(list ? list : "", " \t,", -1);
    gsize kept = 0;
    for (char **word = words; *word; word++) {
        if (**word)
            words[kept++] = *word;
        else
            g_free(*word);
    }
    words[kept] = NULL;
    return words;
}
