#pragma once

#include <string>
#include <vector>

#include "formats/onnx/import/import.h"

// Ultralytics writes its metadata as Python literals, and so do our exports.
namespace oncelook::onnx {

/// The value of `key`, or nothing.
std::string_view lookup(const Metadata& metadata, std::string_view key);

/// The names of "{0: 'a', 1: 'b'}" or "['a', 'b']". Empty if the text is neither.
std::vector<std::string> parse_names(std::string_view text);
std::string format_names(const std::vector<std::string>& names);

/// Every number in a text such as "[640, 384]".
std::vector<float> parse_numbers(std::string_view text);

}  // namespace oncelook::onnx
