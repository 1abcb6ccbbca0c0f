/* The collector's side of the drop directory, with damaged notes and with entries that are no files. */
#include "unit.h"

#include <string.h>
#include <sys/file.h>
#include <unistd.h>

#include "base/files.h"
#include "capture/event.h"
#include "capture/preload/drop_directory.h"

static Inbox inbox;

static void add_note(GString *bytes, NoteHead head, const char *path)
{
    const gint64 end_mark = ~NOTE_MARK;
    head.mark = NOTE_MARK;
    head.kind = head.kind ? head.kind : NOTE_OPEN;
    head.pid = head.pid ? head.pid : 7;
    head.sizes[PART_PATHS] = (gint64)strlen(path);
    g_string_append(g_string_append_len(bytes, (const char *)&head, sizeof head), path);
    g_string_append_len(bytes, (const char *)&end_mark, sizeof end_mark);
}

static GString *two_notes(void)
{
    GString *bytes = g_string_new(NULL);
    add_note(bytes, (NoteHead){0}, "/one");
    add_note(bytes, (NoteHead){0}, "/two");
    return bytes;
}

/* Empties the inbox. */
static void assert_notes(const char *expected, gint64 losses)
{
    g_autoptr(GString) paths = g_string_new(NULL);
    for (Note *note; (note = g_queue_pop_head(&inbox.notes)); g_free(note))
        g_string_append(paths, note->parts[PART_PATHS]);
    assert_string_equal(paths->str, expected);
    assert_int_equal(inbox.losses, losses);
    inbox.losses = 0;
}

static void read_all(const GString *bytes)
{
    NotesRead result = notes_read(bytes->str, bytes->len, TRUE, &inbox.notes);
    assert_int_equal(result.used, bytes->len);
    inbox.losses = result.damaged;
}

TEST(a_note_that_is_cut_anywhere_costs_only_itself)
{
    g_autoptr(GString) whole = two_notes();
    for (gsize cut = whole->len / 2 + 1; cut < whole->len; cut++) {
        g_autoptr(GString) bytes = g_string_new_len(whole->str, (gssize)cut);
        assert_int_equal(notes_read(bytes->str, cut, FALSE, &inbox.notes).used, whole->len / 2);
        assert_notes("/one", 0);
        add_note(bytes, (NoteHead){0}, "/three");
        read_all(bytes);
        assert_notes("/one/three", 1);
    }
}

TEST(impossible_heads_are_damage)
{
    const NoteHead heads[] = {
        {.kind = NOTE_KIND_END},
        {.pid = -1},
        {.pid = 1 << PID_BITS},
        {.parent_pid = G_MAXINT64},
        {.start_ticks = G_MAXINT64},
        {.wait_status = G_MININT64},
        {.own_read_bytes = G_MAXINT64},
        {.sizes[PART_ARGUMENTS] = -8},
        {.sizes[PART_ENVIRONMENT] = G_MAXINT64},
    };
    for (gsize i = 0; i < G_N_ELEMENTS(heads); i++) {
        g_autoptr(GString) bytes = g_string_new(NULL);
        add_note(bytes, heads[i], "/bad");
        add_note(bytes, (NoteHead){0}, "/good");
        read_all(bytes);
        assert_notes("/good", 1);
    }
}

TEST(impossible_figures_are_unknown)
{
    g_autoptr(GString) bytes = g_string_new(NULL);
    add_note(
        bytes,
        (NoteHead){.time_us = G_MAXINT64, .cpu_us = G_MAXINT64, .all_read_bytes = -5, .all_write_bytes = 5},
        "/");
    read_all(bytes);
    const Note *note = g_queue_peek_head(&inbox.notes);
    assert_true(note->head.time_us == note->read_us && note->head.all_write_bytes == 5);
    assert_true(note->head.cpu_us == UNKNOWN && note->head.all_read_bytes == UNKNOWN);
    assert_notes("/", 0);
}

TEST(a_changed_byte_leaves_the_other_note)
{
    g_autoptr(GString) bytes = two_notes();
    for (gsize bit = 0; bit < bytes->len / 2 * 8; bit++) {
        ((guchar *)bytes->str)[bit / 8] ^= 1 << bit % 8;
        read_all(bytes);
        assert_string_equal(((const Note *)g_queue_peek_tail(&inbox.notes))->parts[PART_PATHS], "/two");
        while (inbox.notes.length)
            g_free(g_queue_pop_head(&inbox.notes));
        ((guchar *)bytes->str)[bit / 8] ^= 1 << bit % 8;
    }
    inbox.losses = 0;
}

static Inbox *inbox_of(G_GNUC_UNUSED void *context, guint32 uid)
{
    assert_int_equal(uid, geteuid());
    return &inbox;
}

static void take(DropDirectory *drop)
{
    inbox.allowance_bytes = 4096;
    drop_directory_take(drop, inbox_of, NULL);
}

/* Makes it the working directory. */
static DropDirectory *open_in(const char *directory)
{
    g_autofree char *path = g_build_filename(directory, "drop", NULL);
    DropDirectory *drop = drop_directory_open(path, (const char *const[]){".py", "/X", NULL}, -1, NULL);
    assert_non_null(drop);
    assert_int_equal(chdir(path), 0);
    return drop;
}

static int write_notes(const char *name, mode_t mode)
{
    g_autoptr(GString) bytes = two_notes();
    int file = open(name, O_WRONLY | O_APPEND | O_CREAT, 0);
    assert_true(file_write_all(file, bytes->str, bytes->len) && fchmod(file, mode) == 0);
    return file;
}

TEST(only_private_regular_files_are_read)
{
    auto_scratch char *directory = scratch_new();
    g_autoptr(DropDirectory) drop = open_in(directory);
    close(write_notes("../outside", DROP_MODE));
    close(write_notes("1", 0622));
    assert_false(symlink("../outside", "2") || link("../outside", "3") || mkfifo("4", DROP_MODE) ||
                 mkdir("5", S_IRWXU) || mkdir("5/inner", S_IRWXU));
    take(drop);
    assert_notes("", 0);
    for (char name[] = "1"; name[0] <= '5'; name[0]++)
        close(write_notes(name, DROP_MODE));
    take(drop);
    assert_notes("/one/two/one/two/one/two/one/two/one/two", 0);
    assert_int_equal(access("../outside", F_OK), 0);
}

TEST(a_huge_file_and_a_full_one_are_losses)
{
    auto_scratch char *directory = scratch_new();
    g_autoptr(DropDirectory) drop = open_in(directory);
    auto_descriptor huge = write_notes("1", DROP_MODE);
    assert_int_equal(ftruncate(huge, G_GINT64_CONSTANT(1) << 40), 0);
    take(drop);
    assert_notes("/one/two", 1);
    close(write_notes("1", DROP_MODE_AFTER_LOSS));
    take(drop);
    assert_notes("/one/two", 1);
}

TEST(a_writer_that_holds_its_lock_is_waited_for)
{
    auto_scratch char *directory = scratch_new();
    g_autoptr(DropDirectory) drop = open_in(directory);
    g_autoptr(GString) late = two_notes();
    auto_descriptor file = write_notes("1", DROP_MODE);
    assert_true(flock(file, LOCK_SH) == 0 && file_write_all(file, late->str, 20));
    take(drop);
    assert_notes("/one/two", 0);
    assert_true(file_write_all(file, late->str + 20, late->len - 20));
    take(drop);
    assert_notes("/one/two", 0);
}

TEST(a_directory_has_one_collector_and_no_other_use)
{
    auto_scratch char *directory = scratch_new();
    g_autoptr(DropDirectory) drop = open_in(directory);
    g_autoptr(GError) taken = NULL, used = NULL;
    assert_null(drop_directory_open(drop_directory_path(drop), NULL, -1, &taken));
    assert_error_contains(taken, "another agent");
    assert_null(drop_directory_open(directory, NULL, -1, &used));
    assert_error_contains(used, "not empty");
    drop_directory_remove_stale(drop_directory_path(drop));
    drop_directory_remove_stale(directory);
    assert_int_equal(access(drop_directory_path(drop), F_OK), 0);
}

TEST(a_directory_that_is_removed_comes_back)
{
    auto_scratch char *directory = scratch_new();
    g_autoptr(DropDirectory) drop = open_in(directory);
    assert_true(directory_remove(drop_directory_path(drop)));
    take(drop);
    g_autofree char *link = g_build_filename(drop_directory_path(drop), DROP_ENDINGS, NULL);
    g_autofree char *endings = g_file_read_link(link, NULL);
    assert_string_equal(endings, " .py /X ");
}

TEST(a_squatters_directory_is_not_used)
{
    if (geteuid() != 0)
        skip();
    auto_scratch char *directory = scratch_new();
    g_autofree char *planted = scratch_write(directory, "drop/planted", "", 0);
    g_autofree char *path = g_path_get_dirname(planted);
    assert_false(chmod(directory, 01777) || chown(path, 4242, 4242));
    g_autoptr(DropDirectory) drop = open_in(directory);
    struct stat status;
    assert_int_equal(stat(path, &status), 0);
    assert_true(status.st_uid == 0 && (status.st_mode & ALLPERMS) == 01733);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_note_that_is_cut_anywhere_costs_only_itself),
        cmocka_unit_test(impossible_heads_are_damage),
        cmocka_unit_test(impossible_figures_are_unknown),
        cmocka_unit_test(a_changed_byte_leaves_the_other_note),
        cmocka_unit_test(only_private_regular_files_are_read),
        cmocka_unit_test(a_huge_file_and_a_full_one_are_losses),
        cmocka_unit_test(a_writer_that_holds_its_lock_is_waited_for),
        cmocka_unit_test(a_directory_has_one_collector_and_no_other_use),
        cmocka_unit_test(a_directory_that_is_removed_comes_back),
        cmocka_unit_test(a_squatters_directory_is_not_used),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
