#pragma once

#include <filesystem>
#include <span>
#include <string>
#include <string_view>

#include "base/files.h"
#include "base/function_ref.h"

namespace oncelook {

/// The text of one entry of a JSON array, not yet parsed.
struct JsonEntry {
  std::string_view text;
  int line = 0;
};

/// A JSON file whose bulk is in arrays: the top value itself, or members of it. Their entries are
/// handed out in batches, so that all threads can parse, and memory does not grow with the file.
class JsonFile {
 public:
  using Visitor = FunctionRef<void(std::string_view key, std::span<const JsonEntry> entries)>;

  explicit JsonFile(const std::filesystem::path& path);

  bool is_array() const { return text_.starts_with('['); }
  size_t size() const { return text_.size(); }

  /// Whether `bytes` more may be read past the end of an entry.
  bool has_room_after(const JsonEntry& entry, size_t bytes) const {
    return static_cast<size_t>(text_.data() + text_.size() - entry.text.data()) >=
           entry.text.size() + bytes;
  }

  /// `key` is empty for the top array. Each array gets at least one call. Throws Error if the
  /// brackets do not pair or nest too deeply.
  void visit_arrays(Visitor visit) const;

 private:
  std::string name_;
  MappedFile file_;
  std::string_view text_;
  int first_line_ = 1;
};

bool is_utf8(std::string_view text);

/// A JSON string, with its quotes. It is also a YAML string.
std::string json_string(std::string_view text);

}  // namespace oncelook
