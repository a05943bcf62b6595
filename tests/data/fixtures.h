#pragma once

#include <fmt/core.h>
#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include <cstring>
#include <string>
#include <vector>

#include "oncelook/dataset.h"
#include "oncelook/picture.h"
#include "support/support.h"

namespace oncelook::testing {

/// A PNG file of one grey level.
inline std::string plain_picture(int width = 100, int height = 50, int level = 0) {
  Image image(width, height);
  std::memset(image.row(0), level, image.stride() * height);
  return encode_picture(image, PictureFormat::png);
}

inline Label label_at(const Region& box, int class_id = 0, bool ignored = false) {
  return {.box = box, .area = box.area(), .class_id = class_id, .ignored = ignored};
}

inline std::string voc_object(std::string_view name, std::string_view xmin, int ymin, int xmax,
                              int ymax) {
  return fmt::format(
      "<object><name>{}</name><bndbox><xmin>{}</xmin><ymin>{}</ymin><xmax>{}</xmax>"
      "<ymax>{}</ymax></bndbox></object>\n",
      name, xmin, ymin, xmax, ymax);
}

/// The objects start on line 2.
inline std::string voc_file(const std::string& objects) {
  return "<annotation><size><width>100</width><height>50</height></size>\n" + objects +
         "</annotation>\n";
}

/// "FILE NAME:LINE: MESSAGE" for each finding of a severity.
inline std::vector<std::string> texts_of(const std::vector<Finding>& findings, Severity severity) {
  std::vector<std::string> texts;
  for (Finding finding : findings) {
    finding.file = std::filesystem::path(finding.file).filename().string();
    if (finding.severity == severity) texts.push_back(finding.text());
  }
  return texts;
}

}  // namespace oncelook::testing
