/* SPDX-License-Identifier: MIT */
#include "trace/elf.h"

#include "base/file.h"

#include <elfutils/libdwelf.h>
#include <fcntl.h>
#include <gelf.h>
#include <pthread.h>
#include <stdlib.h>

#define MAX_SEGMENTS 256
#define MAX_NAME_BYTES 4096
#define MAX_BUILD_ID_BYTES 20

struct tr_elf {
	char *path;
	int fd;
	Elf *elf;
	GElf_Ehdr header;
	GArray *segments; /* GElf_Phdr, of those that are loaded */
	char *build_id;
	tr_elf_fill_fn fill; /* NULL for a whole file */
	void *fill_data;
};

void tr_elf_free(tr_elf *file)
{
	if (!file)
		return;

	elf_end(file->elf);
	if (file->fd >= 0)
		close(file->fd);
	g_array_unref(file->segments);
	g_free(file->build_id);
	g_free(file->path);
	g_free(file);
}

char *tr_build_id_new(const uint8_t *bytes, size_t size)
{
	GString *hex = size ? g_string_new(NULL) : NULL;

	for (size_t i = 0; i < size; i++)
		g_string_append_printf(hex, "%02x", bytes[i]);
	return hex ? g_string_free(hex, FALSE) : NULL;
}

/* Paths come from the board, and a sysroot's links are often absolute: neither may lead out. */
static char *resolve_new(const char *root, const char *path)
{
	g_autofree char *joined = g_build_filename(root, path, NULL);
	g_autofree char *real_root = realpath(root, NULL);
	g_autofree char *prefix =
		real_root ? g_strconcat(real_root, real_root[1] ? "/" : "", NULL) : NULL;
	g_autofree char *real = *path == '/' && prefix ? realpath(joined, NULL) : NULL;

	return real && g_str_has_prefix(real, prefix) ? g_steal_pointer(&real) : NULL;
}

static bool have(const tr_elf *file, uint64_t offset, uint64_t size)
{
	return !file->fill || file->fill(file->fill_data, offset, size);
}

static bool have_section(const tr_elf *file, Elf_Scn *section)
{
	GElf_Shdr header;

	return gelf_getshdr(section, &header) && have(file, header.sh_offset, header.sh_size);
}

/* The next section of a type, or NULL. */
static Elf_Scn *find_section(const tr_elf *file, Elf_Scn *after, uint32_t type, GElf_Shdr *header)
{
	while ((after = elf_nextscn(file->elf, after))) {
		if (gelf_getshdr(after, header) && header->sh_type == type)
			break;
	}
	return after;
}

/* libelf takes a table that lies beyond the end of the file for an empty one. */
static bool read_tables(tr_elf *file)
{
	const GElf_Ehdr *header = &file->header;
	GElf_Shdr notes;
	size_t sections;

	if (!have(file, header->e_phoff, (uint64_t)header->e_phnum * header->e_phentsize) ||
	    !have(file, header->e_shoff, (uint64_t)header->e_shnum * header->e_shentsize))
		return false;

	for (int i = 0; i < MIN(header->e_phnum, MAX_SEGMENTS); i++) {
		GElf_Phdr segment;

		if (!gelf_getphdr(file->elf, i, &segment))
			return false;
		if (segment.p_type == PT_LOAD)
			g_array_append_val(file->segments, segment);
	}
	for (Elf_Scn *at = NULL; file->fill && (at = find_section(file, at, SHT_NOTE, &notes));) {
		if (!have_section(file, at))
			return false;
	}
	return elf_getshdrnum(file->elf, &sections) == 0 && sections >= header->e_shnum;
}

static void initialise_libelf(void)
{
	elf_version(EV_CURRENT);
}

static bool read_headers(tr_elf *file, GError **error)
{
	static pthread_once_t initialised = PTHREAD_ONCE_INIT;
	const void *id;
	ssize_t id_size;

	pthread_once(&initialised, initialise_libelf);
	/* Not mapped, since a build that rewrites the sysroot would then cause SIGBUS. */
	if (have(file, 0, sizeof(Elf64_Ehdr)))
		file->elf = elf_begin(file->fd, ELF_C_READ, NULL);
	if (!gelf_getehdr(file->elf, &file->header))
		return tr_fail(error, TR_ERROR_UNSUPPORTED, "%s is not an ELF file", file->path);
	if (!read_tables(file))
		return tr_fail(error, TR_ERROR_TRUNCATED,
			       "%s ends inside an ELF table, so its names are not used",
			       file->path);

	id_size = dwelf_elf_gnu_build_id(file->elf, &id);
	if (id_size > 0)
		file->build_id = tr_build_id_new(id, MIN(id_size, MAX_BUILD_ID_BYTES));
	return true;
}

tr_elf *tr_elf_open(const char *root, const char *path, GError **error)
{
	g_autoptr(tr_elf) file = g_new0(tr_elf, 1);
	uint64_t size;

	file->segments = g_array_new(false, false, sizeof(GElf_Phdr));
	file->path = resolve_new(root, path);
	file->fd = file->path ? tr_file_open_sized(file->path, &size, NULL) : -1;
	if (file->fd < 0) {
		tr_fail(error, TR_ERROR_NOT_FOUND, "there is no %s in %s", path, root);
		return NULL;
	}
	return read_headers(file, error) ? g_steal_pointer(&file) : NULL;
}

tr_elf *tr_elf_open_sparse(int fd, const char *name, tr_elf_fill_fn fill, void *data,
			   GError **error)
{
	g_autoptr(tr_elf) file = g_new0(tr_elf, 1);

	file->segments = g_array_new(false, false, sizeof(GElf_Phdr));
	file->path = g_strdup(name);
	file->fill = fill;
	file->fill_data = data;
	file->fd = fcntl(fd, F_DUPFD_CLOEXEC, 0);
	if (file->fd < 0) {
		tr_fail_errno(error, TR_ERROR_IO, "cannot read %s", name);
		return NULL;
	}
	return read_headers(file, error) ? g_steal_pointer(&file) : NULL;
}

/* Where Debian, Yocto and Fedora keep what they strip. */
tr_elf *tr_elf_open_debug(const char *root, const char *path, const tr_elf *program)
{
	const char *id = program->build_id;
	g_autofree char *dir = g_path_get_dirname(path);
	g_autofree char *name = g_path_get_basename(path);
	g_autoptr(GPtrArray) places = g_ptr_array_new_with_free_func(g_free);
	GElf_Shdr header;

	if (!id)
		return NULL;

	g_ptr_array_add(places,
			g_strdup_printf("/usr/lib/debug/.build-id/%.2s/%s.debug", id, id + 2));
	g_ptr_array_add(places, g_strdup_printf("%s/.debug/%s", dir, name));
	g_ptr_array_add(places, g_strdup_printf("/usr/lib/debug%s.debug", path));
	for (size_t i = 0; i < places->len; i++) {
		g_autoptr(tr_elf) debug = tr_elf_open(root, places->pdata[i], NULL);

		if (debug && g_strcmp0(debug->build_id, id) == 0 &&
		    find_section(debug, NULL, SHT_SYMTAB, &header))
			return g_steal_pointer(&debug);
	}
	return NULL;
}

const char *tr_elf_get_path(const tr_elf *file)
{
	return file->path;
}

const char *tr_elf_get_build_id(const tr_elf *file)
{
	return file->build_id;
}

unsigned int tr_elf_get_word_bytes(const tr_elf *file)
{
	return file->header.e_ident[EI_CLASS] == ELFCLASS32 ? 4 : 8;
}

static bool offset_of(const tr_elf *file, uint64_t address, uint64_t *offset)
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

/* Fills in all but the name; false if the symbol is no function of the program. */
static bool describe(const GElf_Sym *symbol, const tr_elf *program,
		     struct tr_elf_function *function)
{
	unsigned int type = GELF_ST_TYPE(symbol->st_info);
	unsigned int machine = program->header.e_machine;

	*function = (struct tr_elf_function){
		.size = symbol->st_size,
		.local_entry = machine == EM_PPC64 ? PPC64_LOCAL_ENTRY_OFFSET(symbol->st_other) : 0,
		.thumb = machine == EM_ARM && symbol->st_value & 1,
		.indirect = type == STT_GNU_IFUNC,
	};
	return (type == STT_FUNC || function->indirect) && symbol->st_size &&
	       symbol->st_shndx != SHN_UNDEF &&
	       offset_of(program, symbol->st_value - function->thumb, &function->offset);
}

bool tr_elf_each_function(const tr_elf *file, enum tr_elf_table table, const tr_elf *program,
			  void (*visit)(void *data, const struct tr_elf_function *function),
			  void *data)
{
	GElf_Shdr header;
	Elf_Scn *section = find_section(
		file, NULL, table == TR_ELF_ALL_SYMBOLS ? SHT_SYMTAB : SHT_DYNSYM, &header);
	Elf_Data *symbols;
	GElf_Sym symbol;

	if (!section || !have_section(file, section) ||
	    !have_section(file, elf_getscn(file->elf, header.sh_link)))
		return false;

	symbols = elf_getdata(section, NULL);
	if (!symbols || !elf_strptr(file->elf, header.sh_link, 0))
		return false;

	for (int i = 0; i < INT_MAX && gelf_getsym(symbols, i, &symbol); i++) {
		struct tr_elf_function function;
		const char *text = describe(&symbol, program, &function) ?
					   elf_strptr(file->elf, header.sh_link, symbol.st_name) :
					   NULL;
		g_autofree char *name =
			text ? g_strndup(text, strnlen(text, MAX_NAME_BYTES)) : NULL;

		if (!name)
			continue;
		name[strcspn(name, "@")] = '\0';
		function.name = name;
		visit(data, &function);
	}
	return true;
}
