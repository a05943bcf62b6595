#include "media/ffmpeg/writer.h"

#include <algorithm>

namespace oncelook::av {
namespace {

// What browsers play from an MP4 file, best first.
const AVCodec* browser_encoder() {
  for (const char* name : {"libx264", "libopenh264", "libvpx-vp9"}) {
    if (const AVCodec* codec = avcodec_find_encoder_by_name(name)) return codec;
  }
  fail(
      ErrorCode::unsupported,
      "To save video, FFmpeg needs libx264, libopenh264 or libvpx, but this one has none of them.");
}

}  // namespace

void Writer::check(int status) const {
  if (status < 0) fail(ErrorCode::io, "{}: cannot write it: {}.", path_.string(), cause_of(status));
}

void Writer::open_encoder(ImageView upright, const Frame& first) {
  const AVCodec* codec = browser_encoder();
  encoder_ = own(avcodec_alloc_context3(codec));
  // Colour at half resolution needs even sides.
  picture_ = new_picture(AV_PIX_FMT_YUV420P, (upright.width + 1) & ~1, (upright.height + 1) & ~1);
  picture_->pts = -1;
  encoder_->width = picture_->width;
  encoder_->height = picture_->height;
  encoder_->pix_fmt = AV_PIX_FMT_YUV420P;
  encoder_->colorspace = picture_->colorspace = AVCOL_SPC_BT709;
  encoder_->color_range = picture_->color_range = AVCOL_RANGE_MPEG;
  encoder_->color_primaries = first.pixels->color_primaries;
  encoder_->color_trc = first.pixels->color_trc;
  if (const AVRational shape = first.pixels->sample_aspect_ratio; shape.num > 0) {
    encoder_->sample_aspect_ratio = first.orientation >= 5 ? av_inv_q(shape) : shape;
  }
  encoder_->time_base = first.time_base;
  encoder_->framerate = first.rate;
  encoder_->max_b_frames = 0;
  if (first.live) encoder_->gop_size = 50;
  encoder_->thread_count = threads_;
  encoder_->flags |= AV_CODEC_FLAG_GLOBAL_HEADER;
  Options options{{"preset", "superfast"}, {"deadline", "realtime"}, {"cpu-used", "8"}};
  if (std::string_view(codec->name) == "libx264") {
    options.set("crf", "24");
  } else {
    constexpr double kBitsPerPixel = 0.15;
    encoder_->bit_rate =
        std::llround(kBitsPerPixel * upright.width * upright.height * av_q2d(first.rate));
  }
  check(avcodec_open2(encoder_.get(), codec, options.get()));
  frame_duration_ = std::max<int64_t>(1, av_rescale_q(1, av_inv_q(first.rate), first.time_base));
}

void Writer::open_file(bool live) {
  const std::string address = "file:" + path_.string();
  AVFormatContext* allocated = nullptr;
  check(avformat_alloc_output_context2(&allocated, nullptr, "mp4", address.c_str()));
  Owned<AVFormatContext> file(allocated);
  AVStream* stream = avformat_new_stream(file.get(), nullptr);
  if (stream == nullptr) throw std::bad_alloc();
  check(avcodec_parameters_from_context(stream->codecpar, encoder_.get()));
  stream->time_base = encoder_->time_base;
  stream->sample_aspect_ratio = encoder_->sample_aspect_ratio;
  sound_stream_ = sound_.add_stream_to(*file);
  check(avio_open(&file->pb, address.c_str(), AVIO_FLAG_WRITE));
  // A recording without end goes in fragments: its index does not grow, and a power cut spares it.
  Options options{
      {"movflags", live ? "frag_keyframe+empty_moov+default_base_moof+skip_trailer" : "faststart"}};
  if (live) file->flags |= AVFMT_FLAG_FLUSH_PACKETS;
  check(avformat_write_header(file.get(), options.get()));
  file_ = std::move(file);
}

void Writer::write(ImageView upright, const DecodedFrame& original) {
  const auto& source = static_cast<const Frame&>(original);
  const bool first = !file_;
  if (first) {
    open_encoder(upright, source);
    open_file(source.live);
  }
  // swscale may read a little past a row, so it gets a padded copy.
  if (!padded_ || padded_->width != upright.width || padded_->height != upright.height) {
    padded_ = new_picture(AV_PIX_FMT_RGB24, upright.width, upright.height);
  }
  av_image_copy_plane(padded_->data[0], padded_->linesize[0], upright.pixels,
                      static_cast<int>(upright.stride), 3 * upright.width, upright.height);
  check(av_frame_make_writable(picture_.get()));
  converter_.convert(*padded_, *picture_);
  const int64_t time = std::max(
      picture_->pts + 1, av_rescale_q(source.pixels->pts, source.time_base, encoder_->time_base));
  if (!first) frame_duration_ = time - picture_->pts;
  picture_->pts = time;
  encode(picture_.get());
  sound_.write_waiting(sound_sink());
}

void Writer::encode(const AVFrame* frame) {
  check(avcodec_send_frame(encoder_.get(), frame));
  const Owned<AVPacket> packet = own(av_packet_alloc());
  int status = 0;
  while ((status = avcodec_receive_packet(encoder_.get(), packet.get())) >= 0) {
    packet->duration = frame_duration_;
    store(*packet, encoder_->time_base, *file_->streams[0]);
  }
  if (status != AVERROR(EAGAIN) && status != AVERROR_EOF) check(status);
}

void Writer::store(AVPacket& packet, AVRational time_base, const AVStream& stream) {
  av_packet_rescale_ts(&packet, time_base, stream.time_base);
  int64_t& latest = stored_until_.at(stream.index);
  if (packet.dts <= latest) return;
  latest = packet.dts;
  packet.stream_index = stream.index;
  check(av_interleaved_write_frame(file_.get(), &packet));
}

SoundTrack::Sink Writer::sound_sink() {
  return [this](AVPacket& packet, AVRational base) { store(packet, base, *sound_stream_); };
}

void Writer::finish() {
  if (!file_) return;
  encode(nullptr);
  sound_.finish(sound_sink());
  check(av_write_trailer(file_.get()));
  check(avio_closep(&file_->pb));
  file_.reset();
}

}  // namespace oncelook::av
