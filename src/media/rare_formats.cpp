#include "base/error.h"
#include "media/codec.h"
#include "media/deep_samples.h"
#include "media/video_module.h"

namespace oncelook {
namespace {

// FFmpeg gives no size without the pixels, so reading the header decodes them too.
StoredPicture decode_with_ffmpeg(const EncodedPicture& file, std::string_view format,
                                 const char* decoder) {
  DecodedStill still = video_module(file.name).decode_still(file.bytes, decoder);
  if (!still.fault.empty()) file.fail_damaged(format, still.fault);
  StoredPicture picture{.rgb = std::move(still.rgb)};
  picture.set_size(file, still.width, still.height);
  if (!still.deep.empty()) reduce_to_8_bits(still.deep, picture);
  return picture;
}

}  // namespace

StoredPicture decode_bmp(const EncodedPicture& file, Extent /*extent*/) {
  return decode_with_ffmpeg(file, "BMP", "bmp");
}

StoredPicture decode_gif(const EncodedPicture& file, Extent /*extent*/) {
  // The decoder would take a cut-off file without a word.
  if (!file.bytes.substr(0, file.bytes.find_last_not_of("\0\r\n", -1, 3) + 1).ends_with(';')) {
    file.fail_damaged("GIF", "it has no end mark");
  }
  StoredPicture picture = decode_with_ffmpeg(file, "GIF", "gif");
  if (file.bytes.find("NETSCAPE2.0") != std::string_view::npos) {
    picture.note = "Only the first frame of this animation is read. Convert it to a video for all.";
  }
  return picture;
}

StoredPicture decode_pnm(const EncodedPicture& file, Extent /*extent*/) {
  return decode_with_ffmpeg(file, "PNM", "ppm");
}

}  // namespace oncelook
