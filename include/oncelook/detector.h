#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "oncelook/detection.h"
#include "oncelook/error.h"
#include "oncelook/image.h"
#include "oncelook/model.h"

namespace oncelook {

enum class Precision {
  /// 16-bit integer products in the layers where they are faster on this CPU.
  automatic,
  fp32,
};

struct LoadOptions {
  ModelOptions model;
  Precision precision = Precision::automatic;
  /// 0 takes the CPUs that the process may use.
  int threads = 0;
};

inline constexpr int kMinTile = 32;
inline constexpr float kMaxTileOverlap = 0.75F;

struct DetectOptions {
  /// Boxes must score above this.
  float confidence = 0.25F;
  /// The overlap above which NMS drops a box. Unset takes the model family's own.
  std::optional<float> iou;
  /// Whether one box may carry several classes. Unset takes the model family's rule.
  std::optional<bool> multi_label;
  /// The classes to keep. Empty keeps all.
  std::vector<int> classes;
  /// False gives every box above the threshold, with no suppression and no cap.
  bool nms = true;
  /// Lets a box suppress boxes of other classes.
  bool agnostic_nms = false;
  /// For each tile, if there are tiles.
  int max_detections = 300;
  /// Searches square tiles of this many pixels and merges their boxes. 0 takes the picture whole.
  int tile = 0;
  /// The least share of a tile's side that it has in common with the next tile.
  float tile_overlap = 0.2F;
  /// Computes the whole of each head, not just the cells that can pass. The boxes are the same.
  bool dense_heads = false;
  /// Keeps the work on the calling thread. With a picture for each core, that is the fastest.
  bool single_thread = false;
};

/// A head's input as the network gives it, in row-major order.
struct RawTensor {
  std::string name;
  std::vector<int64_t> shape;
  std::vector<float> values;
};

/// What each cell of one head sees.
struct HeadGrid {
  struct Cell {
    int class_id = 0;
    float confidence = 0;
  };

  int columns = 0;
  int rows = 0;
  /// In the picture's pixels. A letterbox makes it reach past them.
  Box extent;
  /// Each cell's best class and its score, row by row.
  std::vector<Cell> cells;
};

/// The time of one step from pixels to boxes.
struct StepProfile {
  std::string layer;
  std::string kernel;
  /// For example "52x52 128>256".
  std::string shape;
  /// The median over the runs.
  double milliseconds = 0;
  /// The least time that this CPU's measured arithmetic and memory rates allow. 0 if unknown.
  double arithmetic_limit_ms = 0;
  double memory_limit_ms = 0;
  /// The busiest thread's share of the work, over an equal share. 1 is perfect.
  double imbalance = 1;
};

/// Finds objects in pictures. Several threads may use one Detector at once, and copies share the
/// weights. Every method throws Error on failure.
class Detector {
 public:
  /// `model` is a .cfg, a .weights or an .onnx file.
  static Detector load(const std::filesystem::path& model, const LoadOptions& options = {});

  /// Boxes are in the pixels of `image`, clipped to it, best score first. `image` is not kept.
  [[nodiscard]] Detections detect(ImageView image, const DetectOptions& options = {}) const;

  /// The tensors that the heads decode.
  [[nodiscard]] std::vector<RawTensor> raw_outputs(ImageView image) const;

  /// One for each head. A model whose decoding runs as written has no known cells, and throws.
  [[nodiscard]] std::vector<HeadGrid> grids(ImageView image) const;

  /// Runs detect() `runs` times and times each step.
  [[nodiscard]] std::vector<StepProfile> profile(ImageView image, const DetectOptions& options,
                                                 int runs) const;

  [[nodiscard]] const ModelInfo& info() const;
  [[nodiscard]] int threads() const;
  /// For example "AVX2".
  [[nodiscard]] std::string instruction_set() const;

 private:
  struct Impl;
  explicit Detector(std::shared_ptr<const Impl> impl);
  std::shared_ptr<const Impl> impl_;
};

/// The library's version, such as "1.2.3".
const char* version();

}  // namespace oncelook
