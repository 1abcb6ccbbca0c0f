#include "web/bundle.h"

#include "base/error.h"

#define INCLUDE_BYTES(symbol, path)                                                                          \
    __asm__(".pushsection .rodata\n.globl " #symbol "\n" #symbol ": .incbin \"" path                         \
            "\"\n.byte 0\n.popsection");                                                                     \
    extern const char(symbol)[] __attribute__((visibility("hidden")));

#define EMBEDDED(symbol, name, digest, path, size, gzip_path, gzip_size)                                     \
    INCLUDE_BYTES(web_plain_##symbol, path) INCLUDE_BYTES(web_gzip_##symbol, gzip_path)
#include "files.inc"
#undef EMBEDDED

static const WebFile files[] = {
#define EMBEDDED(symbol, name, digest, path, size, gzip_path, gzip_size)                                     \
    {name, digest, web_plain_##symbol, size, web_gzip_##symbol, gzip_size},
#include "files.inc"
};

const WebFile *web_find(const char *name)
{
    for (gsize i = 0; i < G_N_ELEMENTS(files); i++) {
        if (g_str_equal(files[i].name, name))
            return &files[i];
    }
    return NULL;
}

gboolean web_check_built(GError **error)
{
    return web_find("index.html") ||
           fail(error, ERROR_FAILED,
                "%s was built without the dashboard (build it with Node.js and npm, and -DJOBTRAIL_WEB=ON)",
                g_get_prgname());
}

const char *web_content_type(const WebFile *file)
{
    static const char *const types[][2] = {
        {".html", "text/html; charset=utf-8"},
        {".js", "text/javascript; charset=utf-8"},
        {".css", "text/css; charset=utf-8"},
        {".txt", "text/plain; charset=utf-8"},
        {".svg", "image/svg+xml"},
        {".woff2", "font/woff2"},
    };
    for (gsize i = 0; i < G_N_ELEMENTS(types); i++) {
        if (g_str_has_suffix(file->name, types[i][0]))
            return types[i][1];
    }
    return "application/octet-stream";
}
