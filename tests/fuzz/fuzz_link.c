/* ELF files, archives and link lines, as a reader is asked about them. */
#include <elf.h>

#include "base/files.h"
#include "fuzz.h"
#include "software/failed_exec.h"
#include "software/link.h"
#include "software/link_elf.h"
#include "software/link_line.h"
#include "software/watermark.h"

static void touch_symbol(const char *name, G_GNUC_UNUSED void *unused)
{
    touch_text(name);
}

static gboolean elf(Input input)
{
    auto_descriptor file = open(input_save(input, "/program"), O_RDONLY | O_CLOEXEC);
    g_auto(Binary) binary = binary_open(file);
    g_autofree char *build_id = binary_build_id(&binary), *loader = binary_loader(&binary);
    g_autoptr(Watermark) mark = watermark_of(&binary);
    link_binary_type(&binary);
    link_file_type(file);
    gboolean has_symbols = FALSE;
    for (SymbolSet set = 0; set <= SYMBOLS_INDEXED; set++)
        has_symbols |= link_file_symbols(&binary, set, touch_symbol, NULL);
    g_autoptr(RecordBatch) answer = record_batch_new();
    failed_exec_inspect("/program", answer);
    check_records(answer);
    return build_id && loader && mark && has_symbols;
}

static void append_note(GString *notes, const char *owner, guint32 type, const char *content, gsize size)
{
    Elf64_Nhdr head = {strlen(owner) + 1, size, type};
    g_string_append_len(notes, (const char *)&head, sizeof head);
    g_string_append_len(g_string_append_len(notes, owner, head.n_namesz), "\0\0\0", -head.n_namesz % 4);
    g_string_append_len(g_string_append_len(notes, content, (gssize)size), "\0\0\0", (gssize)(-size % 4));
}

/* A shared library that takes one function and offers another. */
static void append_elf(GString *seed, const char *owner, guint32 type, const char *mark, gsize mark_size)
{
    struct {
        Elf64_Ehdr head;
        Elf64_Phdr segments[2];
        Elf64_Shdr sections[5];
        Elf64_Sym symbols[3];
        char names[32];
    } file = {.names = "\0taken\0offered\0/lib/ld.so\0.xalt"};
    g_autoptr(GString) notes = g_string_new(NULL);
    append_note(notes, "GNU", NT_GNU_BUILD_ID, "01234567", 8);
    append_note(notes, owner, type, mark, mark_size);
    const gsize names = offsetof(__typeof__(file), names), symbols = offsetof(__typeof__(file), symbols);
    file.head = (Elf64_Ehdr){ELFMAG "\2\1\1",
                             ET_DYN,
                             EM_X86_64,
                             EV_CURRENT,
                             .e_phoff = sizeof file.head,
                             sizeof file.head + sizeof file.segments,
                             .e_ehsize = sizeof file.head,
                             sizeof(Elf64_Phdr),
                             2,
                             sizeof(Elf64_Shdr),
                             5,
                             1};
    file.segments[0] = (Elf64_Phdr){PT_INTERP, .p_offset = names + 15, .p_filesz = sizeof "/lib/ld.so"};
    file.segments[1] = (Elf64_Phdr){PT_NOTE, .p_offset = sizeof file, .p_filesz = notes->len, .p_align = 4};
    file.sections[1] = (Elf64_Shdr){0, SHT_STRTAB, .sh_offset = names, sizeof file.names};
    file.sections[2] =
        (Elf64_Shdr){0, SHT_DYNSYM, .sh_offset = symbols, sizeof file.symbols, 1, 1, 8, sizeof(Elf64_Sym)};
    file.sections[3] = file.sections[2];
    file.sections[3].sh_type = SHT_SYMTAB;
    file.sections[4] = (Elf64_Shdr){26, SHT_NOTE, .sh_offset = sizeof file, notes->len, .sh_addralign = 4};
    file.symbols[1] = (Elf64_Sym){1, ELF64_ST_INFO(STB_GLOBAL, STT_FUNC)};
    file.symbols[2] = (Elf64_Sym){7, ELF64_ST_INFO(STB_GLOBAL, STT_FUNC), .st_shndx = 1};
    g_string_append_len(g_string_append_len(seed, (char *)&file, sizeof file), notes->str,
                        (gssize)notes->len);
}

static void sow_elf(GString *seed)
{
    static const char mark[] = "id=1\0builder=al\0host=n1\0compiler=/bin/cc\0time_us=5\0module=gcc/12";
    append_elf(seed, WATERMARK_OWNER, WATERMARK_TYPE, mark, sizeof mark);
}

static void sow_xalt(GString *seed)
{
    static const char mark[] = "XALT_Link_Info\0<Build.UUID>%%1%%\0<Build_User>%%a_%_%_l%%\0"
                               "<Build.Epoch>%%1767607200.5%%\0<Build.LOADEDMODULES>%%a/1:b%%";
    append_elf(seed, "XALT", 0x746c6178, mark, sizeof mark);
}

/* The linker's arguments, which are also taken for its compiler's, and the files. */
static gboolean link_line(Input input)
{
    g_autoptr(GBytes) arguments = input_list(input_make_files(input));
    g_autoptr(LinkLine) compilers = link_line_parse_compilers(arguments, "/a:lib", "/");
    g_autoptr(GBytes) question =
        link_question(&(LinkRun){"/bin/ld", arguments, "/", arguments, arguments, arguments});
    g_autoptr(RecordBatch) answer = record_batch_new();
    if (question)
        link_inspect(question, answer);
    return check_records(answer) && ((LinkRecord *)answer->pdata[0])->shared_libraries;
}

static void sow_link_line(GString *seed)
{
    g_string_append(seed, "ld\n-o\nout\n-L/apps\n-lm\n-Bstatic\n-l\nz\n-Bdynamic\n@more\n"
                          "--- more\n--push-state -l:libs.so \"a b.o\" --pop-state\n"
                          "--- apps/libs.so\n/* a script */ GROUP ( /apps/libm.so AS_NEEDED ( -lz ) )\n"
                          "--- apps/libz.a\n!<arch>\n--- apps/libm.so\n");
    sow_elf(seed);
    sow_elf(g_string_append(seed, "\n--- out\n"));
}

FUZZ_TARGET("link", {"elf", elf, sow_elf}, {"xalt-elf", elf, sow_xalt},
            {"link-line", link_line, sow_link_line})
