#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/tensor.h"
#include "oncelook/detection.h"

namespace oncelook {

struct DecodeRequest {
  /// A candidate must score above this.
  float confidence = 0.25F;
  /// Whether to give every class of a box that passes, or only its best.
  bool multi_label = true;
  /// The network's input size in pixels.
  int width = 0;
  int height = 0;
  /// When set, the only cells that may be read, row by row. It holds all that pass the gate.
  const std::vector<int>* cells = nullptr;

  /// Calls visit(column, row) for each cell of `map` that may be read.
  template <typename Visit>
  void for_each_cell(const TensorView& map, const Visit& visit) const {
    const auto columns = static_cast<int>(map.shape[3]);
    const int64_t count = cells != nullptr ? std::ssize(*cells) : map.shape[2] * columns;
    for (int index = 0; index < count; ++index) {
      const int cell = cells != nullptr ? (*cells)[index] : index;
      visit(cell % columns, cell / columns);
    }
  }
};

/// The channels that decide whether a cell can hold a candidate: objectness, or the class scores
/// where there is none. A head that names a gate promises that a cell gives nothing unless one of
/// these channels is above the threshold there, and keeps to DecodeRequest::cells. The back end may
/// then leave the other cells uncomputed.
struct Gate {
  /// An index into the graph's outputs.
  int output = 0;
  std::vector<int> channels;
  /// Whether the sigmoid is still to be applied to them.
  bool logits = true;
  /// The head's other outputs.
  std::vector<int> others;
};

/// Turns some of the graph's outputs into boxes.
class Head {
 public:
  virtual ~Head() = default;

  /// For example "yolo, 3 anchors, scale_x_y 1.05".
  virtual std::string describe() const = 0;

  /// Appends the candidates, in the pixels of the network's input. `outputs` are all the graph's
  /// outputs, as N, C, H, W with N = 1 and any strides; on the CPU the channels are innermost.
  virtual void decode(std::span<const TensorView> outputs, const DecodeRequest& request,
                      Detections& candidates) const = 0;

  virtual std::optional<Gate> gate() const { return std::nullopt; }

  /// Whether small errors in the network can move a score far. They do where a class score also
  /// says how well the box fits.
  virtual bool has_steep_scores() const { return false; }
};

}  // namespace oncelook
