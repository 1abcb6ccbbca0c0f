/* Which programs' arguments are kept beyond the usual limit: the linkers, and the compilers that may hand one
 * its line in a file. The hooks and the preload library include this too, so it uses no library. */
#pragma once

enum {
    MOST_LINK_ARGUMENT_BYTES = 512 << 10,
    LONGEST_LINK_NAME = 64
};

#define LINK_LETTER(text, back)                                                                              \
    ((unsigned long long)("\0\0\0\0\0\0\0\0" text)[sizeof(text) + 6 - (back)] << 8 * (back))

/* Up to 8 letters as one number, the last one lowest. */
#define LINK_WORD(text)                                                                                      \
    (LINK_LETTER(text, 0) | LINK_LETTER(text, 1) | LINK_LETTER(text, 2) | LINK_LETTER(text, 3) |             \
     LINK_LETTER(text, 4) | LINK_LETTER(text, 5) | LINK_LETTER(text, 6) | LINK_LETTER(text, 7))

static inline int link_word_is_tool(unsigned long long word)
{
    return word == LINK_WORD("ld") || word == LINK_WORD("lld") || word == LINK_WORD("gold") ||
           word == LINK_WORD("mold") || word == LINK_WORD("cc") || word == LINK_WORD("c++") ||
           word == LINK_WORD("gcc") || word == LINK_WORD("g++") || word == LINK_WORD("gfortran") ||
           word == LINK_WORD("clang") || word == LINK_WORD("clang++") || word == LINK_WORD("flang");
}

/* The hooks keep `word` in memory that the verifier does not follow, or it would try every way to split a
 * name. */
static inline int link_name_has_tool_word(const char *name, volatile unsigned long long *word)
{
    *word = 0;
    for (int i = 0; i < LONGEST_LINK_NAME; i++) {
        unsigned char letter = name[i];
        if (letter && letter != '-' && letter != '.') {
            *word = *word << 8 | letter;
            continue;
        }
        if (link_word_is_tool(*word))
            return 1;
        if (!letter)
            break;
        *word = 0;
    }
    return 0;
}

/* For a file's name without its directory, such as x86_64-linux-gnu-ld.bfd or gcc-12. */
static inline int link_name_is_tool(const char *name)
{
    unsigned long long word;
    return link_name_has_tool_word(name, &word);
}
