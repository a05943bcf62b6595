#include <algorithm>
#include <cstring>
#include <memory>
#include <vector>

#include "base/error.h"
#include "media/codec.h"
#include "media/deep_samples.h"
#include "media/tiff_file.h"

namespace oncelook {
namespace {

// Every layout of 8 bits and fewer, and 16-bit CMYK, goes through libtiff's own conversion.
void read_tiff_as_rgba(const EncodedPicture& file, const TiffFile& tiff, StoredPicture& picture) {
  char cause[1024] = "";
  if (TIFFRGBAImageOK(tiff.get(), cause) == 0) {
    fail(ErrorCode::unsupported,
         "{}: this kind of TIFF cannot be read ({}). Save it as grey or RGB, with 8 or 16 bits.",
         file.name, cause);
  }
  // Declared as unassociated, alpha would be multiplied into the colours.
  if (tiff.field<uint16_t>(TIFFTAG_PHOTOMETRIC) == PHOTOMETRIC_RGB &&
      tiff.field<uint16_t>(TIFFTAG_SAMPLESPERPIXEL) == 4) {
    const uint16_t kind = EXTRASAMPLE_ASSOCALPHA;
    TIFFSetField(tiff.get(), TIFFTAG_EXTRASAMPLES, 1, &kind);
  }
  const auto [width, height] = picture.size;
  const size_t count = static_cast<size_t>(width) * height;
  const auto pixels = std::make_unique_for_overwrite<uint32_t[]>(count);
  // libtiff flips but cannot turn, so ask for the stored orientation.
  if (TIFFReadRGBAImageOriented(tiff.get(), width, height, pixels.get(), picture.orientation,
                                /*stop_on_error=*/1) == 0) {
    file.fail_damaged("TIFF", tiff.error());
  }
  picture.rgb = Image(width, height);
  uint8_t* out = picture.rgb.row(0);
  for (const uint32_t pixel : std::span(pixels.get(), count)) {
    *out++ = TIFFGetR(pixel);
    *out++ = TIFFGetG(pixel);
    *out++ = TIFFGetB(pixel);
  }
}

// Reads the first `channels` samples of each pixel from strips or tiles, interleaved or in planes.
template <typename Stored, typename Sample>
void read_deep_tiff(const EncodedPicture& file, const TiffFile& tiff, size_t channels,
                    StoredPicture& picture) {
  const size_t width = picture.size.width;
  const size_t height = picture.size.height;
  const bool tiled = TIFFIsTiled(tiff.get()) != 0;
  const bool planar = tiff.field<uint16_t>(TIFFTAG_PLANARCONFIG) == PLANARCONFIG_SEPARATE;
  const size_t step = planar ? 1 : tiff.field<uint16_t>(TIFFTAG_SAMPLESPERPIXEL);
  const size_t block_width = tiled ? tiff.field<uint32_t>(TIFFTAG_TILEWIDTH) : width;
  const size_t block_height =
      tiled ? tiff.field<uint32_t>(TIFFTAG_TILELENGTH)
            : std::min<size_t>(height, tiff.field<uint32_t>(TIFFTAG_ROWSPERSTRIP));
  const double block_size = static_cast<double>(block_width) * block_height * step;
  if (block_size == 0 || block_size > 4.0 * kMaxPicturePixels) {
    file.fail_damaged("TIFF", "its strips or tiles have an impossible size");
  }
  const auto block = std::make_unique_for_overwrite<Stored[]>(static_cast<size_t>(block_size));
  const size_t count = width * height * channels;
  const auto samples = std::make_unique_for_overwrite<Sample[]>(count);

  const auto read_block = [&](size_t left, size_t top, size_t plane) {
    const size_t rows = std::min(block_height, height - top);
    const size_t columns = std::min(block_width, width - left);
    const auto bytes = static_cast<tmsize_t>(rows * block_width * step * sizeof(Stored));
    TIFF* handle = tiff.get();
    const tmsize_t read =
        tiled ? TIFFReadEncodedTile(handle, TIFFComputeTile(handle, left, top, 0, plane),
                                    block.get(), bytes)
              : TIFFReadEncodedStrip(handle, TIFFComputeStrip(handle, top, plane), block.get(),
                                     bytes);
    if (read != bytes) file.fail_damaged("TIFF", tiff.error());
    for (size_t y = 0; y < rows; ++y) {
      for (size_t x = 0; x < columns; ++x) {
        std::copy_n(&block[(y * block_width + x) * step], planar ? 1 : channels,
                    &samples[((top + y) * width + left + x) * channels + plane]);
      }
    }
  };
  for (size_t plane = 0; plane < (planar ? channels : 1); ++plane) {
    for (size_t top = 0; top < height; top += block_height) {
      for (size_t left = 0; left < width; left += block_width) read_block(left, top, plane);
    }
  }
  reduce_to_8_bits(std::span<const Sample>(samples.get(), count), picture);
}

// Null for the kinds of sample that are left to read_tiff_as_rgba().
auto deep_tiff_reader(const TiffFile& tiff) -> decltype(&read_deep_tiff<float, float>) {
  const auto bits = tiff.field<uint16_t>(TIFFTAG_BITSPERSAMPLE);
  const auto kind = tiff.field<uint16_t>(TIFFTAG_SAMPLEFORMAT);
  if (bits == 16 && kind == SAMPLEFORMAT_UINT) return read_deep_tiff<uint16_t, uint16_t>;
  if (bits == 16 && kind == SAMPLEFORMAT_INT) return read_deep_tiff<int16_t, float>;
  if (bits == 32 && kind == SAMPLEFORMAT_UINT) return read_deep_tiff<uint32_t, float>;
  if (bits == 32 && kind == SAMPLEFORMAT_INT) return read_deep_tiff<int32_t, float>;
  if (bits == 32 && kind == SAMPLEFORMAT_IEEEFP) return read_deep_tiff<float, float>;
  if (bits == 64 && kind == SAMPLEFORMAT_IEEEFP) return read_deep_tiff<double, float>;
  return nullptr;
}

void read_tiff_pixels(const EncodedPicture& file, const TiffFile& tiff, StoredPicture& picture) {
  const auto colors = tiff.field<uint16_t>(TIFFTAG_PHOTOMETRIC, PHOTOMETRIC_MINISBLACK);
  const bool grey = colors == PHOTOMETRIC_MINISBLACK || colors == PHOTOMETRIC_MINISWHITE;
  const bool rgb = colors == PHOTOMETRIC_RGB && tiff.field<uint16_t>(TIFFTAG_SAMPLESPERPIXEL) >= 3;
  const auto read_deep = deep_tiff_reader(tiff);
  if (read_deep == nullptr || !(grey || rgb)) return read_tiff_as_rgba(file, tiff, picture);
  read_deep(file, tiff, grey ? 1 : 3, picture);
  if (colors == PHOTOMETRIC_MINISWHITE) {
    for (uint8_t& value : std::span(picture.rgb.row(0), picture.rgb.row(picture.size.height))) {
      value = 255 - value;
    }
  }
}

}  // namespace

StoredPicture decode_tiff(const EncodedPicture& file, Extent extent) {
  const TiffFile tiff(file.bytes);
  if (tiff.get() == nullptr) file.fail_damaged("TIFF", tiff.error());
  StoredPicture picture{.orientation = tiff.field<uint16_t>(TIFFTAG_ORIENTATION)};
  picture.set_size(file, tiff.field<uint32_t>(TIFFTAG_IMAGEWIDTH),
                   tiff.field<uint32_t>(TIFFTAG_IMAGELENGTH));
  if (extent == Extent::header) return picture;

  read_tiff_pixels(file, tiff, picture);
  if (TIFFLastDirectory(tiff.get()) == 0) {
    if (!picture.note.empty()) picture.note += ' ';
    picture.note += "The file has several pages, and only the first is read.";
  }
  return picture;
}

std::string encode_tiff(ImageView rgb) {
  std::string bytes;
  {
    const TiffFile file(&bytes);
    TIFF* tiff = file.get();
    if (tiff == nullptr) fail(ErrorCode::bad_picture, "Cannot make a TIFF file: {}.", file.error());
    TIFFSetField(tiff, TIFFTAG_IMAGEWIDTH, rgb.width);
    TIFFSetField(tiff, TIFFTAG_IMAGELENGTH, rgb.height);
    TIFFSetField(tiff, TIFFTAG_BITSPERSAMPLE, 8);
    TIFFSetField(tiff, TIFFTAG_SAMPLESPERPIXEL, 3);
    TIFFSetField(tiff, TIFFTAG_PHOTOMETRIC, PHOTOMETRIC_RGB);
    TIFFSetField(tiff, TIFFTAG_PLANARCONFIG, PLANARCONFIG_CONTIG);
    TIFFSetField(tiff, TIFFTAG_COMPRESSION, COMPRESSION_LZW);
    TIFFSetField(tiff, TIFFTAG_PREDICTOR, PREDICTOR_HORIZONTAL);
    TIFFSetField(tiff, TIFFTAG_ROWSPERSTRIP, TIFFDefaultStripSize(tiff, 0));
    // The predictor changes the row that it is given.
    std::vector<uint8_t> row;
    for (int y = 0; y < rgb.height; ++y) {
      row.assign(rgb.row(y), rgb.row(y) + 3 * rgb.width);
      if (TIFFWriteScanline(tiff, row.data(), y, 0) != 1) {
        fail(ErrorCode::bad_picture, "Cannot make a TIFF file: {}.", file.error());
      }
    }
  }
  return bytes;
}

}  // namespace oncelook
