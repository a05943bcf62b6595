#include <fmt/format.h>
#include <yaml-cpp/yaml.h>

#include <algorithm>

#include "base/class_names.h"
#include "base/error.h"
#include "base/files.h"
#include "base/text.h"
#include "data/classes.h"
#include "data/formats/json_file.h"
#include "data/formats/label_rules.h"
#include "data/formats/readers.h"
#include "data/limits.h"

namespace oncelook {
namespace {

/// A whole number from 0 to kMaxDatasetClasses.
std::optional<int> parse_class_number(std::string_view text) {
  const std::optional<double> number = parse_label_number(text);
  if (!number || *number < 0 || *number > kMaxDatasetClasses) return std::nullopt;
  const int whole = static_cast<int>(*number);
  return whole == *number ? std::optional(whole) : std::nullopt;
}

/// Reconciles a stated number of classes with their names. `where` is "FILE:LINE: KEY".
void apply_class_count(std::string_view where, std::string_view value,
                       std::vector<std::string>& names) {
  const std::optional<int> count = parse_class_number(value);
  if (!count || *count == 0) {
    fail(ErrorCode::bad_data, "{} needs a whole number from 1 to {}, but is \"{}\".", where,
         kMaxDatasetClasses, excerpt(value));
  }
  if (names.empty()) names = numbered_names(*count);
  if (std::ssize(names) != *count) {
    fail(ErrorCode::bad_data, "{} is {}, but there are {} names. Make them agree.", where, *count,
         names.size());
  }
}

class DataYaml {
 public:
  explicit DataYaml(const fs::path& file)
      : file_(file.string()), text_(read_text(file, kMaxLabelFileBytes)) {
    if (!is_utf8(text_)) {
      fail(ErrorCode::bad_data, "{}: UTF-8 text is needed. Save the file as UTF-8.", file_);
    }
    try {
      root_ = YAML::Load(fmt::to_string(fmt::join(split_lines(text_), "\n")));
    } catch (const YAML::Exception& error) {
      fail(ErrorCode::bad_data, "{}:{}: this is not valid YAML: {}.", file_, error.mark.line + 1,
           error.msg);
    }
    size_t expanded = 0;
    weigh(root_, 0, expanded);
    if (!root_.IsMap()) refuse(root_, "keys such as train, val and names are needed");
  }

  YoloLayout layout(const std::string& split) const {
    const fs::path folder = folder_of(file_);
    YoloLayout layout{.source = file_, .names = names(), .bases = {folder}};
    for (const auto& entry : root_) {
      const std::string key = entry.first.Scalar();
      const YAML::Node value = entry.second;
      if (value.IsNull()) continue;
      if (key == "nc") {
        apply_class_count(fmt::format("{}:{}: nc", file_, value.Mark().line + 1), value.Scalar(),
                          layout.names);
      } else if (key == "path") {
        const fs::path root =
            locate(text(value), std::array<fs::path, 2>{folder, ""}).value_or(folder);
        layout.bases.insert(layout.bases.begin(), {root, text(value)});
      } else if (key == "kpt_shape") {
        layout.has_key_points = true;
      } else if (usual_split(key) || key == split) {
        std::vector<std::string> entries =
            value.IsSequence() ? texts(value) : std::vector{text(value)};
        std::erase(entries, "");
        if (!entries.empty()) layout.splits[usual_split(key).value_or(key)] = entries;
      }
    }
    if (layout.splits.empty()) refuse(root_, "a train, val or test key is needed");
    return layout;
  }

 private:
  [[noreturn]] void refuse(const YAML::Node& node, std::string_view why) const {
    fail(ErrorCode::bad_data, "{}:{}: {}.", file_, std::max(node.Mark().line, 0) + 1, why);
  }

  /// Adds up what the file would hold with its aliases written out, and stops at the limits.
  void weigh(const YAML::Node& node, int depth, size_t& bytes) const {
    constexpr size_t kBytesPerNode = 32;
    bytes += kBytesPerNode + node.Scalar().size();
    if (depth > kMaxLabelNesting || bytes > kMaxLabelFileBytes) {
      fail(ErrorCode::too_large,
           "{}: with its aliases written out, it passes the limit of {} levels or of {} bytes. "
           "Is it the right file?",
           file_, kMaxLabelNesting, kMaxLabelFileBytes);
    }
    for (const auto& child : node) {
      if (node.IsMap()) weigh(child.first, depth + 1, bytes);
      weigh(node.IsMap() ? child.second : YAML::Node(child), depth + 1, bytes);
    }
  }

  std::string text(const YAML::Node& node) const {
    if (!node.IsScalar()) refuse(node, "a single name or path is needed here. Try it in quotes");
    return node.Scalar();
  }

  std::vector<std::string> texts(const YAML::Node& list) const {
    std::vector<std::string> all;
    for (const auto& item : list) all.push_back(text(item));
    return all;
  }

  std::vector<std::string> names() const {
    const YAML::Node node = root_["names"];
    if (!node || node.IsNull()) return {};
    if (node.IsSequence()) return texts(node);
    if (!node.IsMap()) refuse(node, "names needs a list, such as [cat, dog]");
    std::map<int, std::string> by_number;
    for (const auto& entry : node) {
      const std::optional<int> number = parse_class_number(entry.first.Scalar());
      if (!number || static_cast<size_t>(*number) >= node.size() ||
          !by_number.emplace(*number, text(entry.second)).second) {
        refuse(entry.first, fmt::format("the keys of names must be 0 to {}, each once, but one is "
                                        "\"{}\"",
                                        node.size() - 1, excerpt(entry.first.Scalar())));
      }
    }
    std::vector<std::string> all;
    all.reserve(by_number.size());
    for (const auto& entry : by_number) all.push_back(entry.second);
    return all;
  }

  std::string file_;
  std::string text_;
  YAML::Node root_;
};

}  // namespace

YoloLayout read_data_yaml(const fs::path& file, const std::string& split) {
  return DataYaml(file).layout(split);
}

bool is_data_yaml(const fs::path& file) {
  if (extension_of(file) != ".yaml" && extension_of(file) != ".yml") return false;
  const std::string text = read_text(file, kMaxLabelFileBytes);
  return std::ranges::any_of(split_lines(text), [](std::string_view line) {
    return usual_split(trim(line.substr(0, line.find(':')))).has_value();
  });
}

YoloLayout read_darknet_data(const fs::path& file) {
  // Darknet starts paths at the working directory, which is usually the folder above this file's.
  YoloLayout layout{.source = file, .bases = {folder_of(file), "", folder_of(file) / ".."}};
  const std::string text = read_text(file, kMaxLabelFileBytes);
  std::string count_place;
  std::string_view count;
  int number = 0;
  for (std::string_view line : split_lines(text)) {
    ++number;
    line = trim(line);
    if (line.empty() || line.starts_with('#') || line.starts_with(';')) continue;
    const size_t equals = line.find('=');
    if (equals == std::string_view::npos) {
      fail(ErrorCode::bad_data, "{}:{}: \"key = value\" is needed, but the line is \"{}\".",
           file.string(), number, excerpt(line));
    }
    const std::string key = to_lower(trim(line.substr(0, equals)));
    const std::string_view value = trim(line.substr(equals + 1));
    if (key == "classes") {
      count_place = fmt::format("{}:{}: classes", file.string(), number);
      count = value;
    } else if (key == "names") {
      const std::optional<fs::path> names = locate(value, layout.bases);
      if (!names) {
        fail(ErrorCode::bad_data, "{}:{}: the names file \"{}\" does not exist.", file.string(),
             number, value);
      }
      layout.names = read_names(*names);
    } else if (const auto split = usual_split(key); split && !value.empty()) {
      layout.splits[*split] = {std::string(value)};
    }
  }
  if (!count_place.empty()) apply_class_count(count_place, count, layout.names);
  if (layout.splits.empty()) {
    fail(ErrorCode::bad_data, "{}: a train or valid line is needed, with a list of pictures.",
         file.string());
  }
  return layout;
}

}  // namespace oncelook
