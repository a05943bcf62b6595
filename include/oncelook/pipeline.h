#pragma once

#include <cstddef>
#include <filesystem>
#include <functional>
#include <optional>
#include <span>
#include <string>

#include "oncelook/detector.h"

namespace oncelook {

/// What became of one picture.
struct PictureResult {
  /// Its place among the pictures.
  size_t index = 0;
  /// Set for a page of a TIFF stack. Each page has a result of its own, with the same `index`.
  std::optional<int> page;
  int width = 0;
  int height = 0;
  Detections detections;
  /// From pixels to boxes.
  double milliseconds = 0;
  /// See read_picture().
  std::string note;
  /// Set for the run's first picture that shrinks so much that it may need tiles.
  std::string hint;
  /// Set if the picture could not be read, searched or processed.
  std::optional<Error> error;
};

/// Receives every result, failures too, in input order and on the calling thread. An exception
/// from it ends the run.
using ResultCallback = std::function<void(PictureResult& result)>;

/// Works on the pixels after detection, on several threads at once and in any order: the place to
/// draw and save. An Error from it becomes that picture's error.
using PixelsCallback = std::function<void(const PictureResult& result, Image& image)>;

enum class Pages { all, first };

/// Reads and searches many pictures, one on each of the detector's threads. A single picture gets
/// all the threads. Memory does not grow with the number of pictures, and large pictures wait for
/// each other.
void detect_pictures(const Detector& detector, std::span<const std::filesystem::path> pictures,
                     const DetectOptions& options, const ResultCallback& on_result,
                     const PixelsCallback& on_pixels = {}, Pages pages = Pages::all);

}  // namespace oncelook
