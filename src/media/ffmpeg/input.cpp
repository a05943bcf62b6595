#include "media/ffmpeg/input.h"

#include <dlfcn.h>

extern "C" {
#include <libavdevice/version_major.h>
}

namespace oncelook::av {
namespace {

// Formats that hold their own frames. Playlists, concat lists and SDP files name other files and
// addresses, so they are not here.
constexpr const char* kContainers =
    "asf,avi,dhav,dv,flv,h264,hevc,ivf,jpeg_pipe,m4v,matroska,mjpeg,mov,mpeg,mpegts,mpegvideo,"
    "mpjpeg,mxf,nut,ogg,yuv4mpegpipe";

// libavdevice brings in sound servers and OpenGL, so only cameras pay for it.
const AVInputFormat* camera_format(const std::string& name) {
  static const AVInputFormat* const format = [] {
    void* library = dlopen("libavdevice.so." AV_STRINGIFY(LIBAVDEVICE_VERSION_MAJOR), RTLD_LAZY);
    void* register_all = library != nullptr ? dlsym(library, "avdevice_register_all") : nullptr;
    if (register_all != nullptr) reinterpret_cast<void (*)()>(register_all)();
    return av_find_input_format("v4l2");
  }();
  if (format == nullptr) {
    fail(ErrorCode::unsupported, "{}: cameras need FFmpeg's libavdevice. Install it.", name);
  }
  return format;
}

}  // namespace

void fail_to_read(const ReaderSettings& settings, int status) {
  if (status == AVERROR_EXIT) {
    fail(ErrorCode::network, "{}: no frame came for {:g} s.", settings.name,
         settings.timeout.count());
  }
  const bool remote = settings.kind == SourceKind::http || settings.kind == SourceKind::rtsp;
  const bool unreadable =
      status == AVERROR_INVALIDDATA || status == AVERROR(EINVAL) || status == AVERROR_EOF;
  if (unreadable && settings.kind != SourceKind::camera) {
    fail(ErrorCode::bad_picture,
         "{}: a video is needed, but this is damaged, cut off or something else. Playlists are "
         "not read.",
         settings.name);
  }
  const char* remedy = "";
  if (status == AVERROR_HTTP_UNAUTHORIZED) remedy = " Check the user name and the password.";
  if (status == AVERROR(EIO) && settings.address.starts_with("https:")) {
    remedy = " Is the server's certificate one that this computer trusts?";
  }
  if (settings.kind == SourceKind::camera) {
    remedy = " Is the camera plugged in and free, and are you in the group `video`?";
  }
  fail(remote ? ErrorCode::network : ErrorCode::io, "{}: cannot read it: {}.{}", settings.name,
       cause_of(status), remedy);
}

Owned<AVFormatContext> open_input(const ReaderSettings& settings, AVIOInterruptCB interrupt) {
  std::string address = settings.address;
  const AVInputFormat* format = nullptr;
  Options options{{"format_whitelist", kContainers}, {"protocol_whitelist", "file"}};
  switch (settings.kind) {
    case SourceKind::file:
      // Without this, a colon in the name would choose a protocol.
      address = "file:" + address;
      break;
    case SourceKind::camera:
      format = camera_format(settings.name);
      options.set("format_whitelist", format->name);
      break;
    case SourceKind::http:
      options.set("protocol_whitelist", "http,https,httpproxy,tcp,tls");
      options.set("tls_verify", "1");
      options.set("user_agent", "oncelook");
      break;
    case SourceKind::rtsp:
      options.set("format_whitelist", "rtsp");
      options.set("protocol_whitelist", "rtp,tcp,tls,udp");
      // UDP loses packets, and each loss smears the frames up to the next key frame.
      options.set("rtsp_flags", "prefer_tcp");
      break;
  }
  // Frames that are read to measure the rate would be stale before the first is searched.
  if (settings.kind != SourceKind::file) options.set("fpsprobesize", "3");

  AVFormatContext* opened = avformat_alloc_context();
  if (opened == nullptr) throw std::bad_alloc();
  opened->interrupt_callback = interrupt;
  // A camera's blocking read would not heed the interrupt.
  if (settings.kind == SourceKind::camera) opened->flags |= AVFMT_FLAG_NONBLOCK;
  int status = avformat_open_input(&opened, address.c_str(), format, options.get());
  Owned<AVFormatContext> input(opened);
  if (status >= 0 && settings.kind != SourceKind::camera) {
    if (settings.kind != SourceKind::file && input->duration <= 0) {
      input->max_analyze_duration = AV_TIME_BASE;
    }
    status = avformat_find_stream_info(opened, nullptr);
  }
  if (interrupt.callback(interrupt.opaque) != 0) status = AVERROR_EXIT;
  if (status < 0) fail_to_read(settings, status);
  return input;
}

int orientation_of(const AVStream& stream) {
#if LIBAVCODEC_VERSION_INT >= AV_VERSION_INT(60, 31, 100)
  const AVPacketSideData* entry =
      av_packet_side_data_get(stream.codecpar->coded_side_data, stream.codecpar->nb_coded_side_data,
                              AV_PKT_DATA_DISPLAYMATRIX);
  const uint8_t* bytes = entry != nullptr ? entry->data : nullptr;
#else
  const uint8_t* bytes = av_stream_get_side_data(&stream, AV_PKT_DATA_DISPLAYMATRIX, nullptr);
#endif
  if (bytes == nullptr) return 1;
  // A stored (x, y) shows at (ax + cy, bx + dy).
  const auto* matrix = reinterpret_cast<const int32_t*>(bytes);
  const int64_t a = matrix[0];
  const int64_t b = matrix[1];
  const int64_t c = matrix[3];
  const int64_t d = matrix[4];
  if (std::abs(a) >= std::abs(b)) return a >= 0 ? (d >= 0 ? 1 : 4) : (d >= 0 ? 2 : 3);
  return b > 0 ? (c > 0 ? 5 : 6) : (c > 0 ? 8 : 7);
}

}  // namespace oncelook::av
