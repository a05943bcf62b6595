#include "data/classes.h"

#include <algorithm>
#include <array>
#include <map>
#include <numeric>

#include "base/class_names.h"
#include "base/error.h"
#include "base/text.h"
#include "oncelook/dataset.h"

namespace oncelook {
namespace {

/// The same for all the spellings of one name.
std::string plain_spelling(std::string_view name) {
  std::string plain = to_lower(name);
  std::erase_if(plain, [](char c) { return c == ' ' || c == '_' || c == '-'; });
  if (plain == "motorbike") return "motorcycle";
  if (plain == "aeroplane") return "airplane";
  if (plain == "sofa") return "couch";
  if (plain == "tvmonitor") return "tv";
  if (plain == "hairdryer") return "hairdrier";
  return plain;
}

bool are_numbered(std::span<const std::string> names) {
  for (size_t i = 0; i < names.size(); ++i) {
    const std::string plain = plain_spelling(names[i]);
    if (plain != std::to_string(i) && plain != fmt::format("class{}", i)) return false;
  }
  return true;
}

/// Finds a class by its exact name, or else by another spelling of it.
class NameIndex {
 public:
  explicit NameIndex(std::span<const std::string> names) {
    for (int i = 0; i < std::ssize(names); ++i) {
      exact_.emplace(names[i], i);
      plain_.emplace(plain_spelling(names[i]), i);
    }
  }

  /// -1 if there is none.
  int find(const std::string& name) const {
    const bool exact = exact_.contains(name);
    const auto [first, end] =
        exact ? exact_.equal_range(name) : plain_.equal_range(plain_spelling(name));
    if (first == end) return -1;
    if (std::next(first) != end) {
      fail(ErrorCode::bad_data,
           "Classes {} and {} are both called \"{}\", so they cannot be told apart by name. "
           "Rename one.",
           first->second, std::next(first)->second, name);
    }
    return first->second;
  }

 private:
  std::multimap<std::string, int> exact_;
  std::multimap<std::string, int> plain_;
};

std::vector<bool> labelled_classes(const Dataset& dataset) {
  std::vector<bool> labelled(dataset.names.size());
  for (const Split& split : dataset.splits) {
    for (const Sample& sample : split.samples) {
      for (const Label& label : sample.labels) labelled[label.class_id] = true;
    }
  }
  return labelled;
}

std::vector<int> match_by_number(size_t model_count, const Dataset& dataset) {
  const size_t count = dataset.names.size();
  if (dataset.class_count_known ? count != model_count : count > model_count) {
    fail(ErrorCode::bad_data,
         "The model has {} classes and the data set has {}{}, and one of them has no names to "
         "match by. Give the model's with --names, or the data set's in its data.yaml or "
         "classes.txt.",
         model_count, dataset.class_count_known ? "" : "at least ", count);
  }
  std::vector<int> partners(model_count, -1);
  std::iota(partners.begin(), partners.begin() + static_cast<std::ptrdiff_t>(count), 0);
  return partners;
}

}  // namespace

std::vector<std::string> numbered_names(int count) {
  std::vector<std::string> names(count);
  for (int i = 0; i < count; ++i) names[i] = fmt::format("class_{}", i);
  return names;
}

std::vector<int64_t> default_category_ids(std::span<const std::string> names) {
  const bool coco = std::ranges::equal(names, coco_names(), {}, plain_spelling, plain_spelling);
  constexpr std::array kUnusedByCoco = {12, 26, 29, 30, 45, 66, 68, 69, 71, 83};
  std::vector<int64_t> ids;
  for (int id = 1; ids.size() < names.size(); ++id) {
    if (!coco || !std::ranges::binary_search(kUnusedByCoco, id)) ids.push_back(id);
  }
  return ids;
}

std::string some_names(std::span<const std::string> names) {
  constexpr size_t kShown = 6;
  std::string text;
  for (const std::string& name : names.first(std::min(names.size(), kShown))) {
    text += fmt::format("{}\"{}\"", text.empty() ? "" : ", ", name);
  }
  if (names.size() > kShown) text += fmt::format(" and {} more", names.size() - kShown);
  return text;
}

std::vector<int> match_classes(std::span<const std::string> model_names, const Dataset& dataset) {
  if (std::ranges::equal(model_names, dataset.names)) {
    return match_by_number(model_names.size(), dataset);
  }
  const NameIndex model(model_names);
  const std::vector<bool> labelled = labelled_classes(dataset);
  std::vector<int> partners(model_names.size(), -1);
  std::vector<std::string> unmatched;
  // Labelled classes choose first: Roboflow adds an empty parent class, often of the same name.
  for (const bool with_labels : {true, false}) {
    for (int i = 0; i < std::ssize(dataset.names); ++i) {
      if (labelled[i] != with_labels) continue;
      const int partner = model.find(dataset.names[i]);
      if (partner >= 0 && partners[partner] < 0) {
        partners[partner] = i;
      } else if (with_labels) {
        unmatched.push_back(dataset.names[i]);
      }
    }
  }
  if (unmatched.empty()) return partners;
  if (are_numbered(model_names) || are_numbered(dataset.names)) {
    return match_by_number(model_names.size(), dataset);
  }
  fail(ErrorCode::bad_data,
       "The data set has labels of {}, for which the model has no class; it has {}. Give the "
       "model the data set's spellings with --names, or score the shared classes with --classes.",
       some_names(unmatched), some_names(model_names));
}

void keep_classes(Dataset& dataset, std::span<const std::string> classes) {
  const NameIndex index(dataset.names);
  const std::vector<std::string> numbers = numbered_names(static_cast<int>(dataset.names.size()));
  const NameIndex by_number(numbers);
  std::vector<bool> kept(dataset.names.size());
  for (const std::string& name : classes) {
    int class_id = index.find(name);
    if (class_id < 0) class_id = by_number.find(name.starts_with("class") ? name : "class_" + name);
    if (class_id < 0) {
      fail(ErrorCode::bad_argument, "The data set has no class \"{}\"; it has {}.", name,
           some_names(dataset.names));
    }
    kept[class_id] = true;
  }
  for (Split& split : dataset.splits) {
    for (Sample& sample : split.samples) {
      std::erase_if(sample.labels, [&](const Label& label) { return !kept[label.class_id]; });
    }
  }
}

}  // namespace oncelook
