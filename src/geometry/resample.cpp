#include "geometry/resample.h"

#include <algorithm>
#include <cmath>

#include "geometry/kernels/resample.h"

namespace oncelook {
namespace {

// Keys' cubic with a = -0.5.
double cubic(double distance) {
  const double x = std::abs(distance);
  if (x < 1) return (1.5 * x - 2.5) * x * x + 1;
  return x < 2 ? (((x - 5) * x + 8) * x - 4) * -0.5 : 0;
}

// What the rows of one picture share.
struct Resampling {
  const ResampleKernels& kernels;
  ImageView image;
  const InputRecipe& recipe;
  const Placement& placement;
  const AxisFilter& across;
  const AxisFilter& down;

  void widen_row(int y, float scale, InputWriter::Rows& rows, float* out) const {
    const PixelFormat colour = recipe.bgr ? PixelFormat::bgr : PixelFormat::rgb;
    const uint8_t* levels = image.row(y);
    if (image.format != (recipe.channels == 1 ? PixelFormat::grey : colour)) {
      kernels.reorder(levels, image.format, image.width, recipe.channels, recipe.bgr,
                      rows.reordered.data());
      levels = rows.reordered.data();
    }
    kernels.widen(levels, image.width * recipe.channels, scale, out);
  }

  // Writes rows `first` to `end` of the input.
  void write_rows(int first, int end, InputWriter::Rows& rows, float* input) const {
    const std::ptrdiff_t channels = recipe.channels;
    const int placed_floats = placement.width * recipe.channels;
    const std::ptrdiff_t ring_stride = placed_floats + kRowSlack;
    rows.reordered.resize(image.width * channels);
    rows.source.resize(image.width * channels + kRowSlack);
    rows.ring.resize(down.taps * ring_stride);
    rows.window.resize(down.taps);
    const auto slot = [&](int source) { return &rows.ring[source % down.taps * ring_stride]; };

    int next_source = 0;
    for (int row = first; row < end; ++row) {
      float* const line = input + row * channels * recipe.width;
      float* const line_end = line + channels * recipe.width;
      const float border = recipe.fill * recipe.scale;
      const int y = row - placement.top;
      if (y < 0 || y >= placement.height) {
        std::fill(line, line_end, border);
        continue;
      }
      float* const out = std::fill_n(line, placement.left * channels, border);
      std::fill(out + placed_floats, line_end, border);
      if (placement.width == image.width && placement.height == image.height) {
        widen_row(y, recipe.scale, rows, out);
        continue;
      }
      const int top = down.first[y];
      for (next_source = std::max(next_source, top); next_source < top + down.taps; ++next_source) {
        widen_row(next_source, 1, rows, rows.source.data());
        kernels.across(recipe.resampler, rows.source.data(), across, recipe.channels,
                       slot(next_source));
      }
      for (int tap = 0; tap < down.taps; ++tap) rows.window[tap] = slot(top + tap);
      kernels.down(recipe.resampler, rows.window.data(), &down.weights[size_t{1} * y * down.taps],
                   down.taps, placed_floats, recipe.scale, out);
    }
  }
};

}  // namespace

void AxisFilter::set(Resampler resampler, int in, int out, bool across) {
  const double ratio = static_cast<double>(in) / out;
  const double widening = std::max(ratio, 1.0);
  taps = std::min(in, resampler == Resampler::pillow_bicubic
                          ? 2 * static_cast<int>(std::ceil(2 * widening)) + 1
                          : 2);
  first.resize(out);
  weights.assign(size_t{1} * out * taps, 0);
  for (int cell = 0; cell < out; ++cell) {
    const auto start_at = [&](int source) { first[cell] = std::clamp(source, 0, in - taps); };
    const auto weight = [&](int source) -> float& {
      return weights[size_t{1} * cell * taps + std::clamp(source, 0, in - 1) - first[cell]];
    };
    if (resampler == Resampler::pillow_bicubic) {
      const double centre = (cell + 0.5) * ratio;
      const int low = std::max(0, static_cast<int>(std::lround(centre - 2 * widening)));
      const int end = std::min(in, static_cast<int>(std::lround(centre + 2 * widening)));
      const auto share = [&](int source) { return cubic((source + 0.5 - centre) / widening); };
      double total = 0;
      for (int source = low; source < end; ++source) total += share(source);
      start_at(low);
      for (int source = low; source < end; ++source) {
        weight(source) = static_cast<float>(share(source) / total);
      }
      continue;
    }
    const float position =
        resampler == Resampler::darknet
            ? static_cast<float>(cell) *
                  (static_cast<float>(in - 1) / static_cast<float>(std::max(out - 1, 1)))
            : static_cast<float>((cell + 0.5) * ratio - 0.5);
    const auto low = static_cast<int>(std::floor(position));
    float upper = position - static_cast<float>(low);
    // OpenCV drops the fraction past the left and right edges, but not past the top and bottom.
    if (across && (low < 0 || low >= in - 1)) upper = 0;
    const auto unit = [&](float share) {
      return resampler == Resampler::opencv ? std::nearbyint(share * 2048) : share;
    };
    start_at(low);
    weight(low) += unit(1 - upper);
    // Darknet leaves the second term out of its last row. Where rounding puts that row just above
    // the picture's last, it comes out black, and scores move by as much as 0.06.
    if (resampler == Resampler::darknet && !across && cell == out - 1) continue;
    weight(low + 1) += unit(upper);
  }
}

void InputWriter::write(ImageView image, const InputRecipe& recipe, const Placement& placement,
                        float* input, ThreadPool& pool) {
  across_.set(recipe.resampler, image.width, placement.width, /*across=*/true);
  down_.set(recipe.resampler, image.height, placement.height, /*across=*/false);
  if (std::ssize(rows_) < pool.threads()) rows_.resize(pool.threads());
  const Resampling job{resample_kernels(), image, recipe, placement, across_, down_};
  const int bands = std::min(recipe.height, 4 * pool.threads());
  pool.run(bands, [&](int band, int thread) {
    job.write_rows(recipe.height * band / bands, recipe.height * (band + 1) / bands, rows_[thread],
                   input);
  });
}

}  // namespace oncelook
