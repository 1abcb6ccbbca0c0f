#include "cli/report_html.h"

#include "api/api.h"
#include "base/compress.h"
#include "base/error.h"
#include "base/units.h"
#include "cli/single_file.h"
#include "cli/source.h"

static gboolean check_options(const Call *call, GError **error)
{
    static const char *const refused[] = {"by", "where", "limit", "mount", "declared"};
    if (g_strcmp0(call->operands[0], "software") != 0)
        return fail(error, ERROR_USAGE, "--html belongs to one report (write jobtrail report software)");
    for (gsize i = 0; i < G_N_ELEMENTS(refused); i++) {
        if (call_get(call, refused[i]))
            return fail(error, ERROR_USAGE, "--html writes every view of the software (leave out --%s)",
                        refused[i]);
    }
    return single_file_check(call, error);
}

static GBytes *take_numbers(json_t *document, GError **error)
{
    const char *text = json_get_text(document, "numbers");
    if (!text || json_get_number(document, "format") != 1) {
        fail(error, ERROR_FAILED,
             "the server's answer has another format (use the server's release of jobtrail)");
        return NULL;
    }
    gsize size;
    g_autofree guchar *packed = g_base64_decode(text, &size);
    json_object_del(document, "numbers");
    return decompress_bytes(packed, size, GIB, error);
}

gboolean report_html(Call *call, GError **error)
{
    if (!check_options(call, error))
        return FALSE;
    g_autoptr(GHashTable) parameters = api_copy_parameters(call->parameters);
    g_hash_table_remove(parameters, "html");
    g_autoptr(json_t) document = source_ask(call, "rollups", parameters, error);
    g_autoptr(GBytes) numbers = document ? take_numbers(document, error) : NULL;
    return numbers && single_file_write(call, "software", document, numbers, error);
}
