#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/files.h"
#include "base/list.h"
#include "software/inquiry.h"
#include "software/link.h"
#include "software/link_libraries.h"
#include "software/link_tools.h"
#include "unit.h"

static GBytes *words_of(const char *text)
{
    g_auto(GStrv) words = g_strsplit(text, " ", -1);
    return list_from_strv((const char *const *)words);
}

static LinkLine *parse(const char *text, const char *directory)
{
    g_autoptr(GBytes) words = words_of(text);
    return link_line_parse(words, directory);
}

/* Such as "a.o -lm -lz(static)". */
static void assert_inputs(const LinkLine *line, const char *expected)
{
    g_autoptr(GString) text = g_string_new(NULL);
    for (guint i = 0; i < line->inputs->len; i++) {
        const LinkInput *input = &g_array_index(line->inputs, LinkInput, i);
        g_string_append_printf(text, "%s%s%s%s", i ? " " : "", input->searched ? "-l" : "", input->name,
                               input->static_only ? "(static)" : "");
    }
    assert_string_equal(text->str, expected);
}

TEST(linkers_are_known_by_name)
{
    const char *const linkers[] = {"/usr/bin/ld", "ld.bfd",      "/usr/bin/x86_64-linux-gnu-ld.gold",
                                   "ld.lld-14",   "/l/bin/lld",  "/usr/bin/mold",
                                   "avr-ld",      "jobtrail-ld", "ld.bfd-2.40"};
    const char *const others[] = {"ldd", "build", "ld.so",    "/lib64/ld-2.28.so", "ld-linux-x86-64.so.2",
                                  "",    "-",     "lld-link", "/ld/fold",          "jobtrail-watermark"};
    for (gsize i = 0; i < G_N_ELEMENTS(linkers); i++)
        assert_true(link_is_linker(linkers[i]));
    for (gsize i = 0; i < G_N_ELEMENTS(others); i++)
        assert_false(link_is_linker(others[i]));
}

TEST(the_compiler_is_the_one_that_the_builder_called)
{
    const char *const cases[][2] = {
        {"/g/collect2 /b/x86_64-linux-gnu-gcc-12 /b/make", "/b/x86_64-linux-gnu-gcc-12"},
        {"/g/collect2 /b/g++ /b/dash /cuda/nvcc /b/make", "/cuda/nvcc"},
        {"/g/collect2 /b/gfortran /mpi/opal_wrapper /b/bash", "/mpi/mpifort"},
        {"/b/clang++ /mpi/opal_wrapper", "/mpi/mpicxx"},
        {"/g/collect2 /b/gcc /b/ccache /mpi/opal_wrapper", "/mpi/mpicc"},
        {"/g/collect2 /b/gcc /b/dash /b/make /b/rustc", "/b/gcc"},
        {"/b/bash /b/make /b/gcc", NULL},
        {"", NULL},
    };
    for (gsize i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(GBytes) ancestors = words_of(cases[i][0]);
        g_autofree char *compiler = link_find_compiler(ancestors);
        if (g_strcmp0(compiler, cases[i][1]) != 0)
            fail_msg("%s gave %s", cases[i][0], compiler ? compiler : "none");
    }
}

TEST(runs_that_make_no_program_ask_nothing)
{
    const char *const lines[] = {"ld -r a.o -o b.o",
                                 "ld --relocatable a.o",
                                 "ld --version a.o",
                                 "ld -v",
                                 "ld --verbose -m elf_x86_64",
                                 "ld",
                                 "ld -o"};
    for (gsize i = 0; i < G_N_ELEMENTS(lines); i++) {
        g_autoptr(GBytes) words = words_of(lines[i]);
        if (link_question(&(LinkRun){"/bin/ld", words, "/"}))
            fail_msg("%s counts as a link", lines[i]);
    }
}

TEST(a_link_below_the_wrapper_is_left_to_the_wrapper)
{
    g_autoptr(GBytes) words = words_of("ld a.o");
    g_autoptr(GBytes) wrapped = words_of("/x/jobtrail-ld /g/collect2 /b/gcc");
    g_autoptr(GBytes) bare = words_of("/g/collect2 /b/gcc");
    assert_null(link_question(&(LinkRun){"/bin/ld", words, "/", wrapped}));
    g_autoptr(GBytes) question = link_question(&(LinkRun){"/x/jobtrail-ld", words, "/", bare});
    assert_non_null(question);
}

TEST(options_are_read_in_each_spelling)
{
    const char *const outputs[][2] = {
        {"ld a.o", "a.out"},           {"ld -o x a.o -o y", "y"},  {"ld -ox a.o", "x"},
        {"ld --output=x a.o", "x"},    {"ld a.o --output x", "x"}, {"ld a.o --output-def d", "a.out"},
        {"ld -rpath -r a.o", "a.out"}, {"ld @gone -o x", "x"},
    };
    for (gsize i = 0; i < G_N_ELEMENTS(outputs); i++) {
        g_autoptr(LinkLine) line = parse(outputs[i][0], "/nonexistent");
        assert_true(line->links);
        assert_string_equal(line->output, outputs[i][1]);
    }
    g_autoptr(LinkLine) line =
        parse("ld -plugin p.so -soname s.so -L a -Lb --library-path=c x.o -l m -Bstatic -lz "
              "--push-state -Bdynamic --library=y --pop-state -l:q.a -dy -lc",
              NULL);
    assert_inputs(line, "x.o -lm -lz(static) -ly -l:q.a(static) -lc");
    assert_int_equal(line->search_path->len, 3);
}

TEST(response_files_are_read_with_their_quoting)
{
    auto_scratch char *directory = scratch_new();
    g_free(scratch_write(directory, "outer", "-o 'two words'\n\"it's.o\" @inner a\\ b.o", -1));
    g_free(scratch_write(directory, "inner", "-lm", -1));
    g_free(scratch_write(directory, "empty", "", -1));
    g_autoptr(LinkLine) line = parse("ld @outer @empty -lc", directory);
    assert_true(line->complete);
    assert_string_equal(line->output, "two words");
    assert_inputs(line, "it's.o -lm a b.o -lc");
}

TEST(the_output_is_not_guessed_when_a_response_file_cannot_be_read)
{
    auto_scratch char *directory = scratch_new();
    g_free(scratch_write(directory, "loop", "a.o @loop @loop", -1));
    g_autofree char *fifo = g_build_filename(directory, "fifo", NULL);
    g_autofree char *huge = scratch_write(directory, "huge", "-o x ", -1);
    assert_int_equal(mkfifo(fifo, 0600), 0);
    assert_int_equal(truncate(huge, (off_t)1 << 36), 0);
    const char *const lines[] = {"ld @gone", "ld @loop", "ld @fifo", "ld @huge", "ld a.o ..."};
    for (gsize i = 0; i < G_N_ELEMENTS(lines); i++) {
        g_autoptr(LinkLine) line = parse(lines[i], directory);
        assert_false(line->complete);
        assert_null(line->output);
    }
}

TEST(a_compilers_call_is_read_as_a_link_line)
{
    g_autoptr(GBytes) words =
        words_of("gcc @gone -o x -Wl,-Bstatic,-la -Xlinker -Bdynamic -lb -Wl,-rpath,r -Lfirst");
    g_autoptr(LinkLine) line = link_line_parse_compilers(words, "/second::/third", "/nonexistent");
    assert_string_equal(line->output, "x");
    assert_inputs(line, "-la(static) -lb");
    assert_int_equal(line->search_path->len, 3);
    assert_string_equal(line->search_path->pdata[1], "/second");
}

TEST(scripts_are_followed_within_the_sysroot_and_loops_end)
{
    auto_scratch char *directory = scratch_new();
    g_free(scratch_write(directory, "root/lib/libs.so",
                         "/* INPUT(/lib/no.a) */ OUTPUT_FORMAT(no.a)\nSEARCH_DIR(\"=/more\")\n"
                         "GROUP ( /lib/one.a, AS_NEEDED ( \"t wo.a\" ) -lthree libs.so libs.so ) /* open",
                         -1));
    const char *const names[] = {"root/lib/one.a", "root/lib/t wo.a", "root/more/libthree.a",
                                 "root/lib/no.a"};
    for (gsize i = 0; i < G_N_ELEMENTS(names); i++)
        g_free(scratch_write(directory, names[i], "!<arch>\n", -1));
    g_autoptr(LinkLine) line = parse("ld --sysroot=root -L=/lib -ls -lmissing", directory);
    g_autoptr(GPtrArray) libraries = link_find_libraries(line, directory, 0);
    assert_int_equal(libraries->len, 3);
    for (guint i = 0; i < libraries->len; i++)
        assert_true(g_str_has_suffix(((LinkLibrary *)libraries->pdata[i])->path, names[i]));
}

static void build_in(const char *directory, const char *commands)
{
    int status = -1;
    g_spawn_sync(directory, (char *[]){"/bin/sh", "-ec", (char *)commands, NULL}, NULL, 0, NULL, NULL, NULL,
                 NULL, &status, NULL);
    assert_int_equal(status, 0);
}

/* Returns how many functions the link of `program` took, or -1 if it gave no record. Each line differs, so
 * that the libraries are read again. */
static int count_functions(const char *directory)
{
    static int lines;
    g_autofree char *line = g_strdup_printf("ld -o program m.o -L. -L/none/%d -la -ls", lines++);
    g_autoptr(GBytes) words = words_of(line);
    g_autoptr(GBytes) question = link_question(&(LinkRun){"/bin/ld", words, directory});
    g_autoptr(RecordBatch) answer = record_batch_new();
    link_inspect(question, answer);
    return answer->len ? (int)list_length(((LinkRecord *)answer->pdata[0])->functions) : -1;
}

/* Headers and tables lie near either end. */
static void damage_repeatedly(const char *directory, const char *name, GRand *random)
{
    g_autofree char *path = g_build_filename(directory, name, NULL);
    auto_descriptor file = open(path, O_RDWR);
    g_autoptr(GBytes) whole = file_read_from(file, G_MAXINT);
    gsize size;
    const char *bytes = g_bytes_get_data(whole, &size);
    for (int round = 0; round < 150; round++) {
        for (int i = 0; i < 12; i++) {
            gsize offset = g_rand_int_range(random, 0, (gint32)MIN(size, i % 3 ? 2000 : 128));
            guint8 byte = i % 2 ? 0xff : g_rand_int(random);
            assert_int_equal(pwrite(file, &byte, 1, (off_t)(i % 3 == 1 ? size - 1 - offset : offset)), 1);
        }
        if (round % 10 == 0)
            assert_int_equal(ftruncate(file, round % 20 ? (off_t)1 << 36 : (off_t)size * round / 150), 0);
        assert_true(count_functions(directory) <= 2);
        assert_int_equal(ftruncate(file, (off_t)size), 0);
        assert_int_equal(pwrite(file, bytes, size, 0), size);
    }
}

TEST(damaged_and_huge_files_are_harmless)
{
    auto_scratch char *directory = scratch_new();
    build_in(directory, "echo 'void a(void) {}' >a.c; echo 'void s(void) {}' >s.c\n"
                        "echo 'void a(void), s(void); int main(void) { a(); s(); }' >m.c\n"
                        "gcc -fPIC -c a.c s.c m.c; ar rc liba.a a.o; gcc -shared -o libs.so s.o\n"
                        "gcc -o program m.o -L. -la -ls");
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    const char *const names[] = {"program", "liba.a", "libs.so"};
    for (gsize i = 0; i < G_N_ELEMENTS(names); i++) {
        assert_int_equal(count_functions(directory), 2);
        damage_repeatedly(directory, names[i], random);
    }
    build_in(directory, "rm libs.so; mkfifo libs.so");
    assert_int_equal(count_functions(directory), 1);
    build_in(directory, "rm program; mkfifo program");
    assert_int_equal(count_functions(directory), -1);
}

TEST(links_that_share_libraries_each_get_their_own_functions)
{
    auto_scratch char *directory = scratch_new();
    build_in(directory, "echo 'void a(void) {} void b(void) {}' >s.c; gcc -fPIC -shared -o libs.so s.c\n"
                        "for f in a b; do echo \"void $f(void); int main(void) { $f(); }\" >m.c\n"
                        "gcc -o $f m.c -L. -ls; done");
    g_autoptr(LinkLine) line = parse("ld m.o -L. -ls", directory);
    g_autoptr(GPtrArray) libraries = link_find_libraries(line, directory, 0);
    for (const char *const *name = (const char *const[]){"a", "b", NULL}; *name; name++) {
        g_autofree char *path = g_build_filename(directory, *name, NULL);
        auto_descriptor file = open(path, O_RDONLY);
        g_auto(Binary) output = binary_open(file);
        g_autoptr(GBytes) functions = link_find_functions(line, directory, libraries, &output);
        assert_int_equal(list_length(functions), 1);
        assert_string_equal(list_next(functions, NULL), *name);
        build_in(directory, "rm -f libs.so");
    }
}

static void note_output(void *outputs, G_GNUC_UNUSED const Query *query, const RecordBatch *answer)
{
    const LinkRecord *link = answer && answer->len ? answer->pdata[0] : NULL;
    g_string_append(outputs, link ? strrchr(link->output, '/') : "/none");
}

/* The long ones overfill the reader's socket, first from idle and then straight after an answer. */
TEST(a_reader_answers_long_and_short_questions_in_order)
{
    auto_scratch char *directory = scratch_new();
    build_in(directory, "echo 'int main(void) {}' >m.c; gcc -o a m.c; cp a b; cp a c");
    Inspector inspector;
    assert_true(inspector_start(&inspector, NULL));
    Desk *desk = desk_new(&inspector);
    g_autoptr(GString) outputs = g_string_new(NULL);
    Inquiry *inquiry = inquiry_new(desk, note_output, outputs);
    g_autofree char *padding = g_strnfill(1 << 20, 'x');
    const char *const names[] = {"a", "b", "c", "gone", "a", "b"};
    for (gsize i = 0; i < G_N_ELEMENTS(names); i++) {
        g_autoptr(GBytes) words = list_from_strv(
            (const char *const[]){"ld", "m.o", "-z", i % 2 ? "now" : padding, "-o", names[i], NULL});
        g_autoptr(GBytes) question = link_question(&(LinkRun){"/bin/ld", words, directory});
        inquiry_ask(inquiry, &(Query){INSPECT_LINK, "/bin/ld", .details = question,
                                      .identity = &(Identity){geteuid(), getegid()}});
    }
    while (inquiry_hurry(inquiry) > 0)
        g_main_context_iteration(NULL, TRUE);
    assert_string_equal(outputs->str, "/a/b/c/none/a/b");
    inquiry_free(inquiry);
    desk_free(desk);
    inspector_stop(&inspector);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(linkers_are_known_by_name),
        cmocka_unit_test(the_compiler_is_the_one_that_the_builder_called),
        cmocka_unit_test(runs_that_make_no_program_ask_nothing),
        cmocka_unit_test(a_link_below_the_wrapper_is_left_to_the_wrapper),
        cmocka_unit_test(options_are_read_in_each_spelling),
        cmocka_unit_test(response_files_are_read_with_their_quoting),
        cmocka_unit_test(the_output_is_not_guessed_when_a_response_file_cannot_be_read),
        cmocka_unit_test(a_compilers_call_is_read_as_a_link_line),
        cmocka_unit_test(scripts_are_followed_within_the_sysroot_and_loops_end),
        cmocka_unit_test(damaged_and_huge_files_are_harmless),
        cmocka_unit_test(links_that_share_libraries_each_get_their_own_functions),
        cmocka_unit_test(a_reader_answers_long_and_short_questions_in_order),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
