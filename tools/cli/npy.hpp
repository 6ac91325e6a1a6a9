// NumPy's `.npy` files.
#pragma once

#include "tools/cli/host_array.hpp"

namespace primjit::cli {

/// Takes either byte order and either axis order, and gives the items in C order. Records are
/// matched to a struct by their fields' names, however they are padded; a last axis of the right
/// length makes a vector. With `Type{}` the file decides, and records become a struct `Item`.
HostArray decode_npy(std::string_view file, Type type);
/// The same from a path, which its messages name.
HostArray read_npy(const std::string& path, Type type);

std::string encode_npy(const HostArray& array);

}  // namespace primjit::cli
