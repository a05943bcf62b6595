#pragma once

#include <span>
#include <string>
#include <vector>

#include "data/scoring/review.h"

namespace oncelook {

/// HTML figures of the pictures with the most errors, each embedded with its boxes drawn over it.
std::string worst_pictures(const Split& split, std::span<const std::vector<Pairing>> reviews,
                           std::span<const std::string> names);

}  // namespace oncelook
