#include <algorithm>
#include <charconv>
#include <cstring>
#include <memory>
#include <vector>

#include "base/error.h"
#include "media/codec.h"
#include "media/deep_samples.h"
#include "media/orientation.h"
#include "media/tiff_file.h"

namespace oncelook {
namespace {

size_t tiff_block_height(const TiffFile& tiff, size_t height) {
  return TIFFIsTiled(tiff.get()) != 0
             ? tiff.field<uint32_t>(TIFFTAG_TILELENGTH)
             : std::min<size_t>(height, tiff.field<uint32_t>(TIFFTAG_ROWSPERSTRIP));
}

// Plain grey or RGB needs no more than a row, even where the whole picture is one strip.
void read_tiff_by_rows(const EncodedPicture& file, const TiffFile& tiff, StoredPicture& picture) {
  const auto [width, height] = picture.size;
  const size_t step = tiff.field<uint16_t>(TIFFTAG_SAMPLESPERPIXEL);
  std::vector<uint8_t> row(std::max<size_t>(step * width, TIFFScanlineSize64(tiff.get())));
  picture.rgb = Image(width, height);
  for (int y = 0; y < height; ++y) {
    if (TIFFReadScanline(tiff.get(), row.data(), y) != 1) file.fail_damaged("TIFF", tiff.error());
    uint8_t* out = picture.rgb.row(y);
    if (step == 1) {
      for (int x = 0; x < width; ++x) out = std::fill_n(out, 3, row[x]);
    } else {
      for (int x = 0; x < width; ++x, out += 3) std::memcpy(out, &row[x * step], 3);
    }
    file.passed_row(y);
  }
}

// Every other layout of 8 bits and fewer, and 16-bit CMYK, goes through libtiff's own conversion.
void read_tiff_as_rgba(const EncodedPicture& file, const TiffFile& tiff, StoredPicture& picture) {
  char cause[1024] = "";
  // Declared as unassociated, alpha would be multiplied into the colours.
  if (tiff.field<uint16_t>(TIFFTAG_PHOTOMETRIC) == PHOTOMETRIC_RGB &&
      tiff.field<uint16_t>(TIFFTAG_SAMPLESPERPIXEL) == 4) {
    const uint16_t kind = EXTRASAMPLE_ASSOCALPHA;
    TIFFSetField(tiff.get(), TIFFTAG_EXTRASAMPLES, 1, &kind);
  }
  TIFFRGBAImage reader;
  if (TIFFRGBAImageOK(tiff.get(), cause) == 0 ||
      TIFFRGBAImageBegin(&reader, tiff.get(), /*stop_on_error=*/1, cause) == 0) {
    fail(ErrorCode::unsupported,
         "{}: this kind of TIFF cannot be read ({}). Save it as grey or RGB, with 8 or 16 bits.",
         file.name, cause);
  }
  const std::unique_ptr<TIFFRGBAImage, decltype(&TIFFRGBAImageEnd)> end(&reader, TIFFRGBAImageEnd);
  // libtiff flips but cannot turn, so ask for the stored orientation.
  reader.req_orientation = picture.orientation;
  const size_t width = picture.size.width;
  const size_t height = picture.size.height;
  const size_t band = std::clamp<size_t>(tiff_block_height(tiff, height), 1, height);
  const auto pixels = std::make_unique_for_overwrite<uint32_t[]>(width * band);
  picture.rgb = Image(picture.size.width, picture.size.height);
  uint8_t* out = picture.rgb.row(0);
  for (size_t top = 0; top < height; top += band) {
    const size_t rows = std::min(band, height - top);
    reader.row_offset = static_cast<int>(top);
    if (TIFFRGBAImageGet(&reader, pixels.get(), width, rows) == 0) {
      file.fail_damaged("TIFF", tiff.error());
    }
    for (size_t y = 0; y < rows; ++y) {
      for (const uint32_t pixel : std::span(&pixels[y * width], width)) {
        *out++ = TIFFGetR(pixel);
        *out++ = TIFFGetG(pixel);
        *out++ = TIFFGetB(pixel);
      }
      file.passed_row(top + y);
    }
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
  const size_t block_height = tiff_block_height(tiff, height);
  const double block_size = static_cast<double>(block_width) * block_height * step;
  if (block_size == 0 || block_size > kMaxTiffBlock) {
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
      if (left == 0) file.passed_row(top + y);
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
  const auto samples = tiff.field<uint16_t>(TIFFTAG_SAMPLESPERPIXEL);
  const bool plain = (rgb || (colors == PHOTOMETRIC_MINISBLACK && samples == 1)) && samples <= 4 &&
                     tiff.field<uint16_t>(TIFFTAG_BITSPERSAMPLE) == 8 &&
                     tiff.field<uint16_t>(TIFFTAG_PLANARCONFIG) == PLANARCONFIG_CONTIG &&
                     TIFFIsTiled(tiff.get()) == 0;
  if (plain) return read_tiff_by_rows(file, tiff, picture);
  const auto read_deep = deep_tiff_reader(tiff);
  if (read_deep == nullptr || !(grey || rgb)) return read_tiff_as_rgba(file, tiff, picture);
  read_deep(file, tiff, grey ? 1 : 3, picture);
  if (colors == PHOTOMETRIC_MINISWHITE) {
    for (uint8_t& value : std::span(picture.rgb.row(0), picture.rgb.row(picture.size.height))) {
      value = 255 - value;
    }
  }
}

// No page starts here.
constexpr uint64_t kBrokenPage = 0;
constexpr int kMaxImageJPages = 1 << 20;

StoredPicture read_tiff_header(const EncodedPicture& file, const TiffFile& tiff) {
  StoredPicture picture{.orientation = tiff.field<uint16_t>(TIFFTAG_ORIENTATION)};
  picture.set_size(file, tiff.field<uint32_t>(TIFFTAG_IMAGEWIDTH),
                   tiff.field<uint32_t>(TIFFTAG_IMAGELENGTH));
  return picture;
}

// Past 4 GiB, ImageJ describes only the first page, and lets the pixels of the others follow.
void add_imagej_pages(const EncodedPicture& file, const TiffFile& tiff,
                      std::vector<StackPage>& pages) {
  constexpr std::string_view kKey = "\nimages=";
  const std::string_view text = tiff.field<const char*>(TIFFTAG_IMAGEDESCRIPTION, "");
  const size_t key = text.find(kKey);
  const bool raw = tiff.field<uint16_t>(TIFFTAG_COMPRESSION) == COMPRESSION_NONE &&
                   tiff.field<uint16_t>(TIFFTAG_PLANARCONFIG) == PLANARCONFIG_CONTIG &&
                   TIFFIsTiled(tiff.get()) == 0;
  if (!text.starts_with("ImageJ=") || key == std::string_view::npos || !raw) return;
  int count = 0;
  std::from_chars(text.data() + key + kKey.size(), text.data() + text.size(), count);
  if (count > kMaxImageJPages) {
    fail(ErrorCode::too_large,
         "{}: the limit is {} pages, but the stack has {}. Cut it into parts.", file.name,
         kMaxImageJPages, count);
  }
  const uint64_t page_bytes =
      TIFFScanlineSize64(tiff.get()) * tiff.field<uint32_t>(TIFFTAG_IMAGELENGTH);
  const uint64_t start = TIFFGetStrileOffset(tiff.get(), 0);
  // A single page that another program cut from a stack may still carry the stack's description.
  if (page_bytes == 0 || start + 2 * page_bytes > file.bytes.size()) return;
  while (std::ssize(pages) < count && start + pages.back().skip + page_bytes <= file.bytes.size()) {
    StackPage next = pages.back();
    ++next.number;
    next.skip += page_bytes;
    pages.push_back(next);
  }
}

}  // namespace

std::vector<StackPage> tiff_pages(const EncodedPicture& file) {
  const TiffFile tiff(file.bytes);
  if (tiff.get() == nullptr) file.fail_damaged("TIFF", tiff.error());
  std::vector<StackPage> pages;
  const auto add = [&pages](uint64_t offset) -> StackPage& {
    return pages.emplace_back(StackPage{static_cast<int>(pages.size()), offset});
  };
  while (true) {
    const auto kind = tiff.field<uint32_t>(TIFFTAG_SUBFILETYPE);
    if (pages.empty() || (kind & (FILETYPE_REDUCEDIMAGE | FILETYPE_MASK)) == 0) {
      StackPage& page = add(TIFFCurrentDirOffset(tiff.get()));
      try {
        const StoredPicture header = read_tiff_header(file, tiff);
        page.size = upright_size(header.size, header.orientation);
      } catch (const Error&) {
        // Reading the page tells of it, and the other pages are still good.
      }
      file.passed_row(pages.size());
    }
    if (TIFFLastDirectory(tiff.get()) != 0) break;
    if (TIFFReadDirectory(tiff.get()) == 0) {
      add(kBrokenPage);
      break;
    }
  }
  if (pages.size() == 1 && TIFFCurrentDirectory(tiff.get()) == 0)
    add_imagej_pages(file, tiff, pages);
  if (pages.size() == 1) pages.clear();
  return pages;
}

StoredPicture decode_tiff(const EncodedPicture& file, Extent extent) {
  const StackPage* page = file.page;
  const TiffFile tiff(file.bytes, page != nullptr ? page->skip : 0);
  if (tiff.get() == nullptr) file.fail_damaged("TIFF", tiff.error());
  if (page != nullptr && page->offset != TIFFCurrentDirOffset(tiff.get()) &&
      (page->offset == kBrokenPage || TIFFSetSubDirectory(tiff.get(), page->offset) == 0)) {
    file.fail_damaged("TIFF", "this page and any after it cannot be found");
  }
  StoredPicture picture = read_tiff_header(file, tiff);
  if (extent == Extent::header) return picture;

  read_tiff_pixels(file, tiff, picture);
  if (page == nullptr && !tiff_pages(file).empty()) {
    if (!picture.note.empty()) picture.note += ' ';
    picture.note += "The file has several pages, and only the first is read.";
  }
  return picture;
}

void encode_tiff(ImageView rgb, std::FILE* out) {
  // LZW can make noise half as large again.
  const TiffFile file(out, /*big_tiff=*/int64_t{rgb.width} * rgb.height > kMaxPicturePixels / 2);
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
  if (TIFFFlush(tiff) != 1)
    fail(ErrorCode::bad_picture, "Cannot make a TIFF file: {}.", file.error());
}

}  // namespace oncelook
