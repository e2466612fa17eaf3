"""A topic of a gigabyte bag, against Python's `rosbags`: the time to read it, and the memory."""

import shutil
import struct
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

from command import EVENSTEP, output_of, peak_megabytes
from rosbags.highlevel import AnyReader
from rosbags.rosbag2 import StoragePlugin, Writer
from rosbags.typesys import Stores, get_typestore

EPOCH = 1_700_000_000 * 10**9
PERIOD = 1_000_000
BAG_BYTES = 10**9
# With images, one of these comes with each so many samples of the IMU.
IMAGE = b"\0\1\0\0" + bytes(range(256)) * 3600
SAMPLES_PER_IMAGE = 33
ROUNDS = 3


def imu(number: int) -> bytes:
    """In CDR. Each tenth message was stamped before the two that were logged ahead of it."""
    stamp = EPOCH + number * PERIOD - (5 * PERIOD // 2 if number % 10 == 9 else 0)
    numbers = [0.0] * 25 + [number % 1000 / 8, 0.5, 9.81] + [0.0] * 9
    return b"\0\1\0\0" + struct.pack("<iII4s37d", *divmod(stamp, 10**9), 4, b"imu", *numbers)


def write_bag(path: Path, size: int, plugin: StoragePlugin, has_images: bool) -> int:
    """Returns the number of samples."""
    store = get_typestore(Stores.ROS2_HUMBLE)
    count = size // (len(imu(0)) + 47 + has_images * len(IMAGE) // SAMPLES_PER_IMAGE)
    with Writer(path, version=9, storage_plugin=plugin) as writer:
        samples = writer.add_connection("/imu", "sensor_msgs/msg/Imu", typestore=store)
        images = writer.add_connection("/camera", "sensor_msgs/msg/Image", typestore=store)
        for number in range(count):
            logged = EPOCH + (number + 1) * PERIOD
            writer.write(samples, logged, imu(number))
            if has_images and number % SAMPLES_PER_IMAGE == 0:
                writer.write(images, logged, IMAGE)
    return count


def with_rosbags(path: Path) -> tuple[float, float]:
    """The seconds that it takes, and the largest sample."""
    began = time.perf_counter()
    with AnyReader([path]) as reader:
        topic = [it for it in reader.connections if it.topic == "/imu"]
        messages = (reader.deserialize(data, it.msgtype) for it, _, data in reader.messages(topic))
        largest = max(message.linear_acceleration.x for message in messages)  # type: ignore[attr-defined]
    return time.perf_counter() - began, largest


def measure(plugin: StoragePlugin, has_images: bool, folder: Path) -> str:
    model = folder / "bag.toml"
    model.write_text(
        """run.dt = "1 ms"
system.equations = "v' = ax"
metrics.largest.max = "ax"
inputs.ax = { file = "bag", topic = "/imu", column = "linear_acceleration.x", arrival = "log_time" }
"""
    )
    peaks = []
    for size in BAG_BYTES // 4, BAG_BYTES:
        shutil.rmtree(folder / "bag", ignore_errors=True)
        count = write_bag(folder / "bag", size, plugin, has_images)
        line: list[object] = [EVENSTEP, "run", model, "--json", "--steps", count]
        peaks.append(peak_megabytes(line))

    ours = theirs = float("inf")
    for _ in range(ROUNDS):
        began = time.perf_counter()
        found = output_of(*line)["metrics"]["largest"]
        ours = min(ours, time.perf_counter() - began)
        seconds, largest = with_rosbags(folder / "bag")
        theirs = min(theirs, seconds)
        # The largest is a late message, which a held signal never shows.
        if found != largest - 1 / 8:
            sys.exit(f"the results differ: {found} against {largest}")
    shutil.rmtree(folder / "bag")
    return (
        f"{count:,} samples in {ours:.3f} s against {theirs:.2f}: speed-up {theirs / ours:.1f} "
        f"(at least 10); {peaks[1]:.0f} MB, and {peaks[0]:.0f} MB for a quarter of it"
    )


MEASURES: list[tuple[str, Callable[[Path], str]]] = [
    ("Bag in MCAP, of an IMU", partial(measure, StoragePlugin.MCAP, False)),
    ("Bag in MCAP, with images", partial(measure, StoragePlugin.MCAP, True)),
    ("Bag in SQLite, of an IMU", partial(measure, StoragePlugin.SQLITE3, False)),
]
