#pragma once

#include "base/thread_pool.h"
#include "oncelook/detector.h"

namespace oncelook {

/// Detector::detect() for options that name a tile size. `pool` is the detector's own.
Detections detect_in_tiles(const Detector& detector, ThreadPool& pool, ImageView image,
                           const DetectOptions& options);

}  // namespace oncelook
