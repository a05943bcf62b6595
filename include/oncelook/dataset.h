#pragma once

#include <array>
#include <cstdint>
#include <filesystem>
#include <span>
#include <string>
#include <variant>
#include <vector>

#include "oncelook/detection.h"
#include "oncelook/error.h"
#include "oncelook/model.h"

namespace oncelook {

/// A box in continuous pixels of the upright picture. It is held as COCO files hold it, so that
/// an overlap that falls exactly on a threshold is judged as the reference program judges it.
struct Region {
  double left = 0;
  double top = 0;
  double width = 0;
  double height = 0;

  [[nodiscard]] double right() const { return left + width; }
  [[nodiscard]] double bottom() const { return top + height; }
  [[nodiscard]] double area() const { return width * height; }
  [[nodiscard]] Box corners() const {
    return {static_cast<float>(left), static_cast<float>(top), static_cast<float>(right()),
            static_cast<float>(bottom())};
  }
  bool operator==(const Region&) const = default;
};

struct Label {
  Region box;
  /// Decides whether it is small, medium or large: the mask's area where the file gives one.
  double area = 0;
  int class_id = 0;
  /// Where it stands in its sample's label file, from 1.
  int line = 0;
  /// A COCO crowd or a difficult VOC object: finding it is neither required nor penalised.
  bool ignored = false;
  /// It has no size or lies outside its picture. The scoring protocols count it as a miss.
  bool degenerate = false;

  /// Whether a model can learn from it.
  [[nodiscard]] bool trainable() const { return !ignored && !degenerate; }
};

/// What a results file calls a picture: its COCO id, or else the stem of its file name.
using PictureId = std::variant<int64_t, std::string>;

/// One picture with its labels. Paths are strings, which take far less memory in a large set.
struct Sample {
  PictureId id;
  std::string picture;
  std::string label_file;
  /// The size that the labels refer to. 0 if neither the labels nor the picture gave it.
  int width = 0;
  int height = 0;
  std::vector<Label> labels;
};

struct Split {
  /// "train", "val", "test", a name of the data set's own, or "all" when it is not split.
  std::string name;
  /// In the order of their ids.
  std::vector<Sample> samples;
};

enum class Severity {
  /// Worth a look, but possibly meant.
  warning,
  /// Wrong, though the meaning of the other labels is not in doubt.
  fault,
  /// Going on would score or teach something other than what was meant.
  fatal,
};

struct Finding {
  Severity severity = Severity::warning;
  std::string file;
  /// From 1; 0 stands for the whole file.
  int line = 0;
  std::string message;

  /// "FILE:LINE: MESSAGE".
  [[nodiscard]] std::string text() const;
};

enum class LabelFormat { voc, coco, yolo };

struct Dataset {
  LabelFormat format = LabelFormat::yolo;
  /// One for each class. Where the files name none, they are "class_0", "class_1" and so on.
  std::vector<std::string> names;
  /// False when not even the number of classes is given, and `names` covers those that occur.
  bool class_count_known = true;
  /// What a results file calls each class.
  std::vector<int64_t> category_ids;
  /// At least one.
  std::vector<Split> splits;
  /// What was wrong with the labels. Those with a fatal fault are left out of `splits`.
  std::vector<Finding> findings;
};

/// Which splits to read when none is named.
enum class SplitChoice {
  every,
  /// "train", or else the only one.
  training,
  /// "val", or else "test", or else the only one.
  scoring,
};

struct DatasetOptions {
  std::string split;
  SplitChoice otherwise = SplitChoice::every;
  /// The pictures' folder, when it is not in a usual place.
  std::filesystem::path images;
  /// 0 takes the CPUs that the process may use.
  int threads = 0;
};

/// Reads a data.yaml, a Darknet .data, a COCO JSON file, a list of pictures, or a folder of VOC,
/// COCO or YOLO labels. Bad labels become findings; Error is thrown when there is no set to read.
Dataset read_dataset(const std::filesystem::path& path, const DatasetOptions& options = {});

/// Throws Error with the first fatal findings, if there are any.
void require_sound_labels(const Dataset& dataset);

/// For each of a model's classes, the data set's class of that name, or -1. Where either side has
/// no names, classes pair by number. Throws Error if a labelled class is left without a partner.
std::vector<int> match_classes(std::span<const std::string> model_names, const Dataset& dataset);

/// Drops the labels of every class but these, which are names or numbers. Throws Error.
void keep_classes(Dataset& dataset, std::span<const std::string> classes);

struct ClassCounts {
  /// One for each split.
  std::vector<int64_t> by_split;
  /// Small, medium and large: areas up to 32 x 32, up to 96 x 96, and above.
  std::array<int64_t, 3> by_size{};
  int64_t ignored = 0;
};

struct DatasetCheck {
  /// The data set's own and those of its pictures, by file and line.
  std::vector<Finding> findings;
  std::vector<ClassCounts> classes;
};

/// Decodes every picture, looks for pictures in two splits, and counts the labels.
DatasetCheck check_dataset(const Dataset& dataset, int threads = 0);

struct ConvertOptions {
  LabelFormat format = LabelFormat::yolo;
  /// Makes symbolic links to the pictures instead of copies.
  bool link_pictures = false;
};

/// Writes a whole data set into a new or empty folder. Returns sentences on what the format could
/// not hold. Throws Error, and then leaves nothing behind.
std::vector<std::string> write_dataset(const Dataset& dataset, const std::filesystem::path& folder,
                                       const ConvertOptions& options);

/// A width and a height in pixels of the network's input.
struct BoxShape {
  double width = 0;
  double height = 0;

  bool operator==(const BoxShape&) const = default;
};

/// The sizes of the trainable boxes, once their pictures are fitted to a network's input.
std::vector<BoxShape> box_shapes(const Split& split, int width, int height, ResizeMode resize);

/// k-means with 1 - IoU as the distance; smallest anchor first. The same seed gives the same
/// anchors. Throws Error if there are fewer different shapes than anchors.
std::vector<BoxShape> cluster_anchors(std::span<const BoxShape> shapes, int count,
                                      uint64_t seed = 0);

struct AnchorFit {
  /// Of each box with its best anchor.
  double mean_iou = 0;
  /// The share of boxes whose best anchor has an IoU of 0.5 or more.
  double covered = 0;
};

AnchorFit measure_anchors(std::span<const BoxShape> shapes, std::span<const BoxShape> anchors);

}  // namespace oncelook
