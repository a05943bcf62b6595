#include "formats/onnx/metadata.h"

#include <fmt/format.h>

#include <charconv>
#include <cmath>
#include <optional>

#include "base/text.h"

namespace oncelook::onnx {
namespace {

constexpr size_t kMaxNamedClasses = 1 << 20;

void append_utf8(uint32_t code, std::string& text) {
  const int more = code < 0x80 ? 0 : code < 0x800 ? 1 : code < 0x10000 ? 2 : 3;
  text += static_cast<char>(more == 0 ? code : (0xFF80U >> more) | (code >> (6 * more)));
  for (int i = more - 1; i >= 0; --i) text += static_cast<char>(0x80 | ((code >> (6 * i)) & 0x3F));
}

// Each of these takes something from the front of `rest`.
bool take(std::string_view& rest, std::string_view word) {
  rest = trim(rest);
  if (!rest.starts_with(word)) return false;
  rest.remove_prefix(word.size());
  return true;
}

uint32_t take_hex(std::string_view& rest, size_t digits) {
  const std::string_view number = rest.substr(0, digits);
  uint32_t code = 0xFFFD;
  std::from_chars(number.data(), number.data() + number.size(), code, 16);
  rest.remove_prefix(number.size());
  return code;
}

void take_escape(std::string_view& rest, std::string& text) {
  const char kind = rest[0];
  rest.remove_prefix(1);
  if (kind != 'x' && kind != 'u' && kind != 'U') {
    text += kind == 'n' ? '\n' : kind == 't' ? '\t' : kind == 'r' ? '\r' : kind;
    return;
  }
  uint32_t code = take_hex(rest, kind == 'x' ? 2 : kind == 'u' ? 4 : 8);
  // JSON writes the rarer characters as pairs.
  if (code >> 10 == 0xD800 >> 10 && take(rest, "\\u")) {
    code = 0x10000 + ((code & 0x3FF) << 10) + (take_hex(rest, 4) & 0x3FF);
  }
  append_utf8(code <= 0x10FFFF ? code : 0xFFFD, text);
}

// A quoted string, or a bare word such as a number.
std::optional<std::string> take_item(std::string_view& rest) {
  rest = trim(rest);
  if (rest.empty()) return std::nullopt;
  const char quote = rest[0];
  std::string text;
  if (quote != '\'' && quote != '"') {
    text = rest.substr(0, rest.find_first_of(",:]}"));
    rest.remove_prefix(text.size());
    return std::string(trim(text));
  }
  for (rest.remove_prefix(1); !rest.empty();) {
    const char next = rest[0];
    rest.remove_prefix(1);
    if (next == quote) return text;
    if (next == '\\' && !rest.empty()) {
      take_escape(rest, text);
    } else {
      text += next;
    }
  }
  return std::nullopt;
}

}  // namespace

std::string_view lookup(const Metadata& metadata, std::string_view key) {
  const auto found = metadata.find(key);
  return found == metadata.end() ? std::string_view() : found->second;
}

std::vector<std::string> parse_names(std::string_view text) {
  const bool numbered = take(text, "{");
  if (!numbered && !take(text, "[")) return {};
  const std::string_view closing = numbered ? "}" : "]";
  std::vector<std::string> names;
  while (!take(text, closing)) {
    size_t number = names.size();
    if (numbered) {
      const std::string key = take_item(text).value_or("");
      const auto [end, error] = std::from_chars(key.data(), key.data() + key.size(), number);
      if (error != std::errc() || !take(text, ":")) return {};
    }
    const std::optional<std::string> name = take_item(text);
    if (!name || number >= kMaxNamedClasses || (!take(text, ",") && !text.starts_with(closing)))
      return {};
    names.resize(std::max(names.size(), number + 1));
    names[number] = *name;
  }
  return names;
}

std::string format_names(const std::vector<std::string>& names) {
  std::string text = "{";
  for (size_t id = 0; id < names.size(); ++id) {
    text += fmt::format("{}{}: '", id == 0 ? "" : ", ", id);
    for (const char c : names[id]) {
      if (c == '\'' || c == '\\') text += '\\';
      text += static_cast<unsigned char>(c) < ' ' ? fmt::format("\\x{:02x}", int{c})
                                                  : std::string(1, c);
    }
    text += '\'';
  }
  return text + "}";
}

std::vector<float> parse_numbers(std::string_view text) {
  std::vector<float> numbers;
  const char* const end = text.data() + text.size();
  for (const char* next = text.data(); next != end;) {
    float number = 0;
    const auto [stop, error] = std::from_chars(next, end, number);
    if (error == std::errc() && std::isfinite(number)) numbers.push_back(number);
    next = std::max(stop, next + 1);
  }
  return numbers;
}

}  // namespace oncelook::onnx
