#pragma once

#include <simdjson.h>

#include <optional>
#include <string>
#include <string_view>

#include "data/formats/json_file.h"
#include "oncelook/dataset.h"

namespace oncelook {

/// The fields of one entry of a COCO file. Each getter throws Error, without the place.
class CocoFields {
 public:
  /// The fields last until `parser` is used again.
  CocoFields(simdjson::dom::parser& parser, const JsonFile& file, const JsonEntry& entry);

  /// Null counts as absent.
  bool has(std::string_view key) const;
  double number(std::string_view key) const;
  int64_t whole_number(std::string_view key) const;
  bool flag(std::string_view key) const;
  std::string text(std::string_view key) const;
  PictureId id(std::string_view key) const;
  /// "bbox", which may have a negative width or height.
  Region box() const;

 private:
  simdjson::dom::element field(std::string_view key) const;

  simdjson::dom::object object_;
};

/// As JSON.
std::string id_text(const PictureId& id);

}  // namespace oncelook
