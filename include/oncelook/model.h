#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

namespace oncelook {

/// How a picture is fitted to the network's input.
enum class ResizeMode { stretch, letterbox };

/// What an ONNX file's output holds, for the files whose graph and metadata leave that open.
enum class OutputLayout {
  xywh_classes,             ///< Centre, size and a score for each class, as in YOLOv8.
  xywh_objectness_classes,  ///< Centre, size, objectness and the classes, as in YOLOv5.
  xyxy_classes,             ///< Corners and a score for each class.
  xyxy_score_class,         ///< Corners, a score and a class number, with no need of NMS.
  raw_v2,                   ///< Undecoded maps, with sizes as e^t and a softmax over the classes.
  raw_v3,                   ///< Undecoded maps, with sizes as e^t.
  raw_v5,                   ///< Undecoded maps, with sizes as (2 sigmoid(t))².
};

/// Where the parts of a model are, and what to change in its input recipe. What is left unset
/// comes from the model and from the files with the same stem beside it.
struct ModelOptions {
  std::filesystem::path weights;
  std::filesystem::path names;
  /// The network's input size in pixels. Set both or neither.
  int width = 0;
  int height = 0;
  std::optional<ResizeMode> resize;

  // The rest is for ONNX files, which may not say these things.
  /// Whether the network takes blue first.
  std::optional<bool> bgr;
  /// The value that the file's input takes for white: 1 or 255. 0 is unset.
  float white = 0;
  /// Width and height of each anchor in input pixels, finest level first.
  std::vector<float> anchors;
  std::optional<OutputLayout> layout;
};

/// One row of the layer table.
struct LayerInfo {
  std::string name;
  std::string kind;
  /// For example "3x3/2 leaky".
  std::string detail;
  /// The rows that feed this one; -1 is the picture.
  std::vector<int> inputs;
  /// Without the batch axis: channels, height, width.
  std::vector<int64_t> output_shape;
  int64_t parameters = 0;
  double flops = 0;
};

/// What a model is, for people and for programs.
struct ModelInfo {
  /// "Darknet" or "ONNX".
  std::string format;
  int width = 0;
  int height = 0;
  int channels = 0;
  ResizeMode resize = ResizeMode::stretch;
  /// The input recipe, each head and the suppression, in words.
  std::string recipe;
  std::vector<std::string> heads;
  std::string nms;
  /// One for each class.
  std::vector<std::string> names;
  /// What the files did not say and oncelook assumed. Show these to the user.
  std::vector<std::string> assumptions;
  std::vector<LayerInfo> layers;
  /// Every stored float, and those that training changes by gradient.
  int64_t parameters = 0;
  int64_t trainable_parameters = 0;
  /// Twice the multiply-adds of one picture.
  double flops = 0;
};

/// Describes a model without preparing it to run. A .cfg needs no weights. Throws Error.
ModelInfo describe_model(const std::filesystem::path& model, const ModelOptions& options = {});

}  // namespace oncelook
