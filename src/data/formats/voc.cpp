#include <pugixml.hpp>

#include <algorithm>
#include <set>

#include "base/class_names.h"
#include "base/error.h"
#include "base/files.h"
#include "base/text.h"
#include "data/classes.h"
#include "data/formats/json_file.h"
#include "data/formats/label_rules.h"
#include "data/formats/readers.h"
#include "data/limits.h"
#include "oncelook/picture.h"

namespace oncelook {
namespace {

/// Pairs label files with pictures.
class PictureFinder {
 public:
  explicit PictureFinder(const std::vector<fs::path>& files) {
    for (const fs::path& file : files) {
      if (has_picture_extension(file)) by_stem_[file.stem().string()].push_back(file.string());
    }
  }

  /// By the label file's stem, or else by the name written in it. Of several, it takes the one
  /// whose path has most folders in common with the label file's. Empty if there is none.
  std::string find(const fs::path& label_file, const fs::path& written) const {
    auto found = by_stem_.find(label_file.stem().string());
    if (found == by_stem_.end()) found = by_stem_.find(written.stem().string());
    if (found == by_stem_.end()) return {};
    const std::set<fs::path> parts(label_file.begin(), label_file.end());
    return std::ranges::max(found->second, {}, [&](const fs::path& picture) {
      // VOC's segmentation masks have the same stems as its pictures.
      return std::tuple(!picture.parent_path().filename().string().starts_with("Segmentation"),
                        std::ranges::count_if(
                            picture, [&](const fs::path& part) { return parts.contains(part); }),
                        picture.filename() == written.filename());
    });
  }

 private:
  std::map<std::string, std::vector<std::string>> by_stem_;
};

/// A sample whose labels still go by name.
struct VocSample {
  Sample sample;
  std::vector<std::string> names;
  std::vector<Finding> findings;
};

class VocFile {
 public:
  explicit VocFile(VocSample& into)
      : into_(into),
        sample_(into.sample),
        log_{sample_.label_file, into.findings},
        text_(read_text(sample_.label_file, kMaxLabelFileBytes)) {}

  void read(const PictureFinder& pictures) {
    if (const size_t at = text_.find("<!ENTITY"); at != std::string::npos) {
      return log_.add(Severity::fatal, line_at(static_cast<std::ptrdiff_t>(at)),
                      "XML entities are not expanded. Write the values out.");
    }
    pugi::xml_document document;
    const pugi::xml_parse_result parsed = document.load_buffer(text_.data(), text_.size());
    if (!parsed) {
      return log_.add(Severity::fatal, line_at(parsed.offset), "this is not valid XML: {}.",
                      parsed.description());
    }
    const pugi::xml_node root = document.child("annotation");
    if (!root) {
      return log_.add(Severity::fatal, 0, "a Pascal VOC file starts with <annotation>, not <{}>.",
                      excerpt(document.document_element().name()));
    }
    std::string written(trim(root.child_value("filename")));
    std::ranges::replace(written, '\\', '/');
    const std::string picture = pictures.find(sample_.label_file, written);
    if (!picture.empty()) sample_.picture = picture;
    sample_.width = side(root.child("size"), "width");
    sample_.height = side(root.child("size"), "height");
    if (sample_.width == 0 || sample_.height == 0) measure_picture(sample_, into_.findings);
    for (const pugi::xml_node object : root.children("object")) read_object(object);
  }

 private:
  /// Quick when the offsets rise, as they do through a file.
  int line_at(std::ptrdiff_t offset) {
    offset = std::clamp<std::ptrdiff_t>(offset, 0, std::ssize(text_));
    for (; counted_ < offset; ++counted_) line_ += text_[counted_] == '\n' ? 1 : 0;
    return line_;
  }

  static int side(pugi::xml_node size, const char* name) {
    const double pixels = parse_label_number(size.child_value(name)).value_or(0);
    return pixels >= 1 && pixels < 1e9 ? static_cast<int>(pixels) : 0;
  }

  void read_object(pugi::xml_node object) {
    const int line = line_at(object.offset_debug());
    const std::string name(trim(object.child_value("name")));
    if (name.empty() || !is_utf8(name)) {
      return log_.add(Severity::fatal, line, "the object needs a <name>, in UTF-8.");
    }
    constexpr std::array kCorners = {"xmin", "ymin", "xmax", "ymax"};
    std::array<double, 4> at{};
    for (size_t i = 0; i < at.size(); ++i) {
      const char* text = object.child("bndbox").child_value(kCorners[i]);
      const std::optional<double> number = parse_label_number(text);
      if (!number) {
        return log_.add(Severity::fatal, line, "<{}> in <bndbox> needs a number, but is \"{}\".",
                        kCorners[i], excerpt(text));
      }
      at[i] = *number;
    }
    // Pixels are numbered from 1, and both ends belong to the box.
    const Region box{at[0] - 1, at[1] - 1, snap(at[2] - at[0] + 1), snap(at[3] - at[1] + 1)};
    if (box.width < 0 || box.height < 0) {
      const size_t axis = box.width < 0 ? 0 : 1;
      return log_.add(Severity::fatal, line, "{} is {}, above {} of {}. Are they swapped?",
                      kCorners[axis], at[axis], kCorners[axis + 2], at[axis + 2]);
    }
    if (std::ranges::max(at) <= 1 && at[2] > at[0] && at[2] - at[0] < 1) {
      return log_.add(Severity::fatal, line, "the corners are fractions, but must be pixels.");
    }
    const std::string difficult = to_lower(trim(object.child_value("difficult")));
    Label label{.box = box,
                .line = line,
                .ignored = difficult == "true" || parse_label_number(difficult).value_or(0) != 0};
    check_extent(
        label, sample_, box.width > 1 && box.height > 1,
        fmt::format("the {} box from ({}, {}) to ({}, {})", name, at[0], at[1], at[2], at[3]),
        log_);
    label.box = clip_to_picture(box, sample_);
    label.area = label.box.area();
    sample_.labels.push_back(label);
    into_.names.push_back(name);
  }

  VocSample& into_;
  Sample& sample_;
  FindingLog log_;
  std::string text_;
  std::ptrdiff_t counted_ = 0;
  int line_ = 1;
};

/// The order of a names file, or else of the alphabet, which is also that of VOC's own classes.
std::vector<std::string> name_voc_classes(std::vector<std::string> names,
                                          std::vector<VocSample>& samples) {
  if (names.empty()) {
    std::set<std::string> seen;
    for (const VocSample& one : samples) seen.insert(one.names.begin(), one.names.end());
    names.assign(seen.begin(), seen.end());
  }
  std::map<std::string, int> numbers;
  for (int i = 0; i < std::ssize(names); ++i) numbers[names[i]] = i;
  for (VocSample& one : samples) {
    std::vector<Label>& labels = one.sample.labels;
    for (size_t i = 0; i < labels.size(); ++i) {
      const auto found = numbers.find(one.names[i]);
      labels[i].class_id = found == numbers.end() ? -1 : found->second;
      if (found != numbers.end()) continue;
      FindingLog{one.sample.label_file, one.findings}.add(
          Severity::fatal, labels[i].line, "\"{}\" is not in the names file, which has {}.",
          one.names[i], some_names(names));
    }
    std::erase_if(labels, [](const Label& label) { return label.class_id < 0; });
  }
  return names;
}

/// The lists in ImageSets, by split.
std::map<std::string, fs::path> find_image_sets(const fs::path& root) {
  std::map<std::string, fs::path> lists;
  const std::optional<fs::path> folder = first_present(root, {"ImageSets/Main", "ImageSets"});
  if (!folder || !folder_exists(*folder)) return lists;
  for (const fs::path& file : files_in(*folder, false)) {
    if (extension_of(file) != ".txt") continue;
    const std::string name = file.stem().string();
    const std::string text = read_text(file, kMaxListFileBytes);
    const std::string_view first = trim(trim(text).substr(0, trim(text).find('\n')));
    // CLASS_SPLIT.txt is no split: it flags each picture by whether it shows the class.
    const bool flags = name.find('_') != std::string::npos &&
                       (first.ends_with(" 1") || first.ends_with(" -1") || first.ends_with(" 0"));
    if (!first.empty() && !flags) lists[usual_split(name).value_or(name)] = file;
  }
  return lists;
}

std::vector<fs::path> read_image_set(const fs::path& list, const fs::path& annotations,
                                     std::vector<Finding>& findings) {
  std::vector<fs::path> files;
  const std::string text = read_text(list, kMaxListFileBytes);
  int number = 0;
  for (const std::string_view line : split_lines(text)) {
    ++number;
    if (trim(line).empty()) continue;
    fs::path id = trim(line);
    if (has_picture_extension(id)) id.replace_extension();
    fs::path file = annotations / id.concat(".xml");
    if (file_exists(file)) {
      files.push_back(std::move(file));
    } else {
      findings.push_back({Severity::fatal, list.string(), number,
                          fmt::format("it lists \"{}\", but there is no {}.", excerpt(trim(line)),
                                      file.string())});
    }
  }
  return files;
}

}  // namespace

Dataset read_voc_folder(const fs::path& root, const std::vector<fs::path>& files,
                        const DatasetOptions& options) {
  const fs::path annotations = first_present(root, {"Annotations", "annotations"}).value_or(root);
  std::vector<fs::path> label_files;
  std::ranges::copy_if(files, std::back_inserter(label_files),
                       [](const fs::path& file) { return extension_of(file) == ".xml"; });
  const PictureFinder pictures(options.images.empty() ? files : files_in(options.images, true));

  // Every file is read, whatever the split, so that all splits number the classes alike.
  Dataset dataset{.format = LabelFormat::voc};
  std::vector<VocSample> samples(label_files.size());
  read_in_parallel(samples.size(), options.threads, dataset.findings, [&](size_t i, auto&) {
    Sample& sample = samples[i].sample;
    sample.label_file = label_files[i].string();
    sample.picture = ((options.images.empty() ? root / "JPEGImages" : options.images) /
                      label_files[i].stem().concat(".jpg"))
                         .string();
    try {
      VocFile(samples[i]).read(pictures);
    } catch (const Error& error) {
      samples[i].findings.push_back(finding_from(Severity::fatal, sample.label_file, error));
    }
  });
  dataset.names = name_voc_classes(find_names(std::array{root, annotations}), samples);
  std::map<fs::path, VocSample*> by_file;
  for (VocSample& one : samples) by_file[fs::path(one.sample.label_file).lexically_normal()] = &one;

  std::map<std::string, fs::path> lists = find_image_sets(root);
  if (options.split.empty() && lists.contains("train") && lists.contains("val")) {
    lists.erase("trainval");
  }
  FilesBySplit splits;
  if (lists.empty()) {
    splits = group_by_split(root, label_files);
  } else if (options.split == kUnsplit && !lists.contains(kUnsplit)) {
    splits[kUnsplit] = label_files;
  } else {
    for (const std::string& name : choose_splits(root, lists, options)) {
      splits[name] = read_image_set(lists[name], annotations, dataset.findings);
    }
  }
  for (const std::string& name : choose_splits(root, splits, options)) {
    Split split{name};
    for (const fs::path& file : splits[name]) {
      const auto found = by_file.find(file.lexically_normal());
      if (found == by_file.end()) continue;
      split.samples.push_back(found->second->sample);
      std::ranges::move(std::exchange(found->second->findings, {}),
                        std::back_inserter(dataset.findings));
    }
    identify_by_file_name(split);
    dataset.splits.push_back(std::move(split));
  }
  return dataset;
}

}  // namespace oncelook
