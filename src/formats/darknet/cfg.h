#pragma once

#include <initializer_list>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"

namespace oncelook::darknet {

/// One [section] of a .cfg. Its accessors throw Error with the file and the line, and remember
/// which keys were asked for.
class Section {
 public:
  struct Entry {
    std::string key;
    std::string value;
    int line = 0;
    mutable bool read = false;
  };

  /// Far above any real count or size, and low enough that products of three fit in 64 bits.
  static constexpr int kMaxInteger = 1 << 20;

  Section(std::string file, int line, std::string kind)
      : file_(std::move(file)), line_(line), kind_(std::move(kind)) {}

  /// The name in the brackets, with Darknet's short forms spelled out.
  const std::string& kind() const { return kind_; }
  const std::vector<Entry>& entries() const { return entries_; }
  void add(Entry entry) { entries_.push_back(std::move(entry)); }

  bool has(std::string_view key) const { return find(key) != nullptr; }
  std::string text(std::string_view key, std::string_view fallback) const;
  float number(std::string_view key, float fallback) const;
  int integer(std::string_view key, int fallback, int least, int most = kMaxInteger) const;
  bool flag(std::string_view key) const { return integer(key, 0, -kMaxInteger) != 0; }
  /// Comma-separated lists. The key must be there.
  std::vector<float> numbers(std::string_view key) const;
  std::vector<int> integers(std::string_view key) const;

  /// Throws Error if one of these keys, which would change the result, is switched on.
  void refuse(std::initializer_list<std::string_view> keys) const;

  /// For example "net.cfg:12": the line of the key, or of the section if it has no such key.
  std::string where(std::string_view key = {}) const;

  template <typename... Args>
  [[noreturn]] void reject(std::string_view key, fmt::format_string<Args...> message,
                           Args&&... args) const {
    fail(ErrorCode::bad_model, "{}: {}", where(key),
         fmt::format(message, std::forward<Args>(args)...));
  }

  /// Says that a value is valid for Darknet and not implemented here.
  [[noreturn]] void reject_unimplemented(std::string_view key, std::string_view remedy = {}) const;

 private:
  const Entry* find(std::string_view key) const;
  double parse_number(std::string_view key, std::string_view text) const;
  int truncate(std::string_view key, double value, int least, int most) const;

  std::string file_;
  int line_;
  std::string kind_;
  std::vector<Entry> entries_;
};

struct Cfg {
  /// The name that messages use.
  std::string file;
  Section net;
  std::vector<Section> layers;
  /// The lines that are neither a section, a key nor a comment. Darknet skips them too.
  std::vector<int> stray_lines;
};

inline constexpr size_t kMaxCfgBytes = 4 << 20;
inline constexpr size_t kMaxLayers = 10'000;

Cfg parse_cfg(std::string_view text, const std::string& file);

/// Sentences on what the file holds that was not asked for and is no training key: likely typos.
std::vector<std::string> describe_ignored(const Cfg& cfg);

}  // namespace oncelook::darknet
