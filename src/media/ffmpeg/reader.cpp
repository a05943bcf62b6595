#include "media/ffmpeg/reader.h"

#include <algorithm>
#include <thread>

#include "media/ffmpeg/input.h"
#include "media/ffmpeg/writer.h"

namespace oncelook::av {
namespace {

// Four times the pixels of 8K.
constexpr int64_t kMaxFramePixels = int64_t{1} << 27;
constexpr AVRational kUsualRate{25, 1};
constexpr AVRational kClockTimeBase{1, 90000};

}  // namespace

Reader::Reader(ReaderSettings settings) : settings_(std::move(settings)) {
  const auto interrupt = [](void* self) {
    return static_cast<Reader*>(self)->must_give_up() ? 1 : 0;
  };
  input_ = open_input(settings_, {interrupt, this});
  const int index = av_find_best_stream(input_.get(), AVMEDIA_TYPE_VIDEO, -1, -1, nullptr, 0);
  if (index < 0 || (input_->streams[index]->disposition & AV_DISPOSITION_ATTACHED_PIC) != 0) {
    fail(ErrorCode::bad_picture, "{}: it holds no video, or is cut off before its index.",
         settings_.name);
  }
  video_ = input_->streams[index];
  const bool has_length = input_->duration > 0 || (input_->pb && avio_size(input_->pb) > 0);
  // Some cameras announce a made-up length for Motion JPEG.
  const bool endless = !has_length || av_match_name(input_->iformat->name, "mpjpeg") != 0;
  live = settings_.kind != SourceKind::file && endless;
  rate_ = av_guess_frame_rate(input_.get(), video_, nullptr);
  if (rate_.num <= 0 || rate_.den <= 0 || av_q2d(rate_) > 1000) rate_ = kUsualRate;
  if (!live) {
    const double seconds = std::max(0.0, static_cast<double>(input_->duration) / AV_TIME_BASE);
    frame_count = video_->nb_frames > 0 ? video_->nb_frames : std::llround(seconds * av_q2d(rate_));
  }
  timed_by_clock_ =
      live && av_match_name(input_->iformat->name, "h264,hevc,jpeg_pipe,mjpeg,mpjpeg");
  time_base_ = timed_by_clock_ ? kClockTimeBase : video_->time_base;
  if (!live && input_->start_time != AV_NOPTS_VALUE) {
    shift_ = -av_rescale_q(input_->start_time, AV_TIME_BASE_Q, time_base_);
  }
  open_decoder();

  if (settings_.sound_to == nullptr) return;
  sound_ = &static_cast<Writer*>(settings_.sound_to)->sound();
  const int sound = av_find_best_stream(input_.get(), AVMEDIA_TYPE_AUDIO, -1, index, nullptr, 0);
  if (sound >= 0 && sound_->offer(*input_->streams[sound])) sound_index_ = sound;
}

bool Reader::must_give_up() const {
  return settings_.stop.stop_requested() ||
         (settings_.kind != SourceKind::file && Clock::now() - waiting_since_ > settings_.timeout);
}

void Reader::open_decoder() {
  const AVCodecParameters& stream = *video_->codecpar;
  if (int64_t{stream.width} * stream.height > kMaxFramePixels) {
    fail(ErrorCode::too_large, "{}: the limit is {} million pixels, but a frame is {}x{}.",
         settings_.name, kMaxFramePixels / 1'000'000, stream.width, stream.height);
  }
  decoder_ = new_decoder(stream, video_->time_base);
  if (!decoder_) {
    fail(ErrorCode::unsupported, "{}: this FFmpeg cannot decode {}. Convert the video to H.264.",
         settings_.name, avcodec_get_name(stream.codec_id));
  }
  decoder_->max_pixels = kMaxFramePixels;
  // Each thread that takes whole frames holds one back. On a few cores the network fills them all.
  decoder_->thread_count = live ? 1 : std::clamp(settings_.threads / 2, 1, 8);
  const int status = avcodec_open2(decoder_.get(), nullptr, nullptr);
  if (status < 0) fail_to_read(settings_, status);
}

std::unique_ptr<DecodedFrame> Reader::next() {
  waiting_since_ = Clock::now();
  auto frame = std::make_unique<Frame>();
  AVFrame& pixels = *frame->pixels;
  while (!settings_.stop.stop_requested()) {
    const int status = avcodec_receive_frame(decoder_.get(), &pixels);
    if (status == AVERROR_EOF || (status == AVERROR(EAGAIN) && end_status_ != 0)) {
      check_ending();
      break;
    }
    if (status == AVERROR(EAGAIN)) {
      feed_decoder();
    } else if (status < 0 || (!live && pixels.decode_error_flags != 0)) {
      // A recording may begin between key frames, and that is no damage.
      damaged_ = damaged_ || frames_ > 0;
    } else {
      ++frames_;
      pixels.sample_aspect_ratio = av_guess_sample_aspect_ratio(input_.get(), video_, &pixels);
      frame->orientation = orientation_of(*video_);
      frame->rate = rate_;
      frame->live = live;
      set_time(*frame);
      return frame;
    }
  }
  return nullptr;
}

void Reader::feed_decoder() {
  Owned<AVPacket> packet = own(av_packet_alloc());
  const int status = must_give_up() ? AVERROR_EXIT : av_read_frame(input_.get(), packet.get());
  if (status == AVERROR(EAGAIN)) return std::this_thread::sleep_for(std::chrono::milliseconds(2));
  if (status < 0) {
    end_status_ = must_give_up() ? AVERROR_EXIT : status;
    avcodec_send_packet(decoder_.get(), nullptr);
    return;
  }
  if (const int64_t time = std::max(packet->pts, packet->dts); time != AV_NOPTS_VALUE) {
    const double unit = av_q2d(input_->streams[packet->stream_index]->time_base);
    read_until_ = std::max(read_until_, unit * (1.0 * time + 1.0 * packet->duration));
  }
  const bool cut = !live && (packet->flags & AV_PKT_FLAG_CORRUPT) != 0;
  // Joined transport streams have whole packets with this flag, so the decoder is their judge.
  if (cut && !av_match_name(input_->iformat->name, "mpegts")) {
    damaged_ = true;
  } else if (packet->stream_index == sound_index_) {
    pass_on_sound(std::move(packet));
  } else if (packet->stream_index == video_->index && packet->size > 0) {
    if (avcodec_send_packet(decoder_.get(), packet.get()) < 0 && frames_ > 0) damaged_ = true;
  }
}

void Reader::pass_on_sound(Owned<AVPacket> packet) {
  if (!shift_ || packet->pts == AV_NOPTS_VALUE) return;
  const AVRational base = input_->streams[sound_index_]->time_base;
  packet->dts = packet->pts += av_rescale_q(*shift_, time_base_, base);
  sound_->push(std::move(packet), base);
}

void Reader::set_time(Frame& frame) {
  const auto ticks = [this](double seconds) { return std::llround(seconds / av_q2d(time_base_)); };
  const int64_t step = std::max<int64_t>(1, ticks(1 / av_q2d(rate_)));
  int64_t expected = last_time_ ? *last_time_ + step : 0;
  if (live && (timed_by_clock_ || !last_time_)) {
    Clock::time_point& start = *settings_.first_frame_at;
    const Clock::time_point now = Clock::now();
    if (start == Clock::time_point()) start = now;
    expected = ticks(std::chrono::duration<double>(now - start).count());
  }
  int64_t time = expected;
  if (const int64_t given = frame.pixels->best_effort_timestamp;
      given != AV_NOPTS_VALUE && !timed_by_clock_) {
    // Times start afresh where recordings were joined, or a camera has set its clock.
    const bool jumps = shift_ && (given + *shift_ < expected - step - ticks(0.5) ||
                                  (live && given + *shift_ > expected + ticks(60)));
    if (!shift_ || jumps) shift_ = expected - given;
    time = given + *shift_;
  }
  last_time_ = frame.pixels->pts = std::max(time, last_time_.value_or(-1) + 1);
  frame.time_base = time_base_;
  frame.seconds = static_cast<double>(frame.pixels->pts) * av_q2d(time_base_);
}

// Whether the header promises more than the file has.
bool Reader::ends_early() const {
  const int64_t size = input_->pb != nullptr ? avio_size(input_->pb) : 0;
  if (const int entries = avformat_index_get_entries_count(video_); size > 0 && entries > 0) {
    const AVIndexEntry& last = *avformat_index_get_entry(video_, entries - 1);
    if (last.pos + last.size > size) return true;
  }
  if (!av_match_name("matroska", input_->iformat->name) || input_->duration <= 0) return false;
  const double slack = 0.1 + 2 / av_q2d(rate_);
  return input_->duration_estimation_method == AVFMT_DURATION_FROM_STREAM &&
         read_until_ + slack < static_cast<double>(input_->duration) / AV_TIME_BASE;
}

void Reader::check_ending() const {
  if (live && end_status_ == AVERROR_EOF) {
    fail(ErrorCode::network, "{}: the stream ended.", settings_.name);
  }
  if (live || (end_status_ != AVERROR_EOF && end_status_ != AVERROR_INVALIDDATA)) {
    fail_to_read(settings_, end_status_);
  }
  if (frames_ == 0 || damaged_ || end_status_ != AVERROR_EOF || ends_early()) {
    fail(ErrorCode::bad_picture,
         "{}: this video is damaged or cut off; {} frames could be read. Is the copy complete?",
         settings_.name, frames_);
  }
}

}  // namespace oncelook::av
