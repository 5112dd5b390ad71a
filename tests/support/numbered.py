"""Videos with each frame's number drawn in, as a row of black and white bars over a marker of what is up and left."""

from concurrent.futures import ThreadPoolExecutor
from fractions import Fraction

import av
import numpy as np

WIDTH, HEIGHT, BITS = 160, 120, 10


def picture(number):
    image = np.full((HEIGHT, WIDTH, 3), 128, np.uint8)
    image[:30, :40] = (255, 0, 0)
    image[100:] = np.repeat([255 * (number >> bit & 1) for bit in range(BITS)], WIDTH // BITS)[:, None]
    return image


def number_in(image):
    """Reads the bars, and insists that the picture is upright."""
    height, width, _ = image.shape
    red, green, _ = image[height // 10, width // 10]
    assert red > 180 > 80 > green
    bars = image[int(0.92 * height), ((np.arange(BITS) + 0.5) / BITS * width).astype(int), 1]
    return sum(1 << bit for bit, grey in enumerate(bars) if grey > 128)


def write(*arguments, **options):
    # Run as root, the AV1 encoder gives its caller's thread real-time priority, and later processes inherit it.
    with ThreadPoolExecutor(1) as thread:
        return thread.submit(_write, *arguments, **options).result()


def _write(path, images, times_s=None, codec="libx264", prepare=None, pixels="yuv420p", **container_options):
    times_s = np.arange(len(images)) / 30 if times_s is None else times_s
    tick = Fraction(1, 30) if path.suffix in (".avi", ".mpg", ".h264") else Fraction(1, 3000)
    options = {"g": "20", "x265-params": "log-level=none"} if codec != "libsvtav1" else {"g": "20", "preset": "12"}
    with av.open(path, "w", **container_options) as container:
        stream = container.add_stream(codec, 30, options, time_base=tick, pix_fmt=pixels, bit_rate=600_000)
        stream.height, stream.width = images[0].shape[:2]
        if prepare:
            prepare(stream)
        for image, time_s in zip(images, times_s, strict=True):
            frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(image), format="rgb24")
            frame.pts, frame.time_base = round(time_s / tick), tick
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return path


def trim(source, path, start_s):
    """Cuts off the start without re-encoding, which leaves frames that are decoded but never shown."""
    with av.open(source) as reader, av.open(path, "w") as writer:
        stream = writer.add_stream_from_template(reader.streams.video[0])
        for packet in reader.demux(video=0):
            if packet.size:
                shift = round(start_s / packet.time_base)
                packet.pts, packet.dts, packet.stream = packet.pts - shift, packet.dts - shift, stream
                writer.mux(packet)
    return path
