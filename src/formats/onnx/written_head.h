#pragma once

#include <memory>
#include <optional>

#include "formats/onnx/import/import.h"
#include "formats/onnx/table.h"
#include "heads/head.h"
#include "oncelook/model.h"

namespace oncelook::onnx {

/// The end of a graph that no head of ours stands in for. It runs as the file has it.
class WrittenHead final : public Head {
 public:
  /// Runs it once, to learn what its outputs hold. `classes` is 0 if unknown. Throws Error if they
  /// are not boxes, or could be read in several ways and `layout` is unset.
  WrittenHead(Graph tail, const ImportedGraph& source, int width, int height, int classes,
              std::optional<OutputLayout> layout);

  std::string describe() const override;
  bool has_steep_scores() const override { return true; }
  void decode(std::span<const TensorView> outputs, const DecodeRequest& request,
              Detections& candidates) const override;

  const Graph& tail() const { return tail_; }
  bool has_ending() const { return ending_ != nullptr; }
  /// 0 if the outputs give class numbers, and their count was unknown.
  int classes() const { return classes_; }
  void set_classes(int classes) { classes_ = classes; }

  /// Where something is in each row of the results.
  struct Place {
    int output = 0;
    int64_t field = 0;
    bool fields_first = false;

    Matrix matrix(const Shape& shape) const;
  };
  /// With a class number, `scores` is one score. Without, it is the first of the classes'.
  struct Reading {
    Place box;
    BoxFormat format;
    Place scores;
    std::optional<Place> objectness;
    std::optional<Place> class_number;
  };
  const Reading& reading() const { return reading_; }

 private:
  std::vector<Tensor> run(const std::vector<Tensor>& maps) const;

  Graph tail_;
  std::shared_ptr<const Ending> ending_;
  int classes_;
  Reading reading_;
};

}  // namespace oncelook::onnx
