#pragma once

#include <array>

#include "media/ffmpeg/av.h"
#include "media/video_module.h"

namespace oncelook::av {

/// Changes the pixel format and size of frames, each by its own colour matrix and range.
class Converter {
 public:
  /// `to` has its format, size and buffer.
  void convert(const AVFrame& from, AVFrame& to);

 private:
  Owned<SwsContext> scaler_;
  std::array<int, 10> settings_{};
};

Owned<AVFrame> new_picture(AVPixelFormat format, int width, int height);

/// Writes the frame's pixels as packed `format`, with no gap between rows.
void copy_pixels(const AVFrame& frame, AVPixelFormat format, void* pixels);

struct Frame final : DecodedFrame {
  Image to_rgb() const override;

  /// Its pts counts from the start of the run.
  Owned<AVFrame> pixels = own(av_frame_alloc());
  AVRational time_base{};
  AVRational rate{};
  bool live = false;
};

}  // namespace oncelook::av
