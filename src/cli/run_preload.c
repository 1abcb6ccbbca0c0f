#include "cli/run_preload.h"

#include <string.h>
#include <unistd.h>

#include "base/log.h"
#include "capture/preload/note.h"

/* Where Apptainer puts the files that APPTAINER_CONTAINLIBS names. */
#define CONTAINED_LIBRARY "/.singularity.d/libs/" PRELOAD_LIBRARY_NAME

static char *find_own_files(void)
{
    g_autofree char *program = g_file_read_link("/proc/self/exe", NULL);
    g_autofree char *directory = program ? g_path_get_dirname(program) : NULL;
    g_autofree char *prefix = directory ? g_path_get_dirname(directory) : NULL;
    return prefix ? g_build_filename(prefix, "lib", "jobtrail", NULL) : NULL;
}

static GStrv add_to_list(GStrv environment, const char *name, const char *separator, const char *item,
                         gboolean in_front)
{
    const char *old = g_environ_getenv(environment, name);
    g_autofree char *joined =
        old && *old ? g_strjoin(separator, in_front ? item : old, in_front ? old : item, NULL) : NULL;
    return g_environ_setenv(environment, name, joined ? joined : item, TRUE);
}

static GStrv add_library(GStrv environment, const char *library, const char *hook_directory)
{
    environment = add_to_list(environment, "LD_PRELOAD", ":", library, FALSE);
    environment = add_to_list(environment, "APPTAINER_CONTAINLIBS", ",", library, FALSE);
    environment = add_to_list(environment, "APPTAINERENV_LD_PRELOAD", ":", CONTAINED_LIBRARY, FALSE);
    return add_to_list(environment, "PYTHONPATH", ":", hook_directory, TRUE);
}

/* The module, or an outer run, may have added a copy of the library already. */
GStrv run_preload_environment(const char *drop_directory)
{
    GStrv environment = g_get_environ();
    g_autofree char *files = drop_directory ? find_own_files() : NULL;
    if (!files)
        return environment;
    g_autofree char *library = g_build_filename(files, PRELOAD_LIBRARY_NAME, NULL);
    g_autofree char *hook_directory = g_build_filename(files, "python", NULL);
    const char *preloaded = g_environ_getenv(environment, "LD_PRELOAD");
    if (!preloaded || !strstr(preloaded, "/" PRELOAD_LIBRARY_NAME)) {
        if (access(library, R_OK) != 0 || strpbrk(library, " :,$")) {
            log_debug("going on without %s, which is missing or cannot be named in LD_PRELOAD", library);
            return environment;
        }
        environment = add_library(environment, library, hook_directory);
    }
    environment = g_environ_setenv(environment, "APPTAINERENV_" DROP_VARIABLE, drop_directory, TRUE);
    return g_environ_setenv(environment, DROP_VARIABLE, drop_directory, TRUE);
}
