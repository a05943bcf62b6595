#include <webp/decode.h>
#include <webp/demux.h>
#include <webp/encode.h>

#include <memory>

#include "base/error.h"
#include "media/codec.h"
#include "media/orientation.h"

namespace oncelook {
namespace {

constexpr float kWebpQuality = 90;

int webp_orientation(const EncodedPicture& file) {
  const WebPData data{file.data(), file.bytes.size()};
  const std::unique_ptr<WebPDemuxer, decltype(&WebPDemuxDelete)> chunks(WebPDemux(&data),
                                                                        WebPDemuxDelete);
  WebPChunkIterator exif;
  if (!chunks || WebPDemuxGetChunk(chunks.get(), "EXIF", 1, &exif) == 0) return 1;
  const std::string_view block(reinterpret_cast<const char*>(exif.chunk.bytes), exif.chunk.size);
  WebPDemuxReleaseChunkIterator(&exif);
  return exif_orientation(block);
}

}  // namespace

StoredPicture decode_webp(const EncodedPicture& file, Extent extent) {
  WebPBitstreamFeatures features;
  if (WebPGetFeatures(file.data(), file.bytes.size(), &features) != VP8_STATUS_OK) {
    file.fail_damaged("WebP", "its header is not valid");
  }
  if (features.has_animation != 0) {
    fail(
        ErrorCode::unsupported,
        "{}: a still picture is needed, but this is a WebP animation. Save its frames as pictures.",
        file.name);
  }
  StoredPicture picture{.orientation = webp_orientation(file)};
  picture.set_size(file, features.width, features.height);
  if (extent == Extent::header) return picture;

  Image& rgb = picture.rgb = Image(features.width, features.height);
  if (WebPDecodeRGBInto(file.data(), file.bytes.size(), rgb.row(0), rgb.stride() * rgb.height(),
                        static_cast<int>(rgb.stride())) == nullptr) {
    file.fail_damaged("WebP", "its pixels cannot be decoded");
  }
  return picture;
}

void encode_webp(ImageView rgb, std::FILE* out) {
  uint8_t* bytes = nullptr;
  const size_t size = WebPEncodeRGB(rgb.pixels, rgb.width, rgb.height, static_cast<int>(rgb.stride),
                                    kWebpQuality, &bytes);
  const std::unique_ptr<uint8_t, decltype(&WebPFree)> owner(bytes, WebPFree);
  if (size == 0) {
    fail(ErrorCode::bad_picture, "Cannot make a WebP file of {}x{} pixels. The longest side is {}.",
         rgb.width, rgb.height, WEBP_MAX_DIMENSION);
  }
  if (std::fwrite(bytes, size, 1, out) != 1) fail(ErrorCode::io, "Cannot write a WebP file.");
}

}  // namespace oncelook
