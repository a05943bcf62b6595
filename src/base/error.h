#pragma once

#include <fmt/core.h>

#include <utility>

#include "oncelook/error.h"

namespace oncelook {

template <typename... Args>
[[noreturn]] void fail(ErrorCode code, fmt::format_string<Args...> message, Args&&... args) {
  throw Error(code, fmt::format(message, std::forward<Args>(args)...));
}

}  // namespace oncelook
