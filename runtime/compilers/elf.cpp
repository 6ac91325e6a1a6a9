#include "runtime/compilers/elf.hpp"

#include <elf.h>

namespace primjit::detail {

std::vector<ElfSection> elf_sections(std::string_view image) {
  const auto file = read_at<Elf64_Ehdr>(image, 0);
  const auto header = [&](std::size_t index) {
    return read_at<Elf64_Shdr>(image, file.e_shoff + index * file.e_shentsize);
  };
  const auto bytes = [&](const Elf64_Shdr& section) {
    return section.sh_type == SHT_NOBITS ? "" : image.substr(section.sh_offset, section.sh_size);
  };
  const std::string_view names = bytes(header(file.e_shstrndx));
  std::vector<ElfSection> sections;
  for (std::size_t index = 0; index < file.e_shnum; ++index) {
    const std::string_view name = names.substr(header(index).sh_name);
    sections.push_back({name.substr(0, name.find('\0')), bytes(header(index))});
  }
  return sections;
}

std::vector<std::uint32_t> elf_words(std::string_view image, std::string_view name) {
  const auto file = read_at<Elf64_Ehdr>(image, 0);
  const auto header = [&](std::size_t index) {
    return read_at<Elf64_Shdr>(image, file.e_shoff + index * file.e_shentsize);
  };
  const std::vector<ElfSection> sections = elf_sections(image);
  for (std::size_t index = 0; index < sections.size(); ++index) {
    if (header(index).sh_type != SHT_SYMTAB) continue;
    const std::string_view names = sections.at(header(index).sh_link).bytes;
    for (std::size_t at = 0; at < sections[index].bytes.size(); at += sizeof(Elf64_Sym)) {
      const auto symbol = read_at<Elf64_Sym>(sections[index].bytes, at);
      const std::string_view rest = names.substr(symbol.st_name);
      if (rest.substr(0, rest.find('\0')) != name) continue;
      std::vector<std::uint32_t> words(symbol.st_size / 4);
      const Elf64_Shdr home = header(symbol.st_shndx);
      // A variable that is all zeros has no bytes in the file.
      for (std::size_t k = 0; k < words.size() && home.sh_type != SHT_NOBITS; ++k) {
        words[k] =
            read_at<std::uint32_t>(image, home.sh_offset + symbol.st_value - home.sh_addr + 4 * k);
      }
      return words;
    }
  }
  return {};
}

std::string_view amdgpu_metadata(std::string_view image) {
  constexpr Elf64_Word metadata_note = 32;
  const auto padded = [](std::size_t size) { return (size + 3) / 4 * 4; };
  for (const auto& [name, notes] : elf_sections(image)) {
    for (std::size_t at = 0; name == ".note" && at < notes.size();) {
      const auto note = read_at<Elf64_Nhdr>(notes, at);
      at += sizeof note + padded(note.n_namesz);
      if (note.n_type == metadata_note) return notes.substr(at, note.n_descsz);
      at += padded(note.n_descsz);
    }
  }
  fail(ErrorCode::compiler_crashed, "the code object has no metadata");
}

}  // namespace primjit::detail
