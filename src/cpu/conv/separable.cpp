#include "cpu/conv/separable.h"

#include <algorithm>

namespace oncelook::cpu {

void SeparableBlock::run(const ConvMaps& maps, Workers& workers) const {
  const WindowAxis& window = depthwise->window().y;
  const Map& in = maps.in;
  const Map& out = maps.out;
  const auto row_of = [](const Map& map, int y) {
    return Map{map.at(y), 1, map.width, map.channels};
  };
  // Each band expands the rows that it shares with its neighbours again, so bands are tall.
  const Blocks bands =
      split_for_threads(out.height, 1, expand != nullptr ? 40 : 8, 1, workers.threads());
  workers.run(bands.count(), [&](int band, Worker& worker) {
    const int ring = expand != nullptr ? window.span() : in.height;
    const auto [expanded, filtered] = worker.outer_scratch.carve<float, float>(
        expand != nullptr ? size_t{1} * ring * in.width * channels : 0,
        size_t{1} * out.width * channels);
    const Map source =
        expand != nullptr ? Map{{expanded, channels}, in.height, in.width, channels} : in;
    const Map middle{{filtered, channels}, 1, out.width, channels};
    int next = 0;
    for (int y = bands.first(band); y < bands.first(band + 1); ++y) {
      const int end = expand != nullptr ? std::min(in.height, window.source(y) + ring) : 0;
      for (next = std::max(next, window.source(y)); next < end; ++next) {
        expand->run_range({row_of(in, next), row_of(source, next % ring)}, 0, in.width, worker);
      }
      const Pixels residual = maps.residual.from(y * out.width);
      if (project == nullptr) {
        depthwise->run_row(source, ring, y, 0, out.width, out.at(y), residual, worker);
      } else {
        depthwise->run_row(source, ring, y, 0, out.width, middle.pixels, {}, worker);
        project->run_range({middle, row_of(out, y), residual}, 0, out.width, worker);
      }
    }
  });
}

}  // namespace oncelook::cpu
