/* The function symbols and the build id of an ELF file, of either size and byte order. */
#include "base/file.h"
#include "trace/input.h"
#include "trace/perf/symbols.h"

#include <elf.h>
#include <stdlib.h>

#define MAX_SEGMENTS 256
#define MAX_NOTE_BYTES 65536
#define MAX_NAME_BYTES 4096
#define MAX_BUILD_ID_BYTES 20

typedef struct {
	struct tr_infile file;
	char *path;
	bool wide;
	uint8_t header[sizeof(Elf64_Ehdr)];
	struct tr_input segments, sections;
	char *build_id;
} elf_file;

#define SIZE(elf, type) ((elf)->wide ? sizeof(Elf64_##type) : sizeof(Elf32_##type))
#define MEMBER(at, type, member, swap) \
	tr_load_uint((at) + offsetof(type, member), sizeof(((type *)0)->member), swap)
#define GET(elf, at, type, member)                                          \
	((elf)->wide ? MEMBER(at, Elf64_##type, member, (elf)->file.swap) : \
		       MEMBER(at, Elf32_##type, member, (elf)->file.swap))

static void elf_free(elf_file *elf)
{
	if (elf->file.fd >= 0)
		close(elf->file.fd);
	tr_input_clear(&elf->segments);
	tr_input_clear(&elf->sections);
	g_free(elf->build_id);
	g_free(elf->path);
	g_free(elf);
}

G_DEFINE_AUTOPTR_CLEANUP_FUNC(elf_file, elf_free)

static bool load(const elf_file *elf, uint64_t offset, uint64_t size, struct tr_input *in,
		 GError **error)
{
	return tr_input_load(&elf->file, (struct tr_blob){ .offset = offset, .size = size },
			     "an ELF table", in, error);
}

static void find_build_id(elf_file *elf, const struct tr_input *notes)
{
	for (uint64_t at = 0; at + sizeof(Elf32_Nhdr) <= notes->size && !elf->build_id;) {
		const uint8_t *note = notes->memory + at;
		uint64_t name_size = GET(elf, note, Nhdr, n_namesz);
		uint64_t size = GET(elf, note, Nhdr, n_descsz);
		uint64_t content = at + sizeof(Elf32_Nhdr) + (name_size + 3) / 4 * 4;

		if (content + size <= notes->size && name_size == 4 &&
		    GET(elf, note, Nhdr, n_type) == NT_GNU_BUILD_ID &&
		    memcmp(note + sizeof(Elf32_Nhdr), "GNU", 4) == 0)
			elf->build_id = tr_build_id_new(notes->memory + content,
							MIN(size, MAX_BUILD_ID_BYTES));
		at = content + (size + 3) / 4 * 4;
	}
}

static bool read_tables(elf_file *elf, GError **error)
{
	uint64_t segments = GET(elf, elf->header, Ehdr, e_phnum);

	if (!load(elf, GET(elf, elf->header, Ehdr, e_phoff),
		  MIN(segments, MAX_SEGMENTS) * SIZE(elf, Phdr), &elf->segments, error) ||
	    !load(elf, GET(elf, elf->header, Ehdr, e_shoff),
		  GET(elf, elf->header, Ehdr, e_shnum) * SIZE(elf, Shdr), &elf->sections, error))
		return false;

	for (uint64_t at = 0; at < elf->segments.size; at += SIZE(elf, Phdr)) {
		const uint8_t *segment = elf->segments.memory + at;
		uint64_t size = GET(elf, segment, Phdr, p_filesz);
		g_auto(tr_input) notes = { 0 };

		if (GET(elf, segment, Phdr, p_type) == PT_NOTE && size <= MAX_NOTE_BYTES &&
		    load(elf, GET(elf, segment, Phdr, p_offset), size, &notes, NULL))
			find_build_id(elf, &notes);
	}
	return true;
}

/* Paths come from the board, and a sysroot's links are often absolute: neither may lead out. */
static char *resolve_new(const char *root, const char *path)
{
	g_autofree char *joined = g_build_filename(root, path, NULL);
	g_autofree char *real_root = realpath(root, NULL);
	g_autofree char *prefix = real_root ? g_build_filename(real_root, "/", NULL) : NULL;
	g_autofree char *real = *path == '/' && prefix ? realpath(joined, NULL) : NULL;

	return real && g_str_has_prefix(real, prefix) ? g_steal_pointer(&real) : NULL;
}

static elf_file *elf_open(const char *root, const char *path, GError **error)
{
	g_autoptr(elf_file) elf = g_new0(elf_file, 1);

	elf->file.path = elf->path = resolve_new(root, path);
	elf->file.fd = elf->path ? tr_file_open_sized(elf->path, &elf->file.size, NULL) : -1;
	if (elf->file.fd < 0) {
		tr_fail(error, TR_ERROR_NOT_FOUND, "there is no %s in %s", path, root);
		return NULL;
	}

	if (!tr_infile_read(&elf->file, 0, elf->header, sizeof(elf->header), "", NULL) ||
	    memcmp(elf->header, ELFMAG, SELFMAG) != 0) {
		tr_fail(error, TR_ERROR_UNSUPPORTED, "%s is not an ELF file", elf->path);
		return NULL;
	}
	elf->wide = elf->header[EI_CLASS] == ELFCLASS64;
	elf->file.swap = (elf->header[EI_DATA] == ELFDATA2MSB) != (G_BYTE_ORDER == G_BIG_ENDIAN);
	return read_tables(elf, error) ? g_steal_pointer(&elf) : NULL;
}

static bool offset_of(const elf_file *elf, uint64_t address, uint64_t *offset)
{
	for (uint64_t at = 0; at < elf->segments.size; at += SIZE(elf, Phdr)) {
		const uint8_t *segment = elf->segments.memory + at;
		uint64_t within = address - GET(elf, segment, Phdr, p_vaddr);

		if (GET(elf, segment, Phdr, p_type) == PT_LOAD &&
		    within < GET(elf, segment, Phdr, p_filesz)) {
			*offset = GET(elf, segment, Phdr, p_offset) + within;
			return true;
		}
	}
	return false;
}

static bool load_section(const elf_file *elf, uint64_t index, struct tr_input *in)
{
	const uint8_t *section;

	if (index >= elf->sections.size / SIZE(elf, Shdr))
		return false;
	section = elf->sections.memory + index * SIZE(elf, Shdr);
	return load(elf, GET(elf, section, Shdr, sh_offset), GET(elf, section, Shdr, sh_size), in,
		    NULL);
}

static void add_function(const elf_file *elf, const uint8_t *symbol, const struct tr_input *names,
			 const elf_file *program, tr_symbols *symbols)
{
	unsigned int type = ELF32_ST_TYPE(GET(elf, symbol, Sym, st_info));
	uint64_t address = GET(elf, symbol, Sym, st_value);
	uint64_t size = GET(elf, symbol, Sym, st_size);
	uint64_t name_at = GET(elf, symbol, Sym, st_name);
	g_autofree char *name = NULL;
	uint64_t offset;

	/* On 32-bit ARM the lowest bit says that the function is Thumb code. */
	if (GET(elf, elf->header, Ehdr, e_machine) == EM_ARM)
		address &= ~(uint64_t)1;
	if ((type != STT_FUNC && type != STT_GNU_IFUNC) || !size || name_at >= names->size ||
	    GET(elf, symbol, Sym, st_shndx) == SHN_UNDEF || !offset_of(program, address, &offset))
		return;

	name = g_strndup((const char *)names->memory + name_at,
			 strnlen((const char *)names->memory + name_at, MAX_NAME_BYTES));
	name[strcspn(name, "@")] = '\0';
	tr_symbols_add(symbols, offset, size, name);
}

/* A file of debug symbols has no code, so the offsets come from the program itself. */
static bool add_table(const elf_file *elf, uint32_t type, const elf_file *program,
		      tr_symbols *symbols)
{
	for (uint64_t i = 0; i < elf->sections.size / SIZE(elf, Shdr); i++) {
		const uint8_t *section = elf->sections.memory + i * SIZE(elf, Shdr);
		g_auto(tr_input) table = { 0 };
		g_auto(tr_input) names = { 0 };

		if (GET(elf, section, Shdr, sh_type) != type)
			continue;
		if (!load_section(elf, i, &table) ||
		    !load_section(elf, GET(elf, section, Shdr, sh_link), &names))
			return false;
		for (uint64_t at = 0; at + SIZE(elf, Sym) <= table.size; at += SIZE(elf, Sym))
			add_function(elf, table.memory + at, &names, program, symbols);
		return true;
	}
	return false;
}

/* Where Debian, Yocto and Fedora keep what they strip. */
static bool add_debug_table(const char *root, const char *path, const elf_file *program,
			    tr_symbols *symbols)
{
	const char *id = program->build_id;
	g_autofree char *dir = g_path_get_dirname(path);
	g_autofree char *name = g_path_get_basename(path);
	g_autoptr(GPtrArray) places = g_ptr_array_new_with_free_func(g_free);

	if (!id)
		return false;

	g_ptr_array_add(places,
			g_strdup_printf("/usr/lib/debug/.build-id/%.2s/%s.debug", id, id + 2));
	g_ptr_array_add(places, g_strdup_printf("%s/.debug/%s", dir, name));
	g_ptr_array_add(places, g_strdup_printf("/usr/lib/debug%s.debug", path));
	for (size_t i = 0; i < places->len; i++) {
		g_autoptr(elf_file) debug = elf_open(root, places->pdata[i], NULL);

		if (debug && g_strcmp0(debug->build_id, id) == 0 &&
		    add_table(debug, SHT_SYMTAB, program, symbols))
			return true;
	}
	return false;
}

tr_symbols *tr_symbols_read_sysroot(const char *root, const char *path, const char *build_id,
				    GError **error)
{
	g_autoptr(elf_file) elf = elf_open(root, path, error);
	g_autoptr(tr_symbols) symbols = tr_symbols_new();

	if (!elf)
		return NULL;

	tr_symbols_set_build_id(symbols, elf->build_id);
	if (!tr_symbols_fit(symbols, build_id)) {
		tr_fail(error, TR_ERROR_CHECKSUM,
			"%s is not the build that was sampled (%s), so its names are not used",
			elf->path, build_id);
		return NULL;
	}
	if (!add_table(elf, SHT_SYMTAB, elf, symbols) && !add_debug_table(root, path, elf, symbols))
		add_table(elf, SHT_DYNSYM, elf, symbols);
	tr_symbols_sort(symbols);
	return g_steal_pointer(&symbols);
}
