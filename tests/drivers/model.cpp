#include "tests/drivers/model.hpp"

#include <elf.h>

#include <algorithm>

#include "runtime/compilers/elf.hpp"
#include "support/json.hpp"

namespace primjit::doubles {
namespace {

using detail::read_at;

/// The drivers' entry points take no size either.
std::string_view elf_at(const void* image, Elf64_Half machine) {
  const std::string_view bytes(static_cast<const char*>(image), std::size_t{1} << 30);
  require(bytes.starts_with(ELFMAG) && read_at<Elf64_Ehdr>(bytes, 0).e_machine == machine,
          "the image is not a binary of this vendor");
  return bytes;
}

}  // namespace

void require(bool condition, const char* rule) {
  if (!condition) throw Violation{rule};
}

// A kernel's `.nv.info` section is a list of attributes: a format, a kind and 16 bits, which are
// the value, or in format 4 the length of the value that follows.
Module read_cubin(const void* image) {
  const std::string_view bytes = elf_at(image, EM_CUDA);
  const auto header = read_at<Elf64_Ehdr>(bytes, 0);
  const unsigned shift = header.e_ident[EI_ABIVERSION] >= 8 ? 8 : 0;
  Module module{"sm_" + std::to_string(header.e_flags >> shift & 0xffU), {}};
  constexpr std::string_view prefix = ".nv.info.";
  for (const auto& [name, info] : detail::elf_sections(bytes)) {
    if (!name.starts_with(prefix)) continue;
    Kernel& kernel = module.kernels.emplace_back(Kernel{std::string(name.substr(prefix.size()))});
    for (std::size_t at = 0; at < info.size();) {
      const auto value = read_at<std::uint16_t>(info, at + 2);
      if (info[at + 1] == 0x19) kernel.parameter_bytes = value;
      if (info[at + 1] == 0x05) kernel.max_threads = read_at<std::uint32_t>(info, at + 4);
      at += 4U + (info[at] == 4 ? value : 0U);
    }
  }
  return module;
}

Module read_code_object(const void* image) {
  const auto metadata =
      detail::Json::from_msgpack(detail::amdgpu_metadata(elf_at(image, EM_AMDGPU)));
  const std::string target = metadata.at("amdhsa.target");
  Module module{target.substr(target.find("gfx")), {}};
  for (const detail::Json& kernel : metadata.at("amdhsa.kernels")) {
    require(kernel.at(".args").size() == 1 ||
                kernel[".args"][1][".value_kind"].get<std::string>().starts_with("hidden"),
            "the kernel has more than one parameter");
    module.kernels.push_back({kernel.at(".name"), kernel[".args"][0].at(".size"),
                              kernel.at(".max_flat_workgroup_size")});
  }
  return module;
}

void Model::forbid_capture() const {
  require(std::ranges::none_of(streams, &Stream::capturing), "not permitted during a capture");
}

Stream& Model::stream(const void* handle) {
  const auto found =
      std::ranges::find(streams, handle, [](const Stream& known) -> const void* { return &known; });
  require(found != streams.end(), "no such stream");
  return *found;
}

void Model::check_stream(const void* handle, int device) {
  if (handle == nullptr) {
    forbid_capture();
  } else {
    require(stream(handle).device == device,
            "the stream is of another device than the current one");
  }
}

int& capture_mode() {
  thread_local int mode = 0;
  return mode;
}

void Model::check_pool_call(const void* handle, int device) {
  check_stream(handle, device);
  if (capture_mode() != 2 && (handle == nullptr || !stream(handle).capturing)) forbid_capture();
}

void* Model::allocate(std::size_t bytes) {
  require(bytes != 0, "an allocation of no bytes");
  std::vector<char> memory(bytes, '\x5a');
  char* const start = memory.data();
  allocations.emplace(start, std::move(memory));
  return start;
}

void Model::release(const void* memory) {
  require(allocations.erase(static_cast<const char*>(memory)) == 1, "not an allocation");
}

void* Model::range(const void* memory, std::size_t bytes) {
  const auto* const start = static_cast<const char*>(memory);
  auto found = allocations.upper_bound(start);
  require(found != allocations.begin(), "not device memory");
  --found;
  require(start + bytes <= found->first + found->second.size(), "not within one allocation");
  return found->second.data() + (start - found->first);
}

const Kernel& Model::find_kernel(const Module& module, const char* name) {
  const auto found = std::ranges::find(module.kernels, name, &Kernel::name);
  require(found != module.kernels.end(), "the binary has no such kernel");
  return *found;
}

void Model::launch(const Kernel& kernel, int device, unsigned blocks, unsigned threads,
                   const void* on, void** parameters) {
  check_stream(on, device);
  require(blocks >= 1 && blocks <= 0x7fffffff, "the grid is out of range");
  require(threads >= 1 && threads <= kernel.max_threads, "the block exceeds the kernel's bound");
  require(parameters != nullptr, "no parameters");
  launches.push_back({kernel.name,
                      device,
                      blocks,
                      threads,
                      on,
                      {static_cast<const char*>(parameters[0]), kernel.parameter_bytes}});
}

}  // namespace primjit::doubles

primjit::doubles::Model* primjit_double_model() {
  static auto* const model = new primjit::doubles::Model;
  return model;
}
