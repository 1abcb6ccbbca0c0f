/* Leaves the line that names the parser alone, and adds what libFuzzer is slow to find in text. */
#include "fuzz.h"

gsize LLVMFuzzerMutate(guint8 *data, gsize size, gsize most);
gsize LLVMFuzzerCustomMutator(guint8 *data, gsize size, gsize most, guint seed);

/* At the edges of what fits, as it is or in microseconds, kibibytes or mebibytes. */
static const char *const numbers[] = {
    "0",
    "-1",
    "2147483647",
    "4294967296",
    "253402300800",
    "8796093022207",
    "9223372036854",
    "9007199254740991",
    "4611686018427387904",
    "9223372036854775807",
    "-9223372036854775807",
    "-9223372036854775808",
    "18446744073709551615",
    "1e18",
    "1e308",
    "nan",
};

static gsize replace(guint8 *data, gsize size, gsize most, gsize start, gsize end, const char *text)
{
    gsize length = strlen(text);
    if (size - (end - start) + length > most)
        return size;
    memmove(data + start + length, data + end, size - end);
    memcpy(data + start, text, length); /* NOLINT(bugprone-not-null-terminated-result) */
    return size - (end - start) + length;
}

static gsize change_number(guint8 *data, gsize size, gsize most, guint choice)
{
    gsize start = choice / G_N_ELEMENTS(numbers) % size;
    while (start < size && !g_ascii_isdigit(data[start]))
        start++;
    while (start > 0 && g_ascii_isdigit(data[start - 1]))
        start--;
    gsize end = start;
    while (end < size && g_ascii_isdigit(data[end]))
        end++;
    return replace(data, size, most, start, end, numbers[choice % G_N_ELEMENTS(numbers)]);
}

static gsize empty_word(guint8 *data, gsize size, guint choice)
{
    gsize start = choice % size, end = start;
    while (start > 0 && g_ascii_isalnum(data[start - 1]))
        start--;
    while (end < size && g_ascii_isalnum(data[end]))
        end++;
    return replace(data, size, size, start, end, "");
}

gsize LLVMFuzzerCustomMutator(guint8 *data, gsize size, gsize most, guint seed)
{
    const guint8 *newline = memchr(data, '\n', size);
    gsize start = newline ? newline + 1 - data : 0;
    if (start >= most || size > most)
        return LLVMFuzzerMutate(data, size, most);
    if (size > start && seed % 8 < 2)
        return start + change_number(data + start, size - start, most - start, seed / 8);
    if (size > start && seed % 8 == 2)
        return start + empty_word(data + start, size - start, seed / 8);
    return start + LLVMFuzzerMutate(data + start, size - start, most - start);
}
