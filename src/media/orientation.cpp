#include "media/orientation.h"

#include <libexif/exif-data.h>

#include <algorithm>
#include <cstring>
#include <memory>
#include <new>
#include <string>

namespace oncelook {
namespace {

bool swaps_axes(int orientation) {
  return orientation >= 5 && orientation <= 8;
}

}  // namespace

int exif_orientation(std::string_view exif) {
  std::string block(exif.starts_with(kExifSignature) ? "" : kExifSignature);
  block += exif;
  const std::unique_ptr<ExifData, decltype(&exif_data_unref)> data(exif_data_new(),
                                                                   exif_data_unref);
  if (!data) throw std::bad_alloc();
  exif_data_unset_option(data.get(), EXIF_DATA_OPTION_FOLLOW_SPECIFICATION);
  exif_data_load_data(data.get(), reinterpret_cast<const uint8_t*>(block.data()), block.size());
  // The second directory has an orientation too, but that is the thumbnail's.
  const ExifEntry* entry = exif_content_get_entry(data->ifd[EXIF_IFD_0], EXIF_TAG_ORIENTATION);
  if (entry == nullptr || entry->size < 2) return 1;
  const ExifByteOrder order = exif_data_get_byte_order(data.get());
  const int64_t value = entry->format == EXIF_FORMAT_LONG && entry->size >= 4
                            ? exif_get_long(entry->data, order)
                            : exif_get_short(entry->data, order);
  return value >= 1 && value <= 8 ? static_cast<int>(value) : 1;
}

PictureSize upright_size(PictureSize stored, int orientation) {
  return swaps_axes(orientation) ? PictureSize{stored.height, stored.width} : stored;
}

Image turn_upright(Image rgb, int orientation) {
  if (orientation < 2 || orientation > 8) return rgb;
  const uint8_t* origin = rgb.row(0);
  std::ptrdiff_t step_x = 3;
  std::ptrdiff_t step_y = rgb.stride();
  if (orientation == 2 || orientation == 3 || orientation == 7 || orientation == 8) {
    origin += (rgb.width() - 1) * step_x;
    step_x = -step_x;
  }
  if (orientation == 3 || orientation == 4 || orientation == 6 || orientation == 7) {
    origin += (rgb.height() - 1) * step_y;
    step_y = -step_y;
  }
  if (swaps_axes(orientation)) std::swap(step_x, step_y);

  const auto [width, height] = upright_size({rgb.width(), rgb.height()}, orientation);
  Image upright(width, height);
  // In bands, so that the stored rows which a quarter turn crosses stay in the cache.
  constexpr int kBand = 64;
  for (int left = 0; left < width; left += kBand) {
    const int right = std::min(width, left + kBand);
    for (int y = 0; y < height; ++y) {
      uint8_t* row = upright.row(y);
      for (int x = left; x < right; ++x) {
        std::memcpy(row + 3 * x, origin + y * step_y + x * step_x, 3);
      }
    }
  }
  return upright;
}

}  // namespace oncelook
