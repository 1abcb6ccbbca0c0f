#include "package_tree.h"

#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <utime.h>

#define PYTHON "/usr/bin/python3.11"
#define SITE "env/lib/python3.11/site-packages"
#define INIT "/__pycache__/__init__.cpython-311.pyc"

/* `info` is the directory of a .dist-info or .egg-info. `files` and `top_level` may be NULL. */
static void install(PackageTree *tree, const char *info, const char *name, const char *version,
                    const char *files, const char *top_level)
{
    gboolean wheel = g_str_has_suffix(info, ".dist-info");
    g_autofree char *headers =
        g_strdup_printf("Metadata-Version: 2.1\nName: %s\nVersion: %s\n\n", name, version);
    const char *const contents[][2] = {{wheel ? "METADATA" : "PKG-INFO", headers},
                                       {wheel ? "RECORD" : "installed-files.txt", files},
                                       {"top_level.txt", top_level}};
    for (gsize i = 0; i < G_N_ELEMENTS(contents); i++) {
        g_autofree char *path = g_build_filename(info, contents[i][0], NULL);
        if (contents[i][1])
            package_tree_write(tree, path, contents[i][1]);
    }
}

TEST(a_module_is_named_by_its_distribution)
{
    g_autoptr(PackageTree) tree = package_tree_new(PYTHON);
    install(tree, SITE "/scikit_learn-1.4.0.dist-info", "scikit-learn", "1.4.0", "sklearn/__init__.py,,\n",
            NULL);
    install(tree, SITE "/sklearn_extra-0.3.dist-info", "sklearn-extra", "0.3",
            "sklearn_extra/__init__.py,,\n", NULL);
    install(tree, SITE "/opencv_python-4.9.dist-info", "opencv-python", "4.9", "cv2/__init__.py,,\n",
            "cv2\n");
    install(tree, SITE "/PyYAML-6.0.egg-info", "PyYAML", "6.0", NULL, "_yaml\nyaml\n");
    install(tree, SITE "/Pillow-9.egg-info", "Pillow", "9", "../PIL/__init__.py\n", NULL);
    install(tree, SITE "/cffi-1.16.dist-info", "cffi", "1.16", "_cffi_backend.abi3.so,,\n", NULL);
    package_tree_write(tree, SITE "/six-1.16.0-py3.11.egg-info", "Name: six\r\nVersion: 1!1.16.0+x\r\n");
    assert_opened(tree, SITE "/sklearn" INIT, "python scikit-learn 1.4.0 " SITE);
    assert_opened(tree, SITE "/cv2/__init__.py", "python opencv-python 4.9 " SITE);
    assert_opened(tree, SITE "/yaml/__init__.pyc", "python PyYAML 6.0 " SITE);
    assert_opened(tree, SITE "/PIL" INIT, "python Pillow 9 " SITE);
    assert_opened(tree, SITE "/__pycache__/six.cpython-311.opt-1.pyc", "python six 1!1.16.0+x " SITE);
    assert_mapped(tree, SITE "/_cffi_backend.abi3.so", "python cffi 1.16 " SITE);
}

TEST(a_package_is_asked_about_once)
{
    g_autoptr(PackageTree) tree = package_tree_new(PYTHON);
    assert_opened(tree, SITE "/numpy" INIT, "python numpy ? " SITE);
    assert_opened(tree, SITE "/numpy/version.py", "");
    assert_opened(tree, SITE "/numpy/core" INIT, "");
    assert_mapped(tree, SITE "/numpy/core/_umath.cpython-311-x86_64-linux-gnu.so", "");
    assert_mapped(tree, SITE "/numpy.libs/libopenblas.so", "");
    assert_int_equal(tree->questions, 1);
}

TEST(a_stale_cache_is_asked_about_again_by_its_source)
{
    g_autoptr(PackageTree) tree = package_tree_new(PYTHON);
    assert_opened(tree, SITE "/tool" INIT, "python tool ? " SITE);
    assert_opened(tree, SITE "/tool/__init__.py", "python tool ? " SITE);
    assert_opened(tree, SITE "/tool/__init__.py", "");
}

TEST(a_private_module_is_not_given_to_its_namesake)
{
    g_autoptr(PackageTree) tree = package_tree_new(PYTHON);
    install(tree, SITE "/ruamel_yaml-1.dist-info", "ruamel.yaml", "1", "ruamel/yaml/__init__.py,,\n", NULL);
    install(tree, SITE "/ruamel_yaml_clib-2.dist-info", "ruamel.yaml.clib", "2", "_ruamel_yaml.so,,\n", NULL);
    assert_mapped(tree, SITE "/_ruamel_yaml.so", "python ruamel.yaml.clib 2 " SITE);
}

TEST(bytecode_below_a_cache_prefix_leads_to_its_source)
{
    g_autoptr(PackageTree) tree = package_tree_new(PYTHON);
    install(tree, SITE "/tool-1.dist-info", "tool", "1", NULL, NULL);
    package_tree_write(tree, SITE "/tool/__init__.py", "");
    g_autofree char *cache =
        g_strconcat("cache", tree->root, "/" SITE "/tool/__init__.cpython-311.pyc", NULL);
    assert_opened(tree, cache, "python tool 1 " SITE);
}

TEST(the_members_of_a_namespace_are_told_apart)
{
    g_autoptr(PackageTree) tree = package_tree_new(PYTHON);
    install(tree, SITE "/google_auth-2.0.dist-info", "google-auth", "2.0", "google/oauth2/__init__.py,,\n",
            "google\n");
    install(tree, SITE "/protobuf-4.21.egg-info", "protobuf", "4.21", NULL, "google\n");
    install(tree, SITE "/backports.zoneinfo-0.2.dist-info", "backports.zoneinfo", "0.2", NULL, NULL);
    install(tree, SITE "/lab_a-1.dist-info", "lab-a", "1", "lab/one.py,,\n", "lab\n");
    install(tree, SITE "/lab_b-2.dist-info", "lab-b", "2", "lab/two.py,,\n", "lab\n");
    assert_opened(tree, SITE "/google/protobuf" INIT, "python protobuf 4.21 " SITE);
    assert_opened(tree, SITE "/google/oauth2" INIT, "python google-auth 2.0 " SITE);
    assert_opened(tree, SITE "/backports" INIT, "");
    assert_opened(tree, SITE "/backports/zoneinfo" INIT, "python backports.zoneinfo 0.2 " SITE);
    assert_opened(tree, SITE "/lab/two.py", "python lab-b 2 " SITE);
    assert_opened(tree, SITE "/lab/one.py", "python lab-a 1 " SITE);
}

TEST(of_two_versions_left_in_place_the_later_install_holds)
{
    g_autoptr(PackageTree) tree = package_tree_new(PYTHON);
    install(tree, SITE "/tool-1.0.dist-info", "tool", "1.0", NULL, NULL);
    install(tree, SITE "/tool-2.0.dist-info", "tool", "2.0", NULL, NULL);
    g_autofree char *stale = g_build_filename(tree->root, SITE "/tool-2.0.dist-info", NULL);
    assert_int_equal(utime(stale, &(struct utimbuf){1000, 1000}), 0);
    assert_opened(tree, SITE "/tool" INIT, "python tool 1.0 " SITE);
}

TEST(conda_eggs_and_target_directories_are_understood)
{
    g_autoptr(PackageTree) tree = package_tree_new(PYTHON);
    package_tree_write(tree, "env/conda-meta/rdkit-dev-1-h0.json", "{}");
    package_tree_write(tree, "env/conda-meta/rdkit-2023.09.1-py311h4c_0.json", "{}");
    install(tree, SITE "/Old-0.9-py3.11.egg/EGG-INFO", "Old", "0.9", NULL, NULL);
    install(tree, "target/PyYAML-6.0.dist-info", "PyYAML", "6.0", "yaml/__init__.py,,\n", NULL);
    install(tree, "target/zope.event-5.dist-info", "zope.event", "5", NULL, NULL);
    assert_opened(tree, SITE "/rdkit" INIT, "python rdkit 2023.09.1 " SITE);
    assert_opened(tree, SITE "/Old-0.9-py3.11.egg/old" INIT, "python Old 0.9 " SITE "/Old-0.9-py3.11.egg");
    assert_opened(tree, "target/yaml" INIT, "python PyYAML 6.0 target");
    assert_opened(tree, "target/zope/event" INIT, "python zope.event 5 target");
    assert_opened(tree, "target/mine" INIT, "");
}

TEST(editable_installs_are_found_from_their_source_trees)
{
    g_autoptr(PackageTree) tree = package_tree_new(PYTHON);
    install(tree, SITE "/my_tool-0.1.dist-info", "my-tool", "0.1", NULL, "single\ntool\n");
    package_tree_write(tree, SITE "/my_tool-0.1.dist-info/direct_url.json",
                       "{\"url\": \"file://$ROOT/a%20link\", \"dir_info\": {\"editable\": true}}");
    package_tree_write(tree, "work/setup.py", "");
    g_autofree char *link = g_build_filename(tree->root, "a link", NULL);
    assert_int_equal(symlink("work", link), 0);
    install(tree, "work/inner/src/legacy.egg-info", "legacy", "0.2", NULL, "ns\n");
    package_tree_write(tree, SITE "/easy-install.pth", "import sys\n$ROOT/gone\n$ROOT/work/inner/src\n");
    install(tree, SITE "/poem-0.3.dist-info", "poem", "0.3", NULL, NULL);
    package_tree_write(tree, SITE "/poem.pth", "$ROOT/verse\n");
    package_tree_write(tree, "verse/poem.py", "");

    assert_opened(tree, SITE "/__editable__.my_tool-0.1.pth", "");
    assert_opened(tree, SITE "/__pycache__/__editable___my_tool_0_1_finder.cpython-311.pyc", "");
    assert_opened(tree, SITE "/easy-install.pth", "");
    assert_opened(tree, SITE "/poem.pth", "");
    assert_opened(tree, "work/script.py", "");
    assert_opened(tree, "workshop/tool/__init__.py", "");
    assert_opened(tree, "work/src/tool/__init__.py", "python my-tool 0.1 work");
    assert_opened(tree, "work/single.py", "python my-tool 0.1 work");
    assert_opened(tree, "work/inner/src/ns/legacy" INIT, "python legacy 0.2 work/inner/src");
    assert_opened(tree, "verse/poem.py", "python poem 0.3 verse");
}

TEST(the_standard_library_hooks_scripts_and_listings_ask_nothing)
{
    const char *const files[] = {"env/lib/python3.11/json" INIT,
                                 "usr/lib64/python3.13t/os.py",
                                 SITE "/_distutils_hack" INIT,
                                 SITE "/_virtualenv.py",
                                 SITE "/sitecustomize.py",
                                 "etc/python3.11/sitecustomize.py",
                                 SITE "/apport_python_hook.py",
                                 SITE "/numpy-1.0.dist-info/METADATA",
                                 SITE "/numpy/core/x.so",
                                 "model.pth",
                                 "home/run.py"};
    g_autoptr(PackageTree) tree = package_tree_new(PYTHON);
    for (gsize i = 0; i < G_N_ELEMENTS(files); i++)
        package_tree_note(tree, files[i], FALSE);
    package_tree_note(tree, "env/lib/python3.11/lib-dynload/_ssl.cpython-311-x86_64-linux-gnu.so", TRUE);
    assert_int_equal(tree->questions, 0);
}

TEST(compiling_a_package_is_not_using_it)
{
    g_autoptr(PackageTree) tree = package_tree_new(PYTHON);
    install(tree, SITE "/done-1.dist-info", "done", "1", "done-1.dist-info/INSTALLER,,\ndone" INIT ",,\n",
            NULL);
    install(tree, SITE "/busy-1.dist-info", "busy", "1", "busy/__init__.py,,\n", NULL);
    install(tree, SITE "/plain-1.dist-info", "plain", "1", "plain-1.dist-info/INSTALLER,,\n", NULL);
    assert_opened(tree, "env/lib/python3.11/__pycache__/compileall.cpython-311.pyc", "");
    assert_opened(tree, SITE "/done/__init__.py", "");
    assert_opened(tree, SITE "/done/part.py", "");
    assert_opened(tree, SITE "/busy/__init__.py", "");
    assert_int_equal(tree->questions, 2);
    assert_opened(tree, SITE "/plain/__init__.py", "python plain 1 " SITE);
    assert_opened(tree, SITE "/done" INIT, "python done 1 " SITE);
}

TEST(only_a_program_with_python_in_it_uses_packages)
{
    const char *const others[] = {"/usr/bin/grep", "/usr/bin/pythonic", "/opt/python3.11/bin/tar"};
    for (gsize i = 0; i < G_N_ELEMENTS(others); i++) {
        g_autoptr(PackageTree) tree = package_tree_new(others[i]);
        assert_opened(tree, "lib/libpython3.11.so.1.0", "");
        assert_opened(tree, SITE "/numpy" INIT, "");
        assert_mapped(tree, "lib/libpython3.11.so.1.0", "");
        assert_opened(tree, SITE "/scipy" INIT, "python scipy ? " SITE);
    }
}

TEST(bad_metadata_never_becomes_a_name_or_a_version)
{
    g_autofree char *digits = g_strnfill(100000, '7');
    g_autofree char *padding = g_strnfill(8192 - strlen("Name: p\n\nVersion: 1.2"), 'x');
    g_autofree char *endless = g_strconcat("Name: p\nVersion: ", digits, "\n", NULL);
    g_autofree char *cut = g_strconcat("Name: p\n", padding, "\nVersion: 1.2345\n", NULL);
    const char *const cases[][2] = {
        {"root:$6$salt$hash:19000:0:99999:7:::\n", "python p 3 " SITE},
        {"Name: ../\x1b[2J\nVersion: 1\n", "python p 3 " SITE},
        {"", "python p 3 " SITE},
        {"Name: p\nVersion: 1 password\n", "python p ? " SITE},
        {"Name: p\nVersion: hunter2\n", "python p ? " SITE},
        {"Name: p\nVersion: 1\xff\n", "python p ? " SITE},
        {"Name: p\n\nVersion: 2\n", "python p ? " SITE},
        {"Name: p\r\n\r\nVersion: 2\r\n", "python p ? " SITE},
        {endless, "python p ? " SITE},
        {cut, "python p ? " SITE},
    };
    for (gsize i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(PackageTree) tree = package_tree_new(PYTHON);
        package_tree_write(tree, SITE "/p-3.dist-info/METADATA", cases[i][0]);
        assert_opened(tree, SITE "/p" INIT, cases[i][1]);
    }
}

TEST(fifos_devices_and_huge_files_do_not_stall)
{
    g_autoptr(PackageTree) tree = package_tree_new(PYTHON);
    const char *const names[] = {"METADATA", "RECORD", "top_level.txt", "direct_url.json"};
    for (gsize i = 0; i < 3 * G_N_ELEMENTS(names); i++) {
        g_autofree char *name = g_strdup_printf(SITE "/bad%zu-1.dist-info/%s", i % 3, names[i / 3]);
        g_autofree char *path = scratch_write(tree->root, name, "", 0);
        if (i % 3 == 0)
            assert_int_equal(truncate(path, 1L << 36), 0);
        else
            assert_false(unlink(path) || (i % 3 == 1 ? mkfifo(path, 0600) : symlink("/dev/zero", path)));
    }
    assert_opened(tree, SITE "/bad0" INIT, "python bad0 1 " SITE);
    assert_opened(tree, SITE "/bad1" INIT, "python bad1 1 " SITE);
    assert_opened(tree, SITE "/bad2" INIT, "python bad2 1 " SITE);
    assert_opened(tree, SITE "/other" INIT, "python other ? " SITE);
    assert_opened(tree, SITE "/bad1.pth", "");
    assert_opened(tree, "work/bad1" INIT, "");
}

TEST(a_full_watch_repeats_questions_and_loses_none)
{
    PackageWatch *watch = package_watch_new(PYTHON);
    for (guint i = 0; i <= 20000; i++) {
        g_autofree char *path = g_strdup_printf("/" SITE "/p%u" INIT, i % 20000);
        g_autoptr(json_t) question = package_watch_note(watch, path, FALSE);
        assert_non_null(question);
    }
    package_watch_free(watch);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_module_is_named_by_its_distribution),
        cmocka_unit_test(a_package_is_asked_about_once),
        cmocka_unit_test(a_stale_cache_is_asked_about_again_by_its_source),
        cmocka_unit_test(a_private_module_is_not_given_to_its_namesake),
        cmocka_unit_test(bytecode_below_a_cache_prefix_leads_to_its_source),
        cmocka_unit_test(the_members_of_a_namespace_are_told_apart),
        cmocka_unit_test(of_two_versions_left_in_place_the_later_install_holds),
        cmocka_unit_test(conda_eggs_and_target_directories_are_understood),
        cmocka_unit_test(editable_installs_are_found_from_their_source_trees),
        cmocka_unit_test(the_standard_library_hooks_scripts_and_listings_ask_nothing),
        cmocka_unit_test(compiling_a_package_is_not_using_it),
        cmocka_unit_test(only_a_program_with_python_in_it_uses_packages),
        cmocka_unit_test(bad_metadata_never_becomes_a_name_or_a_version),
        cmocka_unit_test(fifos_devices_and_huge_files_do_not_stall),
        cmocka_unit_test(a_full_watch_repeats_questions_and_loses_none),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
