/* The function symbols and the build id of an ELF file, read with libelf. */
#include "base/file.h"
#include "trace/perf/symbols.h"

#include <elfutils/libdwelf.h>
#include <gelf.h>
#include <pthread.h>
#include <stdlib.h>

#define MAX_SEGMENTS 256
#define MAX_NAME_BYTES 4096
#define MAX_BUILD_ID_BYTES 20

typedef struct {
	char *path;
	int fd;
	Elf *elf;
	GElf_Ehdr header;
	GArray *segments; /* GElf_Phdr, of those that are loaded */
	char *build_id;
} elf_file;

static void elf_file_free(elf_file *file)
{
	elf_end(file->elf);
	if (file->fd >= 0)
		close(file->fd);
	g_array_unref(file->segments);
	g_free(file->build_id);
	g_free(file->path);
	g_free(file);
}

G_DEFINE_AUTOPTR_CLEANUP_FUNC(elf_file, elf_file_free)

/* Paths come from the board, and a sysroot's links are often absolute: neither may lead out. */
static char *resolve_new(const char *root, const char *path)
{
	g_autofree char *joined = g_build_filename(root, path, NULL);
	g_autofree char *real_root = realpath(root, NULL);
	g_autofree char *prefix = real_root ? g_build_filename(real_root, "/", NULL) : NULL;
	g_autofree char *real = *path == '/' && prefix ? realpath(joined, NULL) : NULL;

	return real && g_str_has_prefix(real, prefix) ? g_steal_pointer(&real) : NULL;
}

/* libelf takes a table that lies beyond the end of the file for an empty one. */
static bool read_tables(elf_file *file)
{
	size_t sections;

	for (int i = 0; i < MIN(file->header.e_phnum, MAX_SEGMENTS); i++) {
		GElf_Phdr segment;

		if (!gelf_getphdr(file->elf, i, &segment))
			return false;
		if (segment.p_type == PT_LOAD)
			g_array_append_val(file->segments, segment);
	}
	return elf_getshdrnum(file->elf, &sections) == 0 && sections >= file->header.e_shnum;
}

static void initialise_libelf(void)
{
	elf_version(EV_CURRENT);
}

static elf_file *elf_file_open(const char *root, const char *path, GError **error)
{
	static pthread_once_t initialised = PTHREAD_ONCE_INIT;
	g_autoptr(elf_file) file = g_new0(elf_file, 1);
	const void *id;
	ssize_t id_size;
	uint64_t size;

	pthread_once(&initialised, initialise_libelf);
	file->segments = g_array_new(false, false, sizeof(GElf_Phdr));
	file->path = resolve_new(root, path);
	file->fd = file->path ? tr_file_open_sized(file->path, &size, NULL) : -1;
	if (file->fd < 0) {
		tr_fail(error, TR_ERROR_NOT_FOUND, "there is no %s in %s", path, root);
		return NULL;
	}

	/* Not mapped, since a build that rewrites the sysroot would then cause SIGBUS. */
	file->elf = elf_begin(file->fd, ELF_C_READ, NULL);
	if (!gelf_getehdr(file->elf, &file->header)) {
		tr_fail(error, TR_ERROR_UNSUPPORTED, "%s is not an ELF file", file->path);
		return NULL;
	}
	if (!read_tables(file)) {
		tr_fail(error, TR_ERROR_TRUNCATED,
			"%s ends inside an ELF table, so its names are not used", file->path);
		return NULL;
	}

	id_size = dwelf_elf_gnu_build_id(file->elf, &id);
	if (id_size > 0)
		file->build_id = tr_build_id_new(id, MIN(id_size, MAX_BUILD_ID_BYTES));
	return g_steal_pointer(&file);
}

static bool offset_of(const elf_file *file, uint64_t address, uint64_t *offset)
{
	for (size_t i = 0; i < file->segments->len; i++) {
		const GElf_Phdr *segment = &g_array_index(file->segments, GElf_Phdr, i);
		uint64_t within = address - segment->p_vaddr;

		if (within < segment->p_filesz) {
			*offset = segment->p_offset + within;
			return true;
		}
	}
	return false;
}

static void add_function(const elf_file *file, const GElf_Sym *symbol, size_t names_section,
			 const elf_file *program, tr_symbols *symbols)
{
	unsigned int type = GELF_ST_TYPE(symbol->st_info);
	uint64_t address = symbol->st_value;
	g_autofree char *name = NULL;
	uint64_t offset;

	/* On 32-bit ARM the lowest bit says that the function is Thumb code. */
	if (file->header.e_machine == EM_ARM)
		address &= ~(uint64_t)1;
	if ((type != STT_FUNC && type != STT_GNU_IFUNC) || !symbol->st_size ||
	    symbol->st_shndx == SHN_UNDEF || !offset_of(program, address, &offset))
		return;

	const char *text = elf_strptr(file->elf, names_section, symbol->st_name);

	if (!text)
		return;
	name = g_strndup(text, strnlen(text, MAX_NAME_BYTES));
	name[strcspn(name, "@")] = '\0';
	tr_symbols_add(symbols, offset, symbol->st_size, name);
}

/* A file of debug symbols has no code, so the offsets come from the program itself. */
static bool add_table(const elf_file *file, uint32_t type, const elf_file *program,
		      tr_symbols *symbols)
{
	for (Elf_Scn *section = NULL; (section = elf_nextscn(file->elf, section));) {
		GElf_Shdr header;
		GElf_Sym symbol;
		Elf_Data *table;

		if (!gelf_getshdr(section, &header) || header.sh_type != type)
			continue;
		table = elf_getdata(section, NULL);
		if (!table || !elf_strptr(file->elf, header.sh_link, 0))
			return false;
		for (int i = 0; i < INT_MAX && gelf_getsym(table, i, &symbol); i++)
			add_function(file, &symbol, header.sh_link, program, symbols);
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
		g_autoptr(elf_file) debug = elf_file_open(root, places->pdata[i], NULL);

		if (debug && g_strcmp0(debug->build_id, id) == 0 &&
		    add_table(debug, SHT_SYMTAB, program, symbols))
			return true;
	}
	return false;
}

tr_symbols *tr_symbols_read_sysroot(const char *root, const char *path, const char *build_id,
				    GError **error)
{
	g_autoptr(elf_file) file = elf_file_open(root, path, error);
	g_autoptr(tr_symbols) symbols = tr_symbols_new();

	if (!file)
		return NULL;

	tr_symbols_set_build_id(symbols, file->build_id);
	if (!tr_symbols_fit(symbols, build_id)) {
		tr_fail(error, TR_ERROR_CHECKSUM,
			"%s is not the build that was sampled (%s), so its names are not used",
			file->path, build_id);
		return NULL;
	}
	if (!add_table(file, SHT_SYMTAB, file, symbols) &&
	    !add_debug_table(root, path, file, symbols))
		add_table(file, SHT_DYNSYM, file, symbols);
	tr_symbols_sort(symbols);
	return g_steal_pointer(&symbols);
}
