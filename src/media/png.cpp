// libpng's one-call reader applies gamma and blends alpha, which no YOLO framework does.
#include <png.h>

#include <bit>
#include <csetjmp>
#include <cstring>
#include <new>
#include <vector>

#include "base/error.h"
#include "media/codec.h"
#include "media/deep_samples.h"
#include "media/orientation.h"

namespace oncelook {
namespace {

class PngReader {
 public:
  explicit PngReader(const EncodedPicture& file) : file_(file), rest_(file.bytes) {
    png =
        png_create_read_struct(PNG_LIBPNG_VER_STRING, this, stop, [](png_structp, const char*) {});
    info = png_create_info_struct(png);
    png_set_read_fn(png, this, read);
  }
  PngReader(const PngReader&) = delete;
  PngReader& operator=(const PngReader&) = delete;
  ~PngReader() { png_destroy_read_struct(&png, &info, nullptr); }

  // A failure jumps out of `steps`, so they must hold nothing that needs a destructor.
  template <typename Steps>
  void run(const Steps& steps) {
    if (info == nullptr) throw std::bad_alloc();
    if (setjmp(png_jmpbuf(png)) != 0) file_.fail_damaged("PNG", message_);
    steps();
  }

  void read_rows(void* pixels, size_t row_bytes, int height) {
    run([&] {
      const int passes = png_set_interlace_handling(png);
      png_read_update_info(png, info);
      if (png_get_rowbytes(png, info) != row_bytes) png_error(png, "unknown pixel layout");
      for (int row = 0; row < passes * height; ++row) {
        png_read_row(png, static_cast<uint8_t*>(pixels) + row % height * row_bytes, nullptr);
        file_.passed_row(row);
      }
    });
  }

  png_structp png = nullptr;
  png_infop info = nullptr;

 private:
  static void stop(png_structp png, const char* message) {
    static_cast<PngReader*>(png_get_error_ptr(png))->message_ = message;
    png_longjmp(png, 1);
  }

  static void read(png_structp png, uint8_t* into, size_t count) {
    std::string_view& rest = static_cast<PngReader*>(png_get_io_ptr(png))->rest_;
    if (count > rest.size()) png_error(png, "it ends early");
    std::memcpy(into, rest.data(), count);
    rest.remove_prefix(count);
  }

  const EncodedPicture& file_;
  std::string_view rest_;
  std::string message_;
};

}  // namespace

StoredPicture decode_png(const EncodedPicture& file, Extent extent) {
  PngReader reader(file);
  png_structp png = reader.png;
  reader.run([&] {
    png_set_user_limits(png, PNG_UINT_31_MAX, PNG_UINT_31_MAX);
    png_read_info(png, reader.info);
  });
  StoredPicture picture;
  picture.set_size(file, png_get_image_width(png, reader.info),
                   png_get_image_height(png, reader.info));
  png_uint_32 exif_size = 0;
  if (uint8_t* exif = nullptr; png_get_eXIf_1(png, reader.info, &exif_size, &exif) != 0) {
    picture.orientation = exif_orientation({reinterpret_cast<const char*>(exif), exif_size});
  }
  if (extent == Extent::header) return picture;

  const auto [width, height] = picture.size;
  png_set_strip_alpha(png);
  if (png_get_bit_depth(png, reader.info) == 16) {
    if (std::endian::native == std::endian::little) png_set_swap(png);
    const size_t channels = (png_get_color_type(png, reader.info) & PNG_COLOR_MASK_COLOR) ? 3 : 1;
    const size_t count = channels * width * height;
    const auto samples = std::make_unique_for_overwrite<uint16_t[]>(count);
    reader.read_rows(samples.get(), 2 * channels * width, height);
    reduce_to_8_bits({samples.get(), count}, picture);
  } else {
    png_set_expand(png);
    png_set_gray_to_rgb(png);
    picture.rgb = Image(width, height);
    reader.read_rows(picture.rgb.row(0), picture.rgb.stride(), height);
  }
  return picture;
}

void encode_png(ImageView rgb, std::FILE* out) {
  png_image header{.version = PNG_IMAGE_VERSION,
                   .width = static_cast<png_uint_32>(rgb.width),
                   .height = static_cast<png_uint_32>(rgb.height),
                   .format = PNG_FORMAT_RGB,
                   .flags = PNG_IMAGE_FLAG_FAST};
  if (png_image_write_to_stdio(&header, out, 0, rgb.pixels, static_cast<png_int_32>(rgb.stride),
                               nullptr) == 0) {
    fail(ErrorCode::bad_picture, "Cannot make a PNG file: {}.", header.message);
  }
}

}  // namespace oncelook
