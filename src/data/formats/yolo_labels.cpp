#include <algorithm>
#include <cmath>

#include "base/error.h"
#include "base/files.h"
#include "base/text.h"
#include "data/classes.h"
#include "data/formats/label_rules.h"
#include "data/formats/readers.h"
#include "data/limits.h"
#include "oncelook/picture.h"

namespace oncelook {
namespace {

// Rounding and careless dragging give coordinates this far outside 0 to 1.
constexpr double kFractionSlack = 0.01;

/// The label file that exists, or else the one that the layout suggests.
std::string label_file_of(const std::string& picture, const YoloLayout& layout) {
  std::string beside = fs::path(picture).replace_extension(".txt").string();
  if (!layout.pictures.empty()) {
    return (layout.labels / fs::path(beside).lexically_relative(layout.pictures)).string();
  }
  for (const std::string& path :
       {"/" + beside, "/" + fs::absolute(beside).lexically_normal().string()}) {
    for (const std::string_view folder : {"/images/", "/JPEGImages/", "/Images/"}) {
      const size_t at = path.rfind(folder);
      if (at == std::string::npos) continue;
      std::string apart = std::string(path).replace(at, folder.size(), "/labels/").substr(1);
      return file_exists(apart) || !file_exists(beside) ? apart : beside;
    }
  }
  return beside;
}

class YoloRows {
 public:
  YoloRows(const YoloLayout& layout, Sample& sample, std::vector<Finding>& findings)
      : layout_(layout), sample_(sample), log_{sample.label_file, findings} {}

  void read() {
    const std::string text = read_text(sample_.label_file, kMaxLabelFileBytes);
    for (const std::string_view row : split_lines(text)) {
      ++line_;
      if (!trim(row).empty() && parse(trim(row)) && check_class() && check_fields()) add_label();
    }
  }

 private:
  template <typename... Args>
  bool reject(fmt::format_string<Args...> message, Args&&... args) const {
    log_.add(Severity::fatal, line_, message, std::forward<Args>(args)...);
    return false;
  }

  bool parse(std::string_view row) {
    if (row.find_first_of(",;") != std::string_view::npos) {
      return reject("\"{}\" has {}. Numbers need spaces between them and a point for decimals.",
                    excerpt(row),
                    row.find(',') != std::string_view::npos ? "commas" : "semicolons");
    }
    fields_.clear();
    while (!row.empty()) {
      const std::string_view field = row.substr(0, row.find_first_of(" \t"));
      const std::optional<double> number = parse_label_number(field);
      if (!number) {
        return reject("\"{}\" is not a number. A row is: class cx cy w h.", excerpt(field));
      }
      fields_.push_back(*number);
      row = trim(row.substr(field.size()));
    }
    if (layout_.has_key_points && fields_.size() > 5) fields_.resize(5);
    return true;
  }

  bool check_class() const {
    const double id = fields_[0];
    const auto count = layout_.names.empty() ? kMaxDatasetClasses : std::ssize(layout_.names);
    if (id >= 0 && id < static_cast<double>(count) && id == std::floor(id)) return true;
    return reject("class {} is not one of the {} classes, which are numbered 0 to {}.{}", id, count,
                  count - 1,
                  id == static_cast<double>(count) ? " Do the labels count from 1?" : "");
  }

  bool check_fields() const {
    const size_t count = fields_.size();
    if (count < 5 || count % 2 == 0) {
      return reject(
          "the row has {} numbers, but needs 5 (class cx cy w h) or a class and the "
          "points of a polygon.{}",
          count, count == 6 ? " Is the last a detector's score?" : "");
    }
    for (size_t i = 1; i < count; ++i) {
      const double value = fields_[i];
      if (value < (count == 5 && i >= 3 ? 0 : -kFractionSlack) || value > 1 + kFractionSlack) {
        return reject("{} is {}, but must be from 0 to 1.{}",
                      count == 5 ? std::array{"x", "y", "width", "height"}[i - 1] : "a coordinate",
                      value,
                      value > 2 ? " These look like pixels: divide by the picture's size." : "");
      }
    }
    return true;
  }

  /// In fractions of the picture.
  Region extent() const {
    if (fields_.size() == 5) {
      return {fields_[1] - fields_[3] / 2, fields_[2] - fields_[4] / 2, fields_[3], fields_[4]};
    }
    std::array low = {fields_[1], fields_[2]};
    std::array high = low;
    for (size_t i = 3; i < fields_.size(); ++i) {
      const size_t axis = (i - 1) % 2;
      low[axis] = std::min(low[axis], fields_[i]);
      high[axis] = std::max(high[axis], fields_[i]);
    }
    return {low[0], low[1], high[0] - low[0], high[1] - low[1]};
  }

  void add_label() {
    const Region part = extent();
    const Region box{part.left * sample_.width, part.top * sample_.height,
                     part.width * sample_.width, part.height * sample_.height};
    Label label{.box = clip_to_picture(box, sample_),
                .class_id = static_cast<int>(fields_[0]),
                .line = line_};
    label.area = label.box.area();
    check_extent(label, sample_, label.area > 0, "the box", log_);
    sample_.labels.push_back(label);
  }

  const YoloLayout& layout_;
  Sample& sample_;
  FindingLog log_;
  std::vector<double> fields_;
  int line_ = 0;
};

void read_yolo_sample(const YoloLayout& layout, Sample& sample, std::vector<Finding>& findings) {
  sample.label_file = label_file_of(sample.picture, layout);
  if (!measure_picture(sample, findings)) return;
  if (!file_exists(sample.label_file)) {
    FindingLog{sample.picture, findings}.add(
        Severity::warning, 0, "there is no {}, so it counts as a picture of nothing.",
        sample.label_file);
    return;
  }
  try {
    YoloRows(layout, sample, findings).read();
  } catch (const Error& error) {
    findings.push_back(finding_from(Severity::fatal, sample.label_file, error));
  }
}

void add_yolo_split(const std::string& name, const std::vector<fs::path>& pictures,
                    const YoloLayout& layout, int threads, Dataset& dataset) {
  Split split{name, std::vector<Sample>(pictures.size())};
  read_in_parallel(pictures.size(), threads, dataset.findings,
                   [&](size_t i, std::vector<Finding>& findings) {
                     split.samples[i].picture = pictures[i].string();
                     read_yolo_sample(layout, split.samples[i], findings);
                   });
  identify_by_file_name(split);
  dataset.splits.push_back(std::move(split));
}

void name_yolo_classes(const YoloLayout& layout, Dataset& dataset) {
  dataset.names = layout.names;
  dataset.class_count_known = !layout.names.empty();
  if (dataset.class_count_known) return;
  int count = 0;
  for (const Split& split : dataset.splits) {
    for (const Sample& sample : split.samples) {
      for (const Label& label : sample.labels) count = std::max(count, label.class_id + 1);
    }
  }
  dataset.names = numbered_names(count);
}

std::vector<fs::path> only_pictures(std::vector<fs::path> files) {
  std::erase_if(files, [](const fs::path& file) { return !has_picture_extension(file); });
  return files;
}

void add_listed_pictures(const fs::path& list, std::vector<fs::path> bases,
                         std::vector<fs::path>& pictures, std::vector<Finding>& findings) {
  bases.insert(bases.begin(), folder_of(list));
  const std::string text = read_text(list, kMaxListFileBytes);
  int number = 0;
  for (std::string_view line : split_lines(text)) {
    ++number;
    line = trim(line);
    if (line.empty()) continue;
    if (line.starts_with("./")) line.remove_prefix(2);
    if (const auto picture = locate(line, bases)) {
      pictures.push_back(*picture);
    } else {
      findings.push_back({Severity::fatal, list.string(), number,
                          fmt::format("the picture \"{}\" does not exist.", line.substr(0, 300))});
    }
  }
}

std::vector<fs::path> pictures_of_split(const YoloLayout& layout, const std::string& name,
                                        std::vector<Finding>& findings) {
  std::vector<fs::path> pictures;
  const std::string source = layout.source.string();
  for (const std::string& entry : layout.splits.at(name)) {
    const std::optional<fs::path> path = locate(entry, layout.bases);
    if (!path) {
      // Roboflow and CVAT name splits that they did not export.
      FindingLog{source, findings}.add(
          layout.splits.at(name).size() == 1 ? Severity::fault : Severity::fatal, 0,
          "the {} split is said to be at \"{}\", which does not exist. Correct the path; "
          "nothing is downloaded.",
          name, entry);
    } else if (folder_exists(*path)) {
      std::ranges::move(only_pictures(files_in(*path, true)), std::back_inserter(pictures));
    } else {
      add_listed_pictures(*path, layout.bases, pictures, findings);
    }
  }
  return pictures;
}

}  // namespace

Dataset read_yolo(const YoloLayout& layout, const DatasetOptions& options) {
  YoloLayout placed = layout;
  if (!options.images.empty()) placed.bases.insert(placed.bases.begin(), options.images);
  Dataset dataset{.format = LabelFormat::yolo};
  for (const std::string& name : choose_splits(layout.source, layout.splits, options)) {
    add_yolo_split(name, pictures_of_split(placed, name, dataset.findings), layout, options.threads,
                   dataset);
  }
  name_yolo_classes(layout, dataset);
  return dataset;
}

Dataset read_yolo_list(const fs::path& list, const DatasetOptions& options) {
  const fs::path folder = folder_of(list);
  const std::string name = usual_split(list.stem().string()).value_or(kUnsplit);
  return read_yolo({.source = list,
                    .names = find_names(std::array{folder}),
                    .splits = {{name, {list.filename().string()}}},
                    .bases = {folder, "", folder / ".."}},
                   options);
}

Dataset read_yolo_folder(const fs::path& root, const std::vector<fs::path>& files,
                         const DatasetOptions& options) {
  const bool apart = !options.images.empty();
  const fs::path top = apart ? options.images : first_present(root, {"images"}).value_or(root);
  const FilesBySplit splits =
      group_by_split(top, only_pictures(top == root ? files : files_in(top, true)));
  if (splits.empty()) {
    fail(ErrorCode::bad_data,
         "{}: there are no pictures, VOC XML files, COCO JSON files or data.yaml in it. If the "
         "pictures are elsewhere, give their folder with --images.",
         top.string());
  }
  std::vector<fs::path> folders = {root};
  for (const fs::path& file : files) {
    if (is_names_file(file)) folders.push_back(file.parent_path());
  }
  if (!apart) folders.push_back(folder_of(label_file_of(splits.begin()->second[0].string(), {})));
  const YoloLayout layout{.source = root,
                          .names = find_names(folders),
                          .pictures = options.images,
                          .labels = first_present(root, {"labels"}).value_or(root)};
  Dataset dataset{.format = LabelFormat::yolo};
  for (const std::string& name : choose_splits(root, splits, options)) {
    add_yolo_split(name, splits.at(name), layout, options.threads, dataset);
  }
  name_yolo_classes(layout, dataset);
  return dataset;
}

}  // namespace oncelook
