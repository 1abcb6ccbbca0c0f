/* A workflow runs 2 to 9 system tools, and then one of the site's applications (40%), Python with 5 to 40
 * packages (25%), or up to three programs of the user's own. Each job draws its own times. */
#include "sums.h"

#include <math.h>

#include "base/clock.h"
#include "base/list.h"
#include "bursts.h"
#include "software/rules/codes.h"
#include "store/sqlite/lists.h"
#include "store/sqlite/months.h"

enum {
    DAYS = 730,
    LONGEST_DAYS = 4, /* from a burst to the end of its last job */
    APPLICATIONS = 600,
    RELEASES = 6,
    PACKAGES = 1500,
    NODE_CPUS = 64,
};

static const char *const tools[][2] = {
    {"bash", "bash"},     {"mkdir", "coreutils"}, {"date", "coreutils"}, {"cp", "coreutils"},
    {"grep", "grep"},     {"rm", "coreutils"},    {"sed", "sed"},        {"gawk", "gawk"},
    {"cat", "coreutils"}, {"tar", "tar"},         {"gzip", "gzip"},      {"find", "findutils"},
    {"rsync", "rsync"},   {"perl", "perl"},       {"git", "git"},        {"make", "make"},
};

static const char *const packages[] = {"numpy", "scipy", "pandas", "matplotlib",
                                       "torch", "h5py",  "mpi4py", "xarray"};

typedef struct {
    Database *database;
    guint32 seed;
    int release; /* the newest when it was first run */
    GString *members;
    int tools;
    int programs;
} Workflow;

static void workflow_free(void *workflow)
{
    g_string_free(((Workflow *)workflow)->members, TRUE);
    g_free(workflow);
}

G_GNUC_PRINTF(2, 3) static void add_item(GString *list, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_string_append_vprintf(list, format, arguments);
    va_end(arguments);
    g_string_append_c(list, '\0');
}

/* Takes over the path and the lists. */
static void add_member(Workflow *flow, char *path, const char *package, GString **lists)
{
    UsesRecord uses = {
        .path = path, .system_package = (char *)package, .system_version = package ? "1.0" : NULL};
    varint_append(flow->members, programs_put(flow->database, &uses));
    g_free(path);
    for (Topic topic = TOPIC_PROGRAMS + 1; topic < TOPIC_COUNT; topic++) {
        g_autoptr(GBytes) items = lists[topic] ? g_string_free_to_bytes(lists[topic]) : NULL;
        varint_append(flow->members, items ? lists_put(flow->database, items) : 0);
    }
}

static char *application_name(int number)
{
    for (const Code *code = codes; code->name; code++) {
        if (code->rank == RANK_APPLICATION && number-- == 0)
            return g_strdelimit(g_strdup(code->name), " ", '-');
    }
    return g_strdup_printf("Code%d", number);
}

static GString *list_libraries(guint32 seed, int release, int count)
{
    GString *list = g_string_new(NULL);
    for (int i = 0; i < MIN(count, 6); i++)
        add_item(list, "/usr/lib64/libsystem%d.so.1", i);
    for (int i = 6, library = 0; i < count; i++, library += 1 + zipf(draw(seed, 100 + i), 1 + i))
        add_item(list, "/apps/software/Lib%d/%d.0-foss-%d/lib/libpart%d.so", library / 4, release,
                 2020 + release, library);
    return list;
}

static GString *list_modules(guint32 seed, int release, const char *name)
{
    GString *list = g_string_new(NULL);
    add_item(list, "%s/%d.1", name, 2020 + release);
    for (int i = 0, module = 0; i < 2 + (int)(draw(seed, 40) * 12);
         i++, module += 1 + zipf(draw(seed, 41 + i), 2 * i + 1))
        add_item(list, "Lib%d/%d.0", module, release);
    return list;
}

static GString *list_packages(guint32 seed, int release)
{
    GString *list = g_string_new(NULL);
    for (int i = 0, package = 0; i < 5 + (int)(pow(draw(seed, 60), 2) * 36); i++) {
        list_append(list, "python");
        if (package < (int)G_N_ELEMENTS(packages))
            list_append(list, packages[package]);
        else
            add_item(list, "package%d", package % PACKAGES);
        add_item(list, "1.%d", release);
        package += 1 + zipf(draw(seed, 61 + i), 1 + i * i / 4);
    }
    return list;
}

static void add_program(Workflow *flow, char *path, const char *module, guint32 seed, gboolean python)
{
    GString *lists[TOPIC_COUNT] = {
        [TOPIC_LIBRARIES] = list_libraries(seed, flow->release, 8 + (int)(pow(draw(seed, 39), 2) * 53)),
        [TOPIC_MODULES] = list_modules(seed, flow->release, module),
        [TOPIC_PACKAGES] = python ? list_packages(flow->seed, flow->release) : NULL,
    };
    add_member(flow, path, NULL, lists);
    flow->programs++;
}

static void add_work(Workflow *flow, int user)
{
    double kind = draw(flow->seed, 3);
    int application = zipf(draw(flow->seed, 2), APPLICATIONS), year = 2020 + flow->release;
    g_autofree char *name = kind < 0.4 ? application_name(application) : g_strdup("Python");
    if (kind < 0.65)
        add_program(flow, g_strdup_printf("/apps/software/%s/%d.1-foss-%da/bin/run", name, year, year), name,
                    kind < 0.4 ? application : APPLICATIONS, kind >= 0.4);
    for (int i = 0; kind >= 0.65 && i < 1 + (int)(draw(flow->seed, 4) * 3); i++)
        add_program(flow,
                    g_strdup_printf("/home/user%d/project%u/build/step%d", user, flow->seed / YEAR_USERS, i),
                    "foss", APPLICATIONS + 1 + user, FALSE);
}

static Workflow *workflow_new(Database *database, const Burst *burst, double age)
{
    Workflow *flow = g_new(Workflow, 1);
    int release = (int)(age * 3 + draw(burst->workflow, 8) * (RELEASES - 3));
    *flow = (Workflow){database, burst->workflow, release, g_string_new(NULL)};
    int wanted = 2 + (int)(draw(flow->seed, 1) * 8);
    for (gsize tool = 0; flow->tools < wanted && tool < G_N_ELEMENTS(tools); flow->tools++) {
        GString *lists[TOPIC_COUNT] = {[TOPIC_LIBRARIES] =
                                           list_libraries(0, 0, *tools[tool][1] == 'c' ? 2 : 2 + tool % 3)};
        add_member(flow, g_strconcat("/usr/bin/", tools[tool][0], NULL), tools[tool][1], lists);
        tool += 1 + zipf(draw(flow->seed, 10 + flow->tools), 3);
    }
    add_work(flow, burst->user);
    return flow;
}

typedef struct {
    gint64 jobs;
    gint64 last_us;
    Share shares[16];
} Sum;

static void add_job(Sum *sum, const Workflow *flow, int number, double core_ms)
{
    double cpu_ms[G_N_ELEMENTS(sum->shares)] = {0}, total_ms = 0;
    for (int i = 0; i < flow->tools + flow->programs; i++) {
        double chance = draw(number, 30 + i);
        total_ms += cpu_ms[i] = i < flow->tools ? pow(300, draw(flow->seed, 20 + i)) * (1 + chance)
                                                : core_ms * (0.6 + 0.4 * chance) / flow->programs;
    }
    for (int i = 0; i < flow->tools + flow->programs; i++) {
        sum->shares[i].cpu_ms += llround(cpu_ms[i]);
        sum->shares[i].core_ms += llround(core_ms * cpu_ms[i] / total_ms);
    }
    sum->jobs++;
}

static void write_sum(const Workflow *flow, const Burst *burst, const Sum *sum)
{
    GString *packed = g_string_new(NULL);
    for (int i = 0; i < flow->tools + flow->programs; i++)
        share_append(packed, sum->shares[i]);
    g_autoptr(GBytes) shares = g_string_free_to_bytes(packed);
    g_autoptr(GBytes) members = g_bytes_new_static(flow->members->str, flow->members->len);
    g_autofree char *user = g_strdup_printf("user%d", burst->user);
    g_autofree char *account = g_strdup_printf("project%d", burst->user / 8);
    const char *partition = burst->cpus > NODE_CPUS ? "wide" : draw(flow->seed, 6) < 0.2 ? "gpu" : "main";
    months_open(
        flow->database,
        database_insert(
            flow->database,
            "INSERT INTO rollups (day, cluster, uid, user, account, \"partition\", size, nodes, hash,"
            " jobs, last_us, members, shares) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
            VALUES(NUMBER(day_of(sum->last_us)), TEXT(burst->user % 3 ? "north" : "south"),
                   NUMBER(YEAR_FIRST_UID + burst->user), TEXT(user), TEXT(account), TEXT(partition),
                   NUMBER(size_class(burst->cpus)), NUMBER(size_class((burst->cpus - 1) / NODE_CPUS + 1)),
                   NUMBER(g_bytes_hash(members)), NUMBER(sum->jobs), NUMBER(sum->last_us), BYTES(members),
                   BYTES(shares))));
}

static void write_burst(const Workflow *flow, const Burst *burst, int first, gint64 time_us)
{
    Sum sums[LONGEST_DAYS] = {0};
    for (int number = first; number < first + burst->jobs; number++) {
        double seconds = floor(pow(1500, draw(flow->seed, 7)) * (0.5 + draw(number, 23)) * 60);
        gint64 ended_us = time_us + (gint64)(pow(draw(number, 22), 4) * 12 * HOUR_US + seconds * SECOND_US);
        Sum *sum = &sums[day_of(ended_us) - day_of(time_us)];
        sum->last_us = MAX(sum->last_us, ended_us);
        add_job(sum, flow, number, seconds * 1000 * burst->cpus);
    }
    for (int day = 0; day < LONGEST_DAYS; day++) {
        if (sums[day].jobs > 0)
            write_sum(flow, burst, &sums[day]);
    }
}

gboolean sums_write(Store *store, int jobs, GError **error)
{
    g_autoptr(Year) year = year_new();
    g_autoptr(GHashTable) flows = g_hash_table_new_full(NULL, NULL, NULL, workflow_free);
    gint64 start_us = (day_of(g_get_real_time()) - DAYS - LONGEST_DAYS + 1) * DAY_US;
    store_begin(store, STORE_WRITE);
    for (int number = 0; number < jobs && !store->database->error;) {
        Burst burst = next_burst(year);
        burst.jobs = MIN(burst.jobs, jobs - number);
        burst.cpus *= burst.cpus > NODE_CPUS ? 1 << zipf(draw(burst.workflow, 9), 6) : 1;
        Workflow *flow = g_hash_table_lookup(flows, GUINT_TO_POINTER(burst.workflow));
        if (!flow) {
            flow = workflow_new(store->database, &burst, (double)number / jobs);
            g_hash_table_insert(flows, GUINT_TO_POINTER(burst.workflow), flow);
        }
        write_burst(flow, &burst, number, start_us + DAYS * DAY_US / jobs * number);
        number += burst.jobs;
    }
    return database_end(store->database, error);
}
