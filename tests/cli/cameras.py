"""Stand-ins for network cameras, on loopback: Motion JPEG over HTTP, and H.264 over RTSP."""

import base64
import contextlib
import itertools
import socket
import socketserver
import struct
import threading
import time

LOGIN = "admin:hunter2"


class Camera:
    """Serves `frames` in a loop to those who give LOGIN. It can be stopped and started again."""

    def __init__(self, scheme, frames, pause=0.02):
        self.scheme, self.frames, self.pause = scheme, frames, pause
        self.port, self.stalled, self.server = 0, False, None
        self.start()
        self.address = f"{scheme}://{LOGIN}@127.0.0.1:{self.port}/live"

    def start(self):
        server = socketserver.ThreadingTCPServer(("127.0.0.1", self.port), Handler, False)
        server.allow_reuse_address, server.camera, server.running = True, self, True
        server.server_bind()
        server.server_activate()
        self.server, self.port = server, server.server_address[1]
        threading.Thread(target=server.serve_forever, args=[0.02]).start()

    def stop(self):
        self.server.running = False
        self.server.shutdown()
        self.server.server_close()


class Handler(socketserver.StreamRequestHandler):
    def handle(self):
        self.request.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        with contextlib.suppress(OSError):
            while self.answer():
                pass

    def answer(self):
        lines = list(itertools.takewhile(str.strip, map(bytes.decode, self.rfile)))
        if not lines:
            return False
        method = lines[0].split()[0]
        headers = dict(line.strip().split(": ", 1) for line in lines[1:])
        version = "HTTP/1.0" if method == "GET" else "RTSP/1.0"

        def reply(*fields, status="200 OK", body=""):
            head = [f"{version} {status}", f"CSeq: {headers.get('CSeq', 0)}", *fields]
            self.wfile.write(("\r\n".join(head) + "\r\n\r\n" + body).encode())

        if headers.get("Authorization") != "Basic " + base64.b64encode(LOGIN.encode()).decode():
            reply('WWW-Authenticate: Basic realm="camera"', status="401 Unauthorized")
            return method != "GET"
        if method == "GET":
            reply("Content-Type: multipart/x-mixed-replace; boundary=frame")
            return self.send_frames(jpeg_part)
        if method == "DESCRIBE":
            sdp = "v=0\r\ns=camera\r\nm=video 0 RTP/AVP 96\r\na=rtpmap:96 H264/90000\r\n"
            reply("Content-Type: application/sdp", f"Content-Length: {len(sdp)}", body=sdp)
        else:
            reply("Session: 1", "Transport: RTP/AVP/TCP;unicast;interleaved=0-1")
        return method != "PLAY" or self.send_frames(rtp_packets)

    def send_frames(self, wrap):
        camera, counter = self.server.camera, itertools.count()
        for number, frame in enumerate(itertools.cycle(camera.frames)):
            while camera.stalled and self.server.running:
                time.sleep(0.01)
            if not self.server.running:
                break
            self.wfile.write(wrap(frame, round(number * camera.pause * 90000), counter))
            time.sleep(camera.pause)
        return False


def jpeg_part(jpeg, _ticks, _counter):
    head = f"--frame\r\nContent-Type: image/jpeg\r\nContent-Length: {len(jpeg)}\r\n\r\n"
    return head.encode() + jpeg + b"\r\n"


def rtp_packets(frame, ticks, counter):
    """A packet for each NAL unit (RFC 6184), interleaved on the RTSP connection."""
    units = [unit.rstrip(b"\0") for unit in frame.split(b"\0\0\1")[1:]]
    packets = b""
    for i, unit in enumerate(units):
        kind = 96 | (128 if i == len(units) - 1 else 0)
        header = struct.pack(">BBHII", 128, kind, next(counter) % 65536, ticks, 1)
        packets += struct.pack(">cBH", b"$", 0, len(header) + len(unit)) + header + unit
    return packets
