#pragma once

#include <fmt/core.h>

#include <algorithm>
#include <string>
#include <vector>

#include "formats/read_model.h"
#include "support/support.h"

namespace oncelook::darknet {

/// A .cfg from one line of text, in which a space stands for a line end.
inline std::string cfg_lines(std::string text) {
  std::ranges::replace(text, ' ', '\n');
  return text + '\n';
}

/// A .weights file. The count of pictures seen has `seen_bytes`.
inline std::string weights_bytes(const std::vector<float>& floats,
                                 const std::vector<int32_t>& version = {0, 2, 5},
                                 size_t seen_bytes = 8) {
  std::string bytes(reinterpret_cast<const char*>(version.data()), 12);
  bytes.append(seen_bytes, '\0');
  for (const float& value : floats) bytes.append(reinterpret_cast<const char*>(&value), 4);
  return bytes;
}

/// Two classes, and 2 * 4 + 2 * 3 + 7 + 7 * 2 floats.
inline const std::string kSmallCfg = cfg_lines(
    "[net] width=8 height=4 channels=3 "
    "[convolutional] batch_normalize=1 filters=2 activation=leaky "
    "[convolutional] filters=7 activation=linear "
    "[yolo] classes=2 num=1 anchors=3,4");
inline const std::vector<float> kSmallFloats(35, 0.5F);

inline std::string replaced(std::string text, std::string_view old_part, std::string_view with) {
  return text.replace(text.find(old_part), old_part.size(), with);
}

class DarknetFiles : public ::testing::Test {
 protected:
  Model read(const std::string& name, const ModelOptions& options = {},
             WeightsNeed need = WeightsNeed::required) const {
    return read_model(dir / name, options, need);
  }
  Model summary(const std::string& cfg, const ModelOptions& options = {}) const {
    dir.write("net.cfg", cfg);
    return read("net.cfg", options, WeightsNeed::optional);
  }
  std::string refusal(const std::string& cfg, const ModelOptions& options = {}) const {
    return testing::error_of([&] { summary(cfg, options); });
  }
  std::string read_error(const std::string& name, const ModelOptions& options = {}) const {
    return testing::error_of([&] { read(name, options); });
  }

  testing::TempDir dir;
};

}  // namespace oncelook::darknet
