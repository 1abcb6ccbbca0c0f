/* jobtrail import: other programs' files, from the directory to the records. */
#include "fuzz.h"
#include "import/import.h"

static gboolean deliver(void *count, RecordBatch *batch, G_GNUC_UNUSED GError **error)
{
    *(guint *)count += check_records(batch);
    return TRUE;
}

static gboolean import(const char *format, Input input)
{
    static Store *store;
    if (!store)
        store = store_open("/" FUZZ_KEPT, STORE_WRITE, NULL);
    input = input_make_files(input);
    if (input.size > 0)
        input_save(input, "/in/log");
    g_mkdir_with_parents("/scratch", 0700);
    guint count = 0;
    ImportRequest request = {import_format_find(format, NULL),
                             (char *[]){"/in", NULL},
                             "/scratch",
                             4096,
                             deliver,
                             &count,
                             store,
                             "test",
                             fuzz_default_config(),
                             UNKNOWN,
                             UNKNOWN,
                             TRUE};
    ImportSummary summary;
    return import_run(&request, &summary, NULL) && count > 0;
}

#define IMPORTER(format)                                                                                     \
    static gboolean format(Input input)                                                                      \
    {                                                                                                        \
        return import(#format, input);                                                                       \
    }

IMPORTER(xalt)
IMPORTER(links)
IMPORTER(sarchive)
IMPORTER(sacct)
IMPORTER(pbs)

FUZZ_TARGET("import", {"xalt", xalt}, {"links", links}, {"sarchive", sarchive}, {"sacct", sacct},
            {"pbs", pbs})
