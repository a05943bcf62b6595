#include "data/formats/json_file.h"

#include <simdjson.h>

#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>
#include <vector>

#include "base/error.h"
#include "base/text.h"
#include "data/limits.h"

namespace oncelook {
namespace {

constexpr std::ptrdiff_t kJsonBatchBytes = 2 << 20;

constexpr std::array<bool, 256> kJsonMarks = [] {
  std::array<bool, 256> marks{};
  for (const char c : std::string_view("\"{}[],\n")) marks[static_cast<unsigned char>(c)] = true;
  return marks;
}();

/// Follows only strings, brackets and commas. The entries' own parser checks the rest.
class JsonSplitter {
 public:
  JsonSplitter(const std::string& name, const MappedFile& file, std::string_view text, int line,
               JsonFile::Visitor visit)
      : name_(name),
        file_(file),
        end_(text.data() + text.size()),
        released_(text.data()),
        array_depth_(text.starts_with('[') ? 1 : 2),
        line_(line),
        visit_(visit) {}

  void run() {
    const char* at = released_;
    do {
      while (at != end_ && !kJsonMarks[static_cast<unsigned char>(*at)]) ++at;
      if (at == end_) refuse("the file ends before its brackets close. Is it complete?");
      at = step(at) + 1;
    } while (depth_ > 0);
    if (!trim({at, end_}).empty()) refuse("more follows the end of the JSON value.");
  }

 private:
  [[noreturn]] void refuse(std::string_view why) const {
    fail(ErrorCode::bad_data, "{}:{}: this is not valid JSON: {}", name_, line_, why);
  }

  bool between_entries() const { return depth_ == array_depth_ && closers_[depth_ - 1] == ']'; }

  /// Returns the last character that it used.
  const char* step(const char* at) {
    switch (*at) {
      case '"':
        return skip_string(at);
      case '\n':
        ++line_;
        break;
      case ',':
        if (between_entries()) end_entry(at, false);
        break;
      case '{':
      case '[':
        open(at);
        break;
      default:
        if (*at != closers_[depth_ - 1]) refuse("a bracket closes that was not opened.");
        if (between_entries()) end_entry(at, true);
        --depth_;
    }
    return at;
  }

  const char* skip_string(const char* quote) {
    const char* at = quote + 1;
    while (at < end_ && *at != '"') at += *at == '\\' && at + 1 < end_ ? 2 : 1;
    if (at == end_) refuse("the file ends inside a string. Is it complete?");
    if (depth_ < array_depth_) key_ = {quote + 1, at};
    return at;
  }

  void open(const char* at) {
    if (depth_ == kMaxLabelNesting) {
      fail(ErrorCode::too_large, "{}:{}: brackets nest deeper than the limit of {} levels.", name_,
           line_, kMaxLabelNesting);
    }
    if (depth_ == array_depth_) entry_line_ = line_;
    closers_[depth_++] = *at == '[' ? ']' : '}';
    if (depth_ == array_depth_) {
      entry_ = at + 1;
      entry_line_ = line_;
      first_entry_ = true;
    }
  }

  void end_entry(const char* at, bool last) {
    const std::string_view text(entry_, at);
    if (text.size() > kMaxLabelFileBytes) {
      fail(ErrorCode::too_large, "{}:{}: one entry is longer than the limit of {} bytes.", name_,
           entry_line_, kMaxLabelFileBytes);
    }
    if (!(last && first_entry_ && trim(text).empty())) batch_.push_back({text, entry_line_});
    entry_ = at + 1;
    entry_line_ = line_;
    first_entry_ = false;
    if (last || at - released_ >= kJsonBatchBytes) {
      visit_(key_, batch_);
      batch_.clear();
      file_.release(std::as_bytes(std::span(released_, at)));
      released_ = at;
    }
  }

  const std::string& name_;
  const MappedFile& file_;
  const char* end_;
  const char* released_;
  int array_depth_;
  int line_;
  JsonFile::Visitor visit_;
  std::array<char, kMaxLabelNesting> closers_{};
  int depth_ = 0;
  std::string_view key_;
  const char* entry_ = nullptr;
  int entry_line_ = 0;
  bool first_entry_ = true;
  std::vector<JsonEntry> batch_;
};

}  // namespace

JsonFile::JsonFile(const std::filesystem::path& path)
    : name_(path.string()), file_(path), text_(file_.text()) {
  if (text_.substr(0, 4).find('\0') != std::string_view::npos) {
    fail(ErrorCode::bad_data, "{}: UTF-8 text is needed, but this is UTF-16. Save it as UTF-8.",
         name_);
  }
  if (text_.starts_with("\xEF\xBB\xBF")) text_.remove_prefix(3);
  const std::string_view blanks = text_.substr(0, text_.find_first_not_of(" \t\r\n"));
  first_line_ += static_cast<int>(std::ranges::count(blanks, '\n'));
  text_.remove_prefix(blanks.size());
  if (!text_.starts_with('[') && !text_.starts_with('{')) {
    fail(ErrorCode::bad_data, "{}: JSON is needed, which starts with {{ or [, but this {}.", name_,
         text_.empty() ? "file is empty" : "does not");
  }
}

void JsonFile::visit_arrays(Visitor visit) const {
  JsonSplitter(name_, file_, text_, first_line_, visit).run();
}

bool is_utf8(std::string_view text) {
  return simdjson::validate_utf8(text);
}

std::string json_string(std::string_view text) {
  return nlohmann::json(text).dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

}  // namespace oncelook
