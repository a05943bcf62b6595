#include "heads/cells.h"

#include <algorithm>
#include <limits>

#include "heads/detection.h"
#include "heads/region.h"

namespace oncelook {
namespace {

HeadGrid::Cell best_of(std::span<const Detection> candidates) {
  if (candidates.empty()) return {};
  const Detection best = std::ranges::max(candidates, {}, &Detection::confidence);
  return {best.class_id, best.confidence};
}

/// A head scores each cell by itself, so decoding a map of that one cell gives its candidates.
void read_map_cells(const Head& head, std::span<const TensorView> outputs, int output,
                    const DecodeRequest& request, HeadGrid& grid) {
  grid.rows = static_cast<int>(outputs[output].shape[2]);
  grid.columns = static_cast<int>(outputs[output].shape[3]);
  std::vector<TensorView> cell(outputs.begin(), outputs.end());
  Detections candidates;
  for (int at = 0; at < grid.rows * grid.columns; ++at) {
    for (size_t i = 0; i < outputs.size(); ++i) {
      const TensorView& map = outputs[i];
      if (map.shape.size() != 4 || map.shape[2] != grid.rows || map.shape[3] != grid.columns)
        continue;
      cell[i].data =
          map.data + at / grid.columns * map.strides[2] + at % grid.columns * map.strides[3];
      cell[i].shape[2] = cell[i].shape[3] = 1;
    }
    candidates.clear();
    head.decode(cell, request, candidates);
    grid.cells.push_back(best_of(candidates));
  }
}

/// YOLOv1 has no map, but with no threshold it gives every box, cell by cell.
void read_v1_cells(const DetectionHead& head, std::span<const TensorView> outputs,
                   DecodeRequest request, HeadGrid& grid) {
  request.confidence = -std::numeric_limits<float>::infinity();
  Detections candidates;
  head.decode(outputs, request, candidates);
  grid.rows = grid.columns = head.side;
  grid.cells.resize(head.side * head.side);
  if (candidates.size() != grid.cells.size() * head.boxes_per_cell) return;  // Some are NaN.
  for (size_t at = 0; at < grid.cells.size(); ++at) {
    grid.cells[at] =
        best_of(std::span(candidates).subspan(at * head.boxes_per_cell, head.boxes_per_cell));
  }
}

}  // namespace

std::optional<HeadGrid> read_cells(const Head& head, std::span<const TensorView> outputs, int width,
                                   int height) {
  const DecodeRequest request{
      .confidence = 0, .multi_label = false, .width = width, .height = height};
  HeadGrid grid{.extent = {0, 0, static_cast<float>(width), static_cast<float>(height)}};
  if (const std::optional<Gate> gate = head.gate()) {
    read_map_cells(head, outputs, gate->output, request, grid);
  } else if (const auto* region = dynamic_cast<const RegionHead*>(&head)) {
    read_map_cells(head, outputs, region->output, request, grid);
  } else if (const auto* v1 = dynamic_cast<const DetectionHead*>(&head)) {
    read_v1_cells(*v1, outputs, request, grid);
  } else {
    return std::nullopt;
  }
  return grid;
}

}  // namespace oncelook
