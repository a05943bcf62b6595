#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

namespace oncelook::darknet {

/// A published network, which the length of its weights identifies.
struct OfficialNetwork {
  std::string_view name;
  int64_t floats;
  /// Writes the network as a .cfg with the keys that detection needs.
  std::string (*cfg)();
};

std::span<const OfficialNetwork> official_networks();

}  // namespace oncelook::darknet
