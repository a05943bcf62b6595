#include "data/formats/coco_fields.h"

#include <array>
#include <cmath>

#include "base/error.h"
#include "base/text.h"
#include "data/formats/label_rules.h"

namespace oncelook {
namespace {

[[noreturn]] void refuse_field(std::string_view key, std::string_view needed,
                               simdjson::dom::element found) {
  fail(ErrorCode::bad_data, "\"{}\" needs {}, but is {}.", key, needed,
       excerpt(simdjson::minify(found)));
}

/// Some tools put their numbers in quotes.
std::optional<double> number_in(simdjson::dom::element value) {
  double number = 0;
  if (value.get(number) == simdjson::SUCCESS) return number;
  std::string_view text;
  return value.get(text) == simdjson::SUCCESS ? parse_label_number(text) : std::nullopt;
}

}  // namespace

CocoFields::CocoFields(simdjson::dom::parser& parser, const JsonFile& file,
                       const JsonEntry& entry) {
  const bool copy = !file.has_room_after(entry, simdjson::SIMDJSON_PADDING);
  const simdjson::error_code error =
      parser.parse(entry.text.data(), entry.text.size(), copy).get(object_);
  if (error == simdjson::SUCCESS) return;
  const std::string shown = excerpt(trim(entry.text));
  if (error == simdjson::INCORRECT_TYPE) {
    fail(ErrorCode::bad_data, "an object in braces is needed, but the entry is {}", shown);
  }
  if (error == simdjson::UTF8_ERROR) {
    fail(ErrorCode::bad_data, "UTF-8 text is needed. Save the file as UTF-8.");
  }
  fail(ErrorCode::bad_data, "this entry is not valid JSON; look for NaN or a stray comma: {}",
       shown);
}

bool CocoFields::has(std::string_view key) const {
  simdjson::dom::element value;
  return object_[key].get(value) == simdjson::SUCCESS && !value.is_null();
}

simdjson::dom::element CocoFields::field(std::string_view key) const {
  simdjson::dom::element value;
  if (object_[key].get(value) != simdjson::SUCCESS) {
    fail(ErrorCode::bad_data, "the entry has no \"{}\".", key);
  }
  return value;
}

double CocoFields::number(std::string_view key) const {
  const std::optional<double> number = number_in(field(key));
  if (!number) refuse_field(key, "a number", field(key));
  return *number;
}

int64_t CocoFields::whole_number(std::string_view key) const {
  int64_t whole = 0;
  if (field(key).get(whole) == simdjson::SUCCESS) return whole;
  const std::optional<double> number = number_in(field(key));
  if (!number || *number != std::floor(*number) || std::abs(*number) > 0x1p53) {
    refuse_field(key, "a whole number", field(key));
  }
  return static_cast<int64_t>(*number);
}

bool CocoFields::flag(std::string_view key) const {
  if (!has(key)) return false;
  bool set = false;
  return field(key).get(set) == simdjson::SUCCESS ? set : number(key) != 0;
}

std::string CocoFields::text(std::string_view key) const {
  const simdjson::dom::element value = field(key);
  if (value.is_number()) return simdjson::minify(value);
  std::string_view text;
  if (value.get(text) != simdjson::SUCCESS) refuse_field(key, "text", value);
  return std::string(text);
}

PictureId CocoFields::id(std::string_view key) const {
  const simdjson::dom::element value = field(key);
  // A hash that serves as an id can be too large for a signed number.
  if (value.is_string() || value.type() == simdjson::dom::element_type::UINT64) return text(key);
  return whole_number(key);
}

Region CocoFields::box() const {
  const simdjson::dom::element value = field("bbox");
  constexpr std::string_view kNeeded = "four numbers (left, top, width, height)";
  simdjson::dom::array list;
  if (value.get(list) != simdjson::SUCCESS || list.size() != 4)
    refuse_field("bbox", kNeeded, value);
  std::array<double, 4> numbers{};
  size_t next = 0;
  for (const simdjson::dom::element item : list) {
    const std::optional<double> number = number_in(item);
    if (!number || std::abs(*number) > 1e100) refuse_field("bbox", kNeeded, value);
    numbers[next++] = *number;
  }
  return {numbers[0], numbers[1], numbers[2], numbers[3]};
}

std::string id_text(const PictureId& id) {
  const auto* number = std::get_if<int64_t>(&id);
  return number != nullptr ? std::to_string(*number) : json_string(std::get<std::string>(id));
}

}  // namespace oncelook
