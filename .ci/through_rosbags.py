"""Bags that Python's `rosbags` writes must read back exactly, and published logs as its readers have them.

The published ones are under `robots` in the folder that EVENSTEP_DATA names.
Usage: through_rosbags.py EVENSTEP [SEEDS]
"""

import json
import os
import random
import shutil
import sqlite3
import subprocess
import sys
import tempfile
from contextlib import closing
from pathlib import Path

import numpy as np
import pyulog
import zstandard
from mcap.writer import CompressionType
from mcap.writer import Writer as McapWriter
from rosbags.highlevel import AnyReader
from rosbags.rosbag2 import CompressionFormat, CompressionMode, StoragePlugin, Writer
from rosbags.typesys import Stores, get_types_from_msg, get_typestore

EVENSTEP = Path(sys.argv[1]).resolve()
EXAMPLES = Path(__file__).resolve().parents[1] / "examples/ros"
SEEDS = int(sys.argv[2]) if len(sys.argv) > 2 else 60
NUMBERS = [f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)]
NUMBERS += ["bool", "float32", "float64"]
# A date whose nanoseconds no double holds.
EPOCH = 1_700_000_000_123_456_789
MILLI = 1_000_000
COMMON = get_typestore(Stores.ROS2_HUMBLE)
POINT = "geometry_msgs/msg/PointStamped"


def run(keys, settings, *flags):
    """The model's one input has those keys. Gives its signals' columns, and the notes or the error."""
    Path("m.toml").write_text(f"run = {{ {settings} }}\n[inputs.a]\n{keys}")
    line = [EVENSTEP, *(flags or ["run", "m.toml"]), "-o", "-"]
    done = subprocess.run(line, capture_output=True, text=True, check=False, timeout=120)
    assert done.returncode in (0, 2), done.stderr
    rows = [[float(cell) for cell in row.split(",")[1:]] for row in done.stdout.splitlines()[1:]]
    return [list(column) for column in zip(*rows, strict=True)], done.stderr


def columns_key(names):
    return "".join(f"columns.c{place} = {json.dumps(name)}\n" for place, name in enumerate(names))


def random_types(dice):
    """By name, each field's name, type and brackets. A type uses only those before it."""
    types = {"demo/msg/T0": []}
    for number in range(1, dice.randint(2, 5)):
        kinds = [*NUMBERS, "string", "string<=9", *types, *types]
        brackets = ["", "", "", "[1]", "[3]", "[]", "[<=4]"]
        count = dice.randint(1, 6)
        fields = [(f"f{it}", dice.choice(kinds), dice.choice(brackets)) for it in range(count)]
        types[f"demo/msg/T{number}"] = fields
    return types | {"demo/msg/Top": [("all", [*types][-1], ""), ("last", "float64", "")]}


def msg_text(fields):
    return "".join(f"{kind.replace('/msg', '')}{size} {name}\n" for name, kind, size in fields)


def idl_text(types):
    def member(name, kind, size):
        own = {"bool": "boolean", "float32": "float", "float64": "double", "string<=9": "string<9>"}
        kind = own.get(kind, kind.replace("/", "::"))
        if size in ("[]", "[<=4]"):
            return f"sequence<{kind}{', 4' if '4' in size else ''}> {name};"
        return f"{kind} {name}{size};"

    def section(name, fields):
        members = "".join(member(*field) for field in fields) or "uint8 nothing;"
        struct = (
            f"module demo {{ module msg {{ struct {name.split('/')[-1]} {{ {members} }}; }}; }};"
        )
        return f"{'=' * 80}\nIDL: {name}\n{struct}\n"

    return "".join(section(name, fields) for name, fields in types.items())


def random_value(dice, store, types, kind):
    def field(kind, size):
        if not size:
            return random_value(dice, store, types, kind)
        count = dice.randint(0, 4) if size in ("[]", "[<=4]") else int(size[1])
        items = [random_value(dice, store, types, kind) for _ in range(count)]
        return np.array(items, dtype=kind) if kind in NUMBERS else items

    if kind in types:
        return store.types[kind](**{name: field(*rest) for name, *rest in types[kind]})
    if kind.startswith("string"):
        return "é" * dice.randint(0, 1) + "x" * dice.randint(0, 7)
    if kind.startswith("float"):
        return float(np.dtype(kind).type(dice.gauss(0, 1) * 10.0 ** dice.randint(-30, 30)))
    if kind == "bool":
        return dice.random() < 0.5
    return dice.randint(np.iinfo(kind).min, np.iinfo(kind).max)


def numbers_in(value, path=""):
    """Each number in a message, by its path."""
    if hasattr(value, "__msgtype__"):
        names = [
            it for it in vars(value) if it.islower() and not it.startswith(("__", "structure"))
        ]
        parts = [(f"{path}.{name}".lstrip("."), getattr(value, name)) for name in names]
    elif isinstance(value, list | np.ndarray):
        parts = [(f"{path}[{index}]", item) for index, item in enumerate(value)]
    else:
        return {} if isinstance(value, str) else {path: float(value)}
    return {name: number for own, part in parts for name, number in numbers_in(part, own).items()}


def held_columns(messages):
    """By path, a value for each message. One that it lacks is held, and the first counts from the start."""
    rows = [numbers_in(message) for message in messages]
    columns = {}
    for name in {name: None for row in rows for name in row}:
        value = next(row[name] for row in rows if name in row)
        columns[name] = [value := row.get(name, value) for row in rows]
    return columns


def write_bag(path, store, kind, records, plugin, packing=CompressionMode.NONE):
    shutil.rmtree(path, ignore_errors=True)
    writer = Writer(path, version=9, storage_plugin=plugin)
    if packing != CompressionMode.NONE:
        writer.set_compression(packing, CompressionFormat.ZSTD)
    with writer:
        other = writer.add_connection("/other", "std_msgs/msg/String", typestore=COMMON)
        own = writer.add_connection("/a", kind, typestore=store)
        for logged, data in records:
            writer.write(other, logged, b"\0\1\0\0\2\0\0\0a\0")
            writer.write(own, logged, data)
    return next(it for it in Path(path).iterdir() if it.suffix != ".yaml")


def write_mcap(path, kind, language, definition, records, **options):
    with open(path, "wb") as file:
        writer = McapWriter(file, chunk_size=2000, **options)
        writer.start()
        schema = writer.register_schema(kind, language, definition.encode())
        channels = [writer.register_channel(topic, "cdr", schema) for topic in ("/a", "/other")]
        for logged, data in records:
            writer.add_message(channels[0], logged, bytes(data), logged)
            writer.add_message(channels[1], logged, bytes(logged // MILLI % 7 * 900), logged)
        writer.finish()


def drop_definitions(path):
    with closing(sqlite3.connect(path)) as database:
        database.execute("DROP TABLE message_definitions")


def a_random_type_reads_back(seed):
    dice = random.Random(seed)
    types = random_types(dice)
    store = get_typestore(Stores.EMPTY)
    for name, fields in types.items():
        store.register(get_types_from_msg(msg_text(fields), name))
    kind = "demo/msg/Top"
    messages = [random_value(dice, store, types, kind) for _ in range(12)]
    records = [
        (EPOCH + number * MILLI, store.serialize_cdr(it, kind, little_endian=dice.random() < 0.5))
        for number, it in enumerate(messages)
    ]

    keys = "file = 'bag'\n"
    match seed % 6:
        case 0 | 1:
            packing = dice.choice([CompressionMode.NONE, CompressionMode.MESSAGE])
            write_bag("bag", store, kind, records, [*StoragePlugin][seed % 2], packing)
        case 2:
            drop_definitions(write_bag("bag", store, kind, records, StoragePlugin.SQLITE3))
            shutil.rmtree("demo", ignore_errors=True)
            os.makedirs("demo/msg")
            for name, fields in types.items():
                Path(f"{name}.msg").write_text(msg_text(fields))
            keys += f"definitions = ['{dice.choice(['demo', 'demo/msg'])}']\n"
        case _:
            languages = [("ros2msg", store.generate_msgdef(kind, ros_version=2)[0])]
            languages.append(("ros2idl", idl_text(types)))
            options = {"compression": [*CompressionType][seed % 3]}
            for option in "use_chunking", "enable_crcs", "repeat_channels", "repeat_schemas":
                options[option] = dice.random() < 0.7
            write_mcap("a.mcap", kind, *dice.choice(languages), records, **options)
            keys = "file = 'a.mcap'\n"

    expected = held_columns(messages)
    names = dice.sample([*expected], min(len(expected), 40))
    found, said = run(f"{keys}topic = '/a'\n{columns_key(names)}", "dt = '1 ms', steps = 11")
    assert found == [expected[name] for name in names], (seed, said)


def point(stamp, x):
    header = COMMON.types["std_msgs/msg/Header"]
    time = COMMON.types["builtin_interfaces/msg/Time"](*divmod(stamp, 10**9))
    place = COMMON.types["geometry_msgs/msg/Point"](x, 0, 0)
    return COMMON.serialize_cdr(COMMON.types[POINT](header(time, "map"), place), POINT)


def points(times, keys, settings, plugin=StoragePlugin.MCAP):
    """Message n has x = n, and its stamp and time of logging from `times`."""
    records = [(logged, point(stamp, x)) for x, (stamp, logged) in enumerate(times)]
    write_bag("bag", COMMON, POINT, records, plugin)
    found, said = run(f"file = 'bag'\ntopic = 'a'\ncolumn = 'point.x'\n{keys}", settings)
    return found[0] if found else None, said


def stamps_are_exact_and_arrivals_are_real():
    nanos = [(EPOCH + 2 * it, EPOCH + 10**9) for it in range(3)]
    assert points(nanos, "", "dt = '1 ns', steps = 4")[0] == [0, 0, 1, 1, 2]

    # Message 1 is overtaken, so a held signal never shows it.
    late = [(0, 1), (2, 3), (1, 4), (3, 6)]
    late = [(EPOCH + stamp * MILLI, EPOCH + logged * MILLI) for stamp, logged in late]
    for plugin in StoragePlugin:
        assert points(late, "", "dt = '1 ms', steps = 3", plugin)[0] == [0, 2, 1, 3]
        keys = "arrival = 'log_time'\ndefault = -1"
        assert points(late, keys, "dt = '1 ms', steps = 6", plugin)[0] == [-1, 0, 0, 1, 1, 1, 3]

    found, said = points([(0, logged) for _, logged in late], "", "dt = '1 ms', steps = 3")
    assert found == [0, 0, 1, 2] and "the times of logging are the stamps" in said, said
    found, said = points([(0, EPOCH), *late[1:]], "", "dt = '1 ms', steps = 2")
    assert found == [2, 1, 3] and "with no stamp" in said, said
    again = [(it % 50 * MILLI, EPOCH + it * MILLI) for it in range(100)]
    assert "starts again at message 51" in points(again, "", "dt = '1 ms', steps = 2")[1]


def replayed_without(folder):
    """Logs a live run of the last model, removes its bag, and gives the columns of the replay."""
    live = [EVENSTEP, "live", "m.toml", "--speed", "max", "--log", "live.mcap"]
    subprocess.run(live, capture_output=True, check=True)
    shutil.rmtree(folder)
    return run("", "", "replay", "live.mcap")[0]


def joints_are_picked_by_name():
    dice = random.Random(0)
    kind = "sensor_msgs/msg/JointState"
    records = []
    for number in range(20):
        names = dice.sample(["hip", "knee", "ankle"], 3)
        position = np.array([number * len(name) for name in names], dtype=float)
        header = COMMON.deserialize_cdr(point(EPOCH + number * MILLI, 0), POINT).header
        joints = COMMON.types[kind](header, names, position, position[:0], position[:0])
        records.append((EPOCH, COMMON.serialize_cdr(joints, kind)))
    write_bag("bag", COMMON, kind, records, StoragePlugin.MCAP)
    keys = "file = 'bag'\ntopic = 'a'\n" + columns_key(
        ["position[name=knee]", "position[name=hip]"]
    )
    assert run(keys, "dt = '1 ms', steps = 19")[0] == [[*range(0, 80, 4)], [*range(0, 60, 3)]]


def split_cut_and_bare_bags_are_read():
    keys = "topic = '/a'\ncolumn = 'point.x'\n"
    records = [(EPOCH + it * MILLI, point(EPOCH + it * MILLI, it)) for it in range(3000)]
    settings = "dt = '1 ms', steps = 2999"
    for plugin in StoragePlugin:
        shutil.rmtree("split", ignore_errors=True)
        os.mkdir("split")
        for part in range(12):
            file = write_bag("bag", COMMON, POINT, records[250 * part :][:250], plugin)
            if plugin == StoragePlugin.SQLITE3:
                drop_definitions(file)
            file.rename(f"split/run_{part}{file.suffix}")
        found, said = run(f"file = 'split'\n{keys}", settings)
        assert found == [list(range(3000))] and "note" not in said, said

        # A live run's log holds the whole folder.
        assert replayed_without("split") == found

        file = write_bag("bag", COMMON, POINT, records, plugin)
        whole = file.read_bytes()
        for share in 0.31, 0.55:
            Path("cut").write_bytes(whole[: int(share * len(whole))])
            [found], said = run(f"file = 'cut'\n{keys}", settings)
            last = int(found[-1])
            assert found == [min(it, last) for it in range(3000)] and "cut short" in said, said
            assert 0.7 * share < last / 3000 < 1.4 * share, (plugin, share, last)

    # A recorder that is killed leaves its messages in SQLite's write-ahead log.
    file = write_bag("bag", COMMON, POINT, records[:5], StoragePlugin.SQLITE3)
    with closing(sqlite3.connect(file, isolation_level=None)) as database:
        database.execute("PRAGMA journal_mode = WAL")
        insert = "INSERT INTO messages (topic_id, timestamp, data) VALUES (2, ?, ?)"
        database.execute(insert, (records[5][0], bytes(records[5][1])))
        shutil.copytree("bag", "killed")
    assert run(f"file = 'killed'\n{keys}", "dt = '1 ms', steps = 5")[0] == [list(range(6))]
    assert replayed_without("killed") == [list(range(6))]

    file = write_bag("bag", COMMON, POINT, records[:5], StoragePlugin.MCAP, CompressionMode.FILE)
    assert "zstd -d" in run(f"file = 'bag'\n{keys}", settings)[1]
    file.with_suffix("").write_bytes(
        zstandard.ZstdDecompressor().stream_reader(file.read_bytes()).read()
    )
    assert run(f"file = 'bag'\n{keys}", "dt = '1 ms', steps = 4")[0] == [list(range(5))]

    lying = [(EPOCH, bytes(records[0][1][:12]) + b"\xff\xff\xff\xff" + bytes(40))]
    write_bag("bag", COMMON, POINT, lying, StoragePlugin.MCAP)
    assert "message 1 of `/a` is shorter than its type" in run(f"file = 'bag'\n{keys}", settings)[1]


def held_at_ticks(stamps, values, dt, steps):
    """What a run from the first stamp shows. A value that is not finite is missing."""
    order = np.argsort(stamps, kind="stable")
    stamps, values = np.array(stamps)[order], np.array(values, dtype=float)[order]
    ticks = stamps[0] + dt * np.arange(steps + 1)
    is_known = np.isfinite(values)
    latest = np.searchsorted(stamps[is_known], ticks, side="right") - 1
    return values[is_known][np.maximum(latest, 0)].tolist()


def assert_agrees(keys, stamps, columns):
    """The stamps are in nanoseconds."""
    steps = 3 * len(stamps)
    dt = (max(stamps) - min(stamps)) // steps + 1
    settings = f"dt = '{dt} ns', steps = {steps}, origin = 'first-sample'"
    found, said = run(keys + columns_key(columns), settings)
    assert found == [held_at_ticks(stamps, it, dt, steps) for it in columns.values()], (keys, said)
    return len(stamps) * len(columns)


def published_logs_agree(folder):
    compared = 0
    for bag in folder.glob("*.mcap"):
        with AnyReader([bag]) as reader:
            for topic in [it for it in reader.connections if it.msgcount]:
                records = [*reader.messages([topic])]
                columns = held_columns([reader.deserialize(it[2], topic.msgtype) for it in records])
                # `rosbags` gives a `byte` a sign, though its default in this bag is 255.
                for name in [it for it in columns if "byte_value" in it]:
                    columns[name] = [value % 256 for value in columns[name]]
                if columns:
                    keys = f"file = '{bag}'\ntopic = '{topic.topic}'\n"
                    compared += assert_agrees(keys, [it[1] for it in records], columns)
    for log in folder.glob("*.ulg"):
        for topic in pyulog.ULog(str(log)).data_list:
            names = [it.field_name for it in topic.field_data if it.type_str != "char"]
            names = [it for it in names if "_padding" not in it]
            columns = {it: topic.data[it] for it in names if np.isfinite(topic.data[it]).any()}
            keys = f"file = '{log}'\ntopic = '{topic.name}'\ninstance = {topic.multi_id}\n"
            compared += assert_agrees(
                keys, [1000 * int(it) for it in columns["timestamp"]], columns
            )
    assert compared > 100_000, compared
    print(f"{compared} published values agree")

    # The manual's filter follows the autopilot's own estimate.
    shutil.copy(folder / "sample_log_small.ulg", "flight.ulg")
    shutil.copy(EXAMPLES / "px4-attitude.toml", "m.toml")
    summary = subprocess.run([EVENSTEP, "run", "m.toml", "--json"], capture_output=True, check=True)
    errors = json.loads(summary.stdout)["metrics"]
    assert errors["roll"] < 0.2 and errors["pitch"] < 0.05, errors


def main():
    for seed in range(SEEDS):
        a_random_type_reads_back(seed)
    stamps_are_exact_and_arrivals_are_real()
    joints_are_picked_by_name()
    split_cut_and_bare_bags_are_read()
    print("rosbags agrees")
    if PUBLISHED.is_dir():
        published_logs_agree(PUBLISHED)


PUBLISHED = Path(os.environ.get("EVENSTEP_DATA", "/nowhere"), "robots").resolve()
with tempfile.TemporaryDirectory() as scratch:
    os.chdir(scratch)
    main()
