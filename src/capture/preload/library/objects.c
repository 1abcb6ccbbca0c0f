#include "capture/preload/library/objects.h"

#include <link.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

enum {
    VERSION_HIDDEN = 0x8000
};

typedef ElfW(Sym) Symbol;
typedef ElfW(Dyn) Tag;

typedef struct {
    uintptr_t base;
    const Symbol *symbols;
    const char *strings;
    const uint16_t *versions;
    const uint32_t *gnu_hash, *old_hash;
} Object;

typedef struct {
    const char *const *names;
    void **functions;
    size_t count;
    const char *own_path; /* once the search has passed this library */
} Search;

static const Tag *find_tags(const struct dl_phdr_info *info)
{
    for (size_t i = 0; i < info->dlpi_phnum; i++) {
        if (info->dlpi_phdr[i].p_type == PT_DYNAMIC)
            return (const Tag *)(info->dlpi_addr + info->dlpi_phdr[i].p_vaddr);
    }
    return NULL;
}

/* glibc makes most objects' addresses absolute, and musl none. */
static const void *find_table(const Tag *tag, uintptr_t base, long kind)
{
    for (; tag && tag->d_tag != DT_NULL; tag++) {
        if (tag->d_tag == kind)
            return (const void *)(tag->d_un.d_ptr < base ? base + tag->d_un.d_ptr : tag->d_un.d_ptr);
    }
    return NULL;
}

static void *function_at(const Object *object, uint32_t index, const char *name)
{
    const Symbol *symbol = &object->symbols[index];
    bool matches = symbol->st_shndx != SHN_UNDEF && ELF64_ST_TYPE(symbol->st_info) == STT_FUNC &&
                   ELF64_ST_BIND(symbol->st_info) != STB_LOCAL &&
                   !(object->versions && object->versions[index] & VERSION_HIDDEN) &&
                   strcmp(object->strings + symbol->st_name, name) == 0;
    return matches ? (void *)(object->base + symbol->st_value) : NULL;
}

static void *find_by_hash(const Object *object, const char *name)
{
    uint32_t hash = 5381;
    for (const char *letter = name; *letter; letter++)
        hash = hash * 33 + (unsigned char)*letter;
    uint32_t bucket_count = object->gnu_hash[0], first = object->gnu_hash[1];
    const uint32_t *buckets = object->gnu_hash + 4 + object->gnu_hash[2] * (sizeof(uintptr_t) / 4);
    for (uint32_t index = bucket_count ? buckets[hash % bucket_count] : 0; index; index++) {
        uint32_t chained = buckets[bucket_count + index - first];
        void *function = (chained | 1) == (hash | 1) ? function_at(object, index, name) : NULL;
        if (function || chained & 1)
            return function;
    }
    return NULL;
}

static void *find_function(const Object *object, const char *name)
{
    if (!object->symbols || !object->strings)
        return NULL;
    if (object->gnu_hash)
        return find_by_hash(object, name);
    void *function = NULL;
    for (uint32_t index = 0; object->old_hash && index < object->old_hash[1] && !function; index++)
        function = function_at(object, index, name);
    return function;
}

static int search_object(struct dl_phdr_info *info, __attribute__((unused)) size_t size, void *data)
{
    Search *search = data;
    const Tag *tags = find_tags(info);
    if (!search->own_path) {
        search->own_path = tags == _DYNAMIC ? info->dlpi_name : NULL;
        return 0;
    }
    uintptr_t base = info->dlpi_addr;
    Object object = {base,
                     find_table(tags, base, DT_SYMTAB),
                     find_table(tags, base, DT_STRTAB),
                     find_table(tags, base, DT_VERSYM),
                     find_table(tags, base, DT_GNU_HASH),
                     find_table(tags, base, DT_HASH)};
    bool all_found = true;
    for (size_t i = 0; i < search->count; i++) {
        if (!search->functions[i])
            search->functions[i] = find_function(&object, search->names[i]);
        all_found &= search->functions[i] != NULL;
    }
    return all_found;
}

const char *objects_find_next(const char *const *names, void **functions, size_t count)
{
    Search search = {names, functions, count};
    dl_iterate_phdr(search_object, &search);
    return search.own_path;
}

static int take_count(struct dl_phdr_info *info, __attribute__((unused)) size_t size, void *count)
{
    *(unsigned long long *)count = info->dlpi_adds;
    return 1;
}

unsigned long long objects_count(void)
{
    unsigned long long count = 0;
    dl_iterate_phdr(take_count, &count);
    return count;
}
