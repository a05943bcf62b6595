#include "media/ffmpeg/frame.h"

namespace oncelook::av {

void Converter::convert(const AVFrame& from, AVFrame& to) {
  const std::array<int, 10> settings = {
      from.width, from.height, from.format, from.colorspace, from.color_range,
      to.width,   to.height,   to.format,   to.colorspace,   to.color_range};
  if (!scaler_ || settings != settings_) {
    // With the flags of the ffmpeg program, a frame has the pixels that it saves as a picture.
    const auto format = static_cast<AVPixelFormat>(from.format);
    scaler_.reset(sws_getContext(from.width, from.height, format, to.width, to.height,
                                 static_cast<AVPixelFormat>(to.format), SWS_BICUBIC, nullptr,
                                 nullptr, nullptr));
    if (!scaler_) {
      fail(ErrorCode::unsupported, "FFmpeg cannot convert frames of {}x{} in the format {}.",
           from.width, from.height, av_get_pix_fmt_name(format));
    }
    int* table = nullptr;
    int from_full = 0;
    int to_full = 0;
    int brightness = 0;
    int contrast = 0;
    int saturation = 0;
    sws_getColorspaceDetails(scaler_.get(), &table, &from_full, &table, &to_full, &brightness,
                             &contrast, &saturation);
    if (from.color_range != AVCOL_RANGE_UNSPECIFIED) {
      from_full = from.color_range == AVCOL_RANGE_JPEG ? 1 : 0;
    }
    sws_setColorspaceDetails(scaler_.get(), sws_getCoefficients(from.colorspace), from_full,
                             sws_getCoefficients(to.colorspace), to_full, brightness, contrast,
                             saturation);
    settings_ = settings;
  }
  sws_scale(scaler_.get(), from.data, from.linesize, 0, from.height, to.data, to.linesize);
}

Owned<AVFrame> new_picture(AVPixelFormat format, int width, int height) {
  Owned<AVFrame> picture = own(av_frame_alloc());
  picture->format = format;
  picture->width = width;
  picture->height = height;
  if (av_frame_get_buffer(picture.get(), 0) < 0) throw std::bad_alloc();
  return picture;
}

void copy_pixels(const AVFrame& frame, AVPixelFormat format, void* pixels) {
  thread_local Converter converter;
  // swscale's vector code needs padded rows: without them it leaves the last pixels out.
  thread_local Owned<AVFrame> padded;
  if (!padded || padded->format != format || padded->width != frame.width ||
      padded->height != frame.height) {
    padded = new_picture(format, frame.width, frame.height);
  }
  converter.convert(frame, *padded);
  const int row_bytes = av_image_get_linesize(format, frame.width, 0);
  av_image_copy_plane(static_cast<uint8_t*>(pixels), row_bytes, padded->data[0],
                      padded->linesize[0], row_bytes, frame.height);
}

Image Frame::to_rgb() const {
  Image image(pixels->width, pixels->height);
  copy_pixels(*pixels, AV_PIX_FMT_RGB24, image.row(0));
  return image;
}

}  // namespace oncelook::av
