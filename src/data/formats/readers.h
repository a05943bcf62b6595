#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "data/formats/layout.h"
#include "oncelook/dataset.h"

namespace oncelook {

/// What a data.yaml, a .data file or a bare folder says about a set of YOLO text labels.
struct YoloLayout {
  /// The file or folder that says it.
  fs::path source;
  /// Empty when neither names nor their number are given.
  std::vector<std::string> names;
  /// For each split: folders, list files or pictures, as they are written.
  std::map<std::string, std::vector<std::string>> splits;
  /// Where relative paths may start, the likeliest first.
  std::vector<fs::path> bases;
  /// Set when the user says where the pictures are: `labels` then mirrors that folder.
  fs::path pictures;
  fs::path labels;
  /// Rows go on with key points after the box.
  bool has_key_points = false;
};

/// Besides train, val and test, the key `split` is read as a split.
YoloLayout read_data_yaml(const fs::path& file, const std::string& split);
YoloLayout read_darknet_data(const fs::path& file);

/// Whether a YAML file describes a data set.
bool is_data_yaml(const fs::path& file);

Dataset read_yolo(const YoloLayout& layout, const DatasetOptions& options);
Dataset read_yolo_list(const fs::path& list, const DatasetOptions& options);

/// In these, `files` are all those below `root`.
Dataset read_yolo_folder(const fs::path& root, const std::vector<fs::path>& files,
                         const DatasetOptions& options);
Dataset read_voc_folder(const fs::path& root, const std::vector<fs::path>& files,
                        const DatasetOptions& options);

/// Each file is one split.
Dataset read_coco(const fs::path& source, const std::vector<fs::path>& files,
                  const DatasetOptions& options);

}  // namespace oncelook
