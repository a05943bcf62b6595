#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "base/function_ref.h"

namespace oncelook {

/// Fetches an http, https or file address, following redirects. `receive` gets each block and the
/// whole length, or 0 if that is unknown. Throws Error with only the cause as its message.
void download(const std::string& address,
              FunctionRef<void(std::string_view block, int64_t total)> receive);

}  // namespace oncelook
