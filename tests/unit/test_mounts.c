#include <sys/sysmacros.h>

#include "sample/mount_probe.h"
#include "unit.h"

static const char mountinfo[] =
    "20 1 8:1 / / rw shared:1 - xfs /dev/sda1 rw\n"
    "21 20 0:5 / /proc rw - proc proc rw\n"
    "22 20 0:30 / /dev/shm rw - tmpfs tmpfs rw\n"
    "23 20 0:40 /apps /opt/apps rw - lustre 10.0.0.1@o2ib:/fs rw\n"
    "24 20 0:40 / /lustre rw shared:2 master:1 - lustre 10.0.0.1@o2ib:/fs rw\n"
    "25 20 0:41 / /home rw - autofs auto.home rw\n"
    "26 25 0:42 / /home/with\\040space rw - nfs4 server:/home rw\n"
    "27 20 0:43 / /cvmfs/repo ro - fuse cvmfs2 ro,user_id=0,group_id=0\n"
    "28 20 0:44 / /pnfs/site rw - nfs4 door:/pnfs rw\n"
    "29 20 0:45 / /pnfs-not rw - ext4 /dev/sdb rw\n"
    "30 20 0:46 / /pnfs/mine rw - fuse.ceph-fuse anything rw,user_id=1000,group_id=1000\n"
    "31 20 0:47 / /over rw - gpfs hidden rw\n"
    "32 31 0:48 / /over rw - beegfs beegfs_nodev rw\n"
    "a line that was cut";

typedef struct {
    char *directory;
    Config *config;
    MountTable *table;
    GError *error;
} Rig;

static void rig_clear(Rig *rig)
{
    g_clear_pointer(&rig->table, mount_table_free);
    config_free(rig->config);
    g_clear_error(&rig->error);
    scratch_clear(&rig->directory);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Rig, rig_clear)

static Rig rig_new(const char *settings)
{
    static const ConfigKey *const tables[] = {mount_keys, NULL};
    Rig rig = {scratch_new()};
    g_autofree char *config = scratch_write(rig.directory, "site.conf", settings, -1);
    g_autofree char *mounts = scratch_write(rig.directory, "mountinfo", mountinfo, -1);
    rig.config = config_load(config, tables, NULL);
    rig.table = mount_table_new(rig.config, mounts, &rig.error);
    return rig;
}

static const Mount *mounted_at(MountTable *table, const char *path)
{
    const GPtrArray *mounts = mount_table_list(table);
    const Mount *found = NULL;
    for (guint i = 0; i < mounts->len; i++) {
        if (g_str_equal(((const Mount *)mounts->pdata[i])->path, path)) {
            assert_null(found);
            found = mounts->pdata[i];
        }
    }
    assert_non_null(found);
    return found;
}

TEST(each_mount_has_its_storage)
{
    g_auto(Rig) rig = rig_new("[storage.dcache]\npath = /pnfs/\n");
    static const struct {
        const char *path, *storage;
        gboolean shared;
    } cases[] = {
        {"/", "local", FALSE},
        {"/proc", NULL, FALSE},
        {"/dev/shm", "tmpfs", FALSE},
        {"/lustre", "lustre", TRUE},
        {"/home/with space", "nfs", TRUE},
        {"/cvmfs/repo", "cvmfs", TRUE},
        {"/pnfs/site", "dcache", TRUE},
        {"/pnfs-not", "local", FALSE},
        {"/pnfs/mine", "ceph", FALSE},
        {"/over", "beegfs", TRUE},
    };
    for (gsize i = 0; i < G_N_ELEMENTS(cases); i++) {
        const Mount *mount = mounted_at(rig.table, cases[i].path);
        assert_int_equal(g_strcmp0(mount->storage, cases[i].storage), 0);
        assert_int_equal(mount->shared, cases[i].shared);
        assert_int_equal(mount->pseudo, !cases[i].storage);
        assert_int_equal(mount->automounted, g_str_has_prefix(mount->path, "/home"));
    }
}

TEST(a_number_leads_to_the_mount_that_holds_the_path)
{
    g_auto(Rig) rig = rig_new("");
    assert_string_equal(mount_table_find(rig.table, makedev(0, 40), "/opt/apps/a")->path, "/opt/apps");
    assert_string_equal(mount_table_find(rig.table, makedev(0, 40), "/in/a/container")->path, "/lustre");
    assert_string_equal(mount_table_find(rig.table, makedev(0, 40), NULL)->path, "/lustre");
    assert_null(mount_table_find(rig.table, makedev(0, 99), "/lustre/a"));
}

TEST(each_shared_file_system_is_probed_once)
{
    g_auto(Rig) rig = rig_new("[storage.cache]\npath = /cvmfs\nshared = no\n");
    g_autoptr(GPtrArray) mounts = probe_choose_mounts(rig.table);
    g_autoptr(GString) paths = g_string_new(NULL);
    for (guint i = 0; i < mounts->len; i++)
        g_string_append_printf(paths, "%s;", ((const Mount *)mounts->pdata[i])->path);
    assert_string_equal(paths->str, "/lustre;/home/with space;/pnfs/site;/over;");
}

TEST(a_storage_needs_an_absolute_path)
{
    g_auto(Rig) rig = rig_new("[storage.dcache]\npath = pnfs\n");
    assert_error_contains(rig.error, "site.conf:2");
    assert_error_contains(rig.error, "absolute path");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_mount_has_its_storage),
        cmocka_unit_test(a_number_leads_to_the_mount_that_holds_the_path),
        cmocka_unit_test(each_shared_file_system_is_probed_once),
        cmocka_unit_test(a_storage_needs_an_absolute_path),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
