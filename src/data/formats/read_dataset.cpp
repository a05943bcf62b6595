#include <algorithm>
#include <set>

#include "base/error.h"
#include "base/files.h"
#include "data/classes.h"
#include "data/formats/readers.h"
#include "data/limits.h"

namespace oncelook {
namespace {

template <typename Test>
std::vector<fs::path> files_where(const std::vector<fs::path>& files, const Test& test) {
  std::vector<fs::path> chosen;
  std::ranges::copy_if(files, std::back_inserter(chosen), test);
  return chosen;
}

/// Whether a JSON file has COCO's arrays, unlike results, captions and the notes of tools.
bool holds_coco_labels(const fs::path& file) {
  if (extension_of(file) != ".json" || file.filename().string().starts_with("person_keypoints_")) {
    return false;
  }
  const MappedFile mapped(file);
  return mapped.text().find("\"images\"") != std::string_view::npos &&
         mapped.text().find("\"categories\"") != std::string_view::npos;
}

/// The folder itself, or the one VOC year inside it.
fs::path enter_voc_kit(const fs::path& folder, const std::vector<fs::path>& files) {
  std::set<fs::path> roots;
  for (const fs::path& file : files) {
    const fs::path parent = file.parent_path();
    if (parent.filename() == "Annotations" && folder_exists(parent / ".." / "ImageSets")) {
      roots.insert(parent.parent_path());
    }
  }
  if (roots.size() > 1) {
    fail(ErrorCode::bad_data, "{} holds several VOC sets, such as {} and {}. Give one as --data.",
         folder.string(), roots.begin()->string(), roots.rbegin()->string());
  }
  return roots.empty() ? folder : *roots.begin();
}

Dataset read_dataset_file(const fs::path& file, const DatasetOptions& options) {
  const std::string extension = extension_of(file);
  if (extension == ".yaml" || extension == ".yml") {
    return read_yolo(read_data_yaml(file, options.split), options);
  }
  if (extension == ".data") return read_yolo(read_darknet_data(file), options);
  if (extension == ".json") return read_coco(file, {file}, options);
  if (extension == ".txt") return read_yolo_list(file, options);
  fail(ErrorCode::bad_data, "{}: a data set is a folder, or a .yaml, .data, .json or .txt file.{}",
       file.string(), extension == ".zip" ? " Unpack it first." : "");
}

Dataset read_dataset_folder(const fs::path& folder, const DatasetOptions& options) {
  if (const auto file = first_present(folder, {"data.yaml"}))
    return read_dataset_file(*file, options);
  const std::vector<fs::path> settings = files_where(
      files_in(folder, false),
      [](const fs::path& file) { return is_data_yaml(file) || extension_of(file) == ".data"; });
  if (settings.size() > 1) {
    fail(ErrorCode::bad_data, "{} and {} both describe a data set. Give one of them as --data.",
         settings[0].string(), settings[1].string());
  }
  if (!settings.empty()) return read_dataset_file(settings[0], options);

  const std::vector<fs::path> files = files_in(folder, true);
  const std::vector<fs::path> xml =
      files_where(files, [](const fs::path& file) { return extension_of(file) == ".xml"; });
  const std::vector<fs::path> text = files_where(files, [](const fs::path& file) {
    return extension_of(file) == ".txt" && file.string().find("ImageSets") == std::string::npos &&
           !is_names_file(file) && !file.filename().string().starts_with("README");
  });
  // A stray file of another kind must not decide the format.
  if (!xml.empty() && 2 * xml.size() >= text.size()) {
    const fs::path root = enter_voc_kit(folder, xml);
    return read_voc_folder(root, root == folder ? files : files_in(root, true), options);
  }
  const std::vector<fs::path> json = files_where(files, holds_coco_labels);
  if (!json.empty()) return read_coco(folder, json, options);
  return read_yolo_folder(folder, files, options);
}

/// Drops the splits without pictures, unless they are all there is.
void require_pictures(const fs::path& path, Dataset& dataset) {
  const std::string first = dataset.splits.front().name;
  std::erase_if(dataset.splits, [](const Split& split) { return split.samples.empty(); });
  if (!dataset.splits.empty()) return;
  require_sound_labels(dataset);
  if (!dataset.findings.empty()) throw Error(ErrorCode::bad_data, dataset.findings[0].text());
  fail(ErrorCode::bad_data, "{}: the {} split has no pictures.", path.string(), first);
}

}  // namespace

std::string Finding::text() const {
  return line == 0 ? fmt::format("{}: {}", file, message)
                   : fmt::format("{}:{}: {}", file, line, message);
}

Dataset read_dataset(const fs::path& path, const DatasetOptions& options) {
  if (!options.images.empty() && !folder_exists(options.images)) {
    fail(ErrorCode::io, "{}: there is no such folder of pictures.", options.images.string());
  }
  if (!folder_exists(path) && !file_exists(path)) {
    fail(ErrorCode::io, "{}: there is no such data set: no file or folder has that name.",
         path.string());
  }
  Dataset dataset =
      folder_exists(path)
          ? read_dataset_folder(path.has_filename() ? path : path.parent_path(), options)
          : read_dataset_file(path, options);
  if (dataset.names.size() > kMaxDatasetClasses) {
    fail(ErrorCode::too_large, "{}: it has {} classes, and the limit is {}.", path.string(),
         dataset.names.size(), kMaxDatasetClasses);
  }
  require_pictures(path, dataset);
  if (dataset.category_ids.empty()) dataset.category_ids = default_category_ids(dataset.names);
  return dataset;
}

void require_sound_labels(const Dataset& dataset) {
  constexpr int kShown = 10;
  std::string text;
  int count = 0;
  for (const Finding& finding : dataset.findings) {
    if (finding.severity == Severity::fatal && ++count <= kShown) text += finding.text() + "\n";
  }
  if (count == 0) return;
  fail(ErrorCode::bad_data, "{}{} would change the labels' meaning. `oncelook check` lists all.",
       text, count == 1 ? "This fault" : fmt::format("{} faults", count));
}

}  // namespace oncelook
