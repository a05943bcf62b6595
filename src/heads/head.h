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
};

/// The channels that decide whether a cell can hold a candidate: objectness, or the class scores
/// where there is none. A head that names a gate promises that decode() ignores everything else at
/// a cell, in all its tensors, unless one of these channels is above the threshold there. The back
/// end may then leave the rest uncomputed.
struct Gate {
  /// An index into the graph's outputs.
  int output = 0;
  std::vector<int> channels;
  /// Whether the sigmoid is still to be applied to them.
  bool logits = true;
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
};

}  // namespace oncelook
