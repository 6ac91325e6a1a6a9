// Gathers into a request all the headers of the user's that its code can reach.
#pragma once

#include "runtime/user_code/user_code.hpp"

namespace primjit::detail {

inline constexpr std::size_t max_headers = 1024;
inline constexpr std::size_t max_include_dirs = 256;

/// Leaves in `headers` all that the request's text can reach and nothing else, with every directive
/// rewritten to `#include <name>`, so that a name means one header wherever it stands. Doing it
/// again changes nothing. Throws `invalid_request` past a limit.
void gather_headers(UserCode& code);

inline constexpr std::string_view header_not_found = "the header was not found";
/// "; it is not in ...", for a header that was not found.
std::string describe_search(const UserCode& code);

}  // namespace primjit::detail
