#include "capture/bpf/names.h"
#include "unit.h"

#define assert_joined(text, base, expected)                                                                  \
    do {                                                                                                     \
        g_autofree char *path = names_join(text base, sizeof(text) - 1, sizeof(base) - 1);                   \
        assert_string_equal(path, expected);                                                                 \
    } while (0)

TEST(a_name_is_joined_to_its_directory)
{
    assert_joined("", "file\0home\0", "/home/file");
    assert_joined("", "/\0", "/");
    assert_joined("a/./b//c/", "alice\0home\0", "/home/alice/a/b/c");
    assert_joined("../bob/..x", "alice\0home\0", "/home/bob/..x");
    assert_joined("../../..", "home\0", "/");
    assert_joined("/etc/../usr", "", "/usr");
    assert_joined("", "", "/");
    assert_joined("etc", "", "/etc");
}

static void keep_path(void *path, const FailedCallEvent *event)
{
    *(char **)path = g_strdup(event->path);
}

TEST(a_name_whose_directory_is_unknown_stays_as_written)
{
    g_autofree char *path = NULL;
    struct failure_message message = {.data = "../input", .text_size = sizeof "../input" - 1};
    names_report_failure(&(FileListener){.failed_call = keep_path, .context = &path}, &message);
    assert_string_equal(path, "../input");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_name_is_joined_to_its_directory),
        cmocka_unit_test(a_name_whose_directory_is_unknown_stays_as_written),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
