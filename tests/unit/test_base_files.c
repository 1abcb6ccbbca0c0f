/* Files, directories and compression. */
#include "unit.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/compress.h"
#include "base/error.h"
#include "base/files.h"

static mode_t permissions(const char *path)
{
    struct stat status;
    assert_int_equal(stat(path, &status), 0);
    return status.st_mode & 0777;
}

TEST(a_file_is_read_up_to_the_limit_and_ends_in_a_nul)
{
    auto_scratch char *directory = scratch_new();
    g_autofree char *text = g_strnfill(20000, 'x');
    g_autofree char *path = scratch_write(directory, "file", text, -1);
    const gsize limits[] = {1, 8192, 8193, 20000, 20001};
    for (gsize i = 0; i < G_N_ELEMENTS(limits); i++) {
        g_autoptr(GBytes) bytes = file_read(AT_FDCWD, path, limits[i]);
        assert_int_equal(g_bytes_get_size(bytes), MIN(limits[i], 20000));
        assert_int_equal(strlen(g_bytes_get_data(bytes, NULL)), g_bytes_get_size(bytes));
    }
    char small[4];
    assert_int_equal(file_read_small(AT_FDCWD, path, small, sizeof small), 3);
    assert_string_equal(small, "xxx");
    assert_int_equal(file_read_small(AT_FDCWD, "/nonexistent", small, sizeof small), -1);
    assert_string_equal(small, "");
    assert_null(file_read(AT_FDCWD, directory, 10));
    assert_int_equal(errno, EISDIR);
}

TEST(a_fifo_is_not_waited_for)
{
    auto_scratch char *directory = scratch_new();
    g_autofree char *path = g_build_filename(directory, "fifo", NULL);
    assert_int_equal(mkfifo(path, 0600), 0);
    g_autoptr(GBytes) bytes = file_read(AT_FDCWD, path, 10);
    assert_int_equal(g_bytes_get_size(bytes), 0);
}

TEST(a_file_is_replaced_privately_or_not_at_all)
{
    auto_scratch char *directory = scratch_new();
    g_autofree char *path = scratch_write(directory, "a/b/file", "old", -1);
    g_autofree char *parent = g_path_get_dirname(path);
    assert_true(file_replace(path, "new", 3, FILE_DURABLE, NULL));
    assert_int_equal(permissions(path), 0600);
    assert_int_equal(permissions(parent), 0700);

    g_autofree char *draft = g_strconcat(path, ".new", NULL);
    g_autofree char *other = scratch_write(directory, "other", "other", -1);
    assert_int_equal(symlink(other, draft), 0);
    assert_true(file_replace(path, "new", 3, FILE_ATOMIC, NULL));
    char text[8];
    file_read_small(AT_FDCWD, other, text, sizeof text);
    assert_string_equal(text, "other");

    assert_int_equal(mkdir(draft, 0700), 0);
    g_autoptr(GError) error = NULL;
    assert_false(file_replace(path, "bad", 3, FILE_ATOMIC, &error));
    assert_error_contains(error, path);
    file_read_small(AT_FDCWD, path, text, sizeof text);
    assert_string_equal(text, "new");
}

TEST(removing_a_directory_follows_no_link)
{
    auto_scratch char *directory = scratch_new();
    g_autofree char *kept = scratch_write(directory, "kept/file", "", 0);
    g_free(scratch_write(directory, "doomed/deep/file", "", 0));
    g_autofree char *doomed = g_build_filename(directory, "doomed", NULL);
    g_autofree char *link = g_build_filename(doomed, "link", NULL);
    assert_int_equal(symlink("../kept", link), 0);
    assert_true(directory_remove(doomed));
    assert_int_equal(access(doomed, F_OK), -1);
    assert_int_equal(access(kept, F_OK), 0);
}

static GBytes *decompress(const GString *frame, gsize limit, GError **error)
{
    return decompress_bytes(frame->str, frame->len, limit, error);
}

static GString *compressed(const char *text)
{
    g_autoptr(GBytes) frame = compress_bytes(text, strlen(text));
    return g_string_new_len(g_bytes_get_data(frame, NULL), (gssize)g_bytes_get_size(frame));
}

TEST(compressed_data_comes_back_within_the_limit)
{
    const gsize sizes[] = {0, 1, 300000};
    for (gsize i = 0; i < G_N_ELEMENTS(sizes); i++) {
        g_autofree char *text = g_strnfill(sizes[i], 'x');
        g_autoptr(GString) frame = compressed(text);
        g_autoptr(GBytes) back = decompress(frame, sizes[i], NULL);
        g_autoptr(GBytes) original = g_bytes_new(text, sizes[i]);
        assert_true(g_bytes_equal(back, original));
        assert_true(frame->len < 100);
    }
    g_autoptr(GString) frame = compressed("four");
    g_autoptr(GError) error = NULL;
    assert_null(decompress(frame, 3, &error));
    assert_error_contains(error, "over the limit of 3");
}

TEST(damaged_or_cut_data_is_refused)
{
    g_autoptr(GString) frame = compressed("text that is stored as it is");
    frame->str[frame->len / 2] ^= 1;
    g_autoptr(GError) error = NULL;
    assert_null(decompress(frame, 100, &error));
    assert_true(g_error_matches(error, ERROR_DOMAIN, ERROR_INVALID));
    frame->str[frame->len / 2] ^= 1;
    while (frame->len > 0)
        assert_null(decompress(g_string_truncate(frame, frame->len - 1), 100, NULL));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_file_is_read_up_to_the_limit_and_ends_in_a_nul),
        cmocka_unit_test(a_fifo_is_not_waited_for),
        cmocka_unit_test(a_file_is_replaced_privately_or_not_at_all),
        cmocka_unit_test(removing_a_directory_follows_no_link),
        cmocka_unit_test(compressed_data_comes_back_within_the_limit),
        cmocka_unit_test(damaged_or_cut_data_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
