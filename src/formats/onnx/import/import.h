#pragma once

#include <filesystem>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "graph/graph.h"

// From an ONNX file to a Graph. Protobuf stays behind this header.
namespace oncelook::onnx {

using Metadata = std::map<std::string, std::string, std::less<>>;

/// The picture input as the file declares it. A size of 0 is left open.
struct DeclaredInput {
  int64_t batch = 0;
  int channels = 3;
  int height = 0;
  int width = 0;
  bool channels_last = false;
  /// Whether it takes 8-bit levels, not floats.
  bool bytes = false;
  /// Whether the file has a second input for the picture's size. It is given the network's.
  bool takes_picture_size = false;
};

/// How a graph that ends by choosing among its boxes does so.
struct Selection {
  bool top_k = false;
  bool nms = false;
  /// Whether the NMS is known to keep the classes apart.
  bool per_class = false;
  /// Whether the NMS sees every class of a box, not just the best.
  bool multi_label = false;
  std::optional<float> iou;
  /// For the TensorRT nodes, which only an owned head can stand in for.
  bool runnable = true;
};

/// The end of a network, from the first nodes whose work depends on values and not just on shapes.
class Ending {
 public:
  virtual ~Ending() = default;
  /// From the graph's outputs to the file's. Throws Error.
  virtual std::vector<Tensor> run(const std::vector<Tensor>& handed_over) const = 0;
};

struct ImportedGraph {
  /// Its input is N, C, H, W. Without an ending, its outputs are the file's.
  Graph graph;
  std::shared_ptr<const Ending> ending;
  Selection selection;
  int64_t stored_values = 0;
};

class File {
 public:
  /// Throws Error, without the file's name, if it is not a whole ONNX model with a picture input.
  explicit File(const std::filesystem::path& path);
  ~File();

  const Metadata& metadata() const { return metadata_; }
  const DeclaredInput& input() const { return input_; }

  /// Builds the graph for an input of this size. The weights move into it. Throws Error.
  ImportedGraph import(int width, int height) &&;

 private:
  struct Contents;
  std::unique_ptr<Contents> contents_;
  Metadata metadata_;
  DeclaredInput input_;
};

/// The names of the ONNX operators that can be imported.
std::vector<std::string> operator_names();

}  // namespace oncelook::onnx
