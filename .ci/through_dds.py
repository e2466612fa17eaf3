"""Live ROS 2 topics against Cyclone DDS.

DDS multicasts and listens on every address, so this runs only in a network namespace of its own.
It needs `unshare`, `ip` and Python's `cyclonedds`. Usage: through_dds.py EVENSTEP
"""

import json
import os
import socket
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

EXAMPLES = Path(__file__).resolve().parents[1] / "examples/ros"
EVENSTEP = Path(sys.argv[1]).resolve()
ISOLATED = ["unshare", "--net", *(["--map-root-user"] if os.getuid() else [])]

if "--isolated" not in sys.argv:
    if subprocess.run([*ISOLATED, "ip", "link"], capture_output=True, check=False).returncode:
        print("Skipped: this machine allows no network namespace.")
        sys.exit()
    os.execvp("unshare", [*ISOLATED, sys.executable, __file__, str(EVENSTEP), "--isolated"])

assert [name for _, name in socket.if_nameindex()] == ["lo"]
subprocess.run(["ip", "link", "set", "lo", "up", "multicast", "off"], check=True)
os.environ["ROS_DOMAIN_ID"] = "7"
os.environ["CYCLONEDDS_URI"] = (
    "<General><AllowMulticast>false</AllowMulticast></General><Discovery>"
    "<ParticipantIndex>auto</ParticipantIndex><Peers><Peer address='127.0.0.1'/></Peers></Discovery>"
)
sys.path.insert(0, str(EXAMPLES))
sys.dont_write_bytecode = True

from balance_ros import Float64, Header, JointState
from cyclonedds.core import Policy, Qos
from cyclonedds.domain import DomainParticipant
from cyclonedds.idl import IdlStruct
from cyclonedds.idl.types import float64, int32, uint32
from cyclonedds.pub import DataWriter
from cyclonedds.sub import DataReader
from cyclonedds.topic import Topic

RELIABLE = Policy.Reliability.Reliable(10**9)
BEST_EFFORT = Policy.Reliability.BestEffort
ECHO = """
run = { dt = "10 ms", duration = 1 }
inputs.a = { topic = "/reliable", type = "std_msgs/msg/Float64" }
inputs.b = { topic = "best_effort", type = "geometry_msgs/PointStamped", column = "point.y" }
[publish."/joints"]
type = "sensor_msgs/msg/JointState"
rate = "20 Hz"
fields = { header.frame_id = "base", name = ["one"], position = "[t/3, 2]", "effort[1]" = "a" }
"""


@dataclass
class Clock(IdlStruct, typename="rosgraph_msgs::msg::dds_::Clock_"):
    sec: int32
    nanosec: uint32


@dataclass
class PointStamped(IdlStruct, typename="geometry_msgs::msg::dds_::PointStamped_"):
    header: Header
    x: float64
    y: float64
    z: float64


def live(model, *flags, **environment):
    line = [EVENSTEP, "live", model, "--ros", "--json", *flags]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    return subprocess.Popen(line, text=True, env=os.environ | environment, **pipes)


def finished(run):
    summary, notes = run.communicate(timeout=60)
    assert run.returncode == 0, notes
    return json.loads(summary), notes


def assert_replays(summary):
    line = [EVENSTEP, "replay", "live.mcap", "--json"]
    replayed = subprocess.run(line, capture_output=True, text=True, check=True)
    assert json.loads(replayed.stdout)["hash"] == summary["hash"]


def the_pole_is_balanced():
    controller = subprocess.Popen([sys.executable, EXAMPLES / "balance_ros.py"])
    try:
        flags = ["--duration", "6", "--ros-wait", "30s", "--log", "live.mcap"]
        summary, notes = finished(live(EXAMPLES / "cart-pole.toml", *flags))
    finally:
        controller.terminate()
        controller.wait(timeout=30)
    assert abs(summary["final"]["θ"]) < 0.01 and abs(summary["final"]["x"]) < 0.05, (summary, notes)
    assert_replays(summary)


def both_reliabilities_match_and_stamps_are_model_time():
    participant = DomainParticipant(7)

    def end(kind, topic, message, reliability):
        qos = Qos(reliability, Policy.History.KeepLast(1000))
        return kind(participant, Topic(participant, f"rt/{topic}", message), qos)

    joints = [end(DataReader, "joints", JointState, it) for it in (RELIABLE, BEST_EFFORT)]
    clock = end(DataReader, "clock", Clock, BEST_EFFORT)
    reliable = end(DataWriter, "reliable", Float64, RELIABLE)
    best_effort = end(DataWriter, "best_effort", PointStamped, BEST_EFFORT)
    Path("echo.toml").write_text(ECHO)

    def run_with(stamp):
        run = live("echo.toml", "--ros-wait", "30s", "--log", "live.mcap", "-o", "rows.csv")
        while run.poll() is None:
            reliable.write(Float64(0.1))
            best_effort.write(PointStamped(Header(*stamp, "camera"), 1, 2.5, 3))
            time.sleep(0.02)
        summary, notes = finished(run)
        assert summary["final"] == {"a": 0.1, "b": 2.5}, (summary, notes)
        assert_replays(summary)
        rows = [line.split(",") for line in Path("rows.csv").read_text().splitlines()[1:]]
        return next(float(t) for t, _, b in rows if float(b)), notes

    # A sample waits for the time of its stamp.
    assert run_with((0, 900_000_000))[0] == 0.9
    for reader in joints:
        found = [it for it in reader.take(1000) if isinstance(it, JointState)]
        stamps = [it.header.sec * 10**9 + it.header.nanosec for it in found]
        assert stamps == list(range(0, 10**9 + 1, 50_000_000)), stamps
        assert found[-1] == JointState(Header(1, 0, "base"), ["one"], [1 / 3, 2], [], [0, 0.1])
    ticks = [it.sec * 10**9 + it.nanosec for it in clock.take(1000) if isinstance(it, Clock)]
    assert ticks == list(range(0, 10**9 + 1, 10_000_000)), ticks

    first, notes = run_with((int(time.time()), 0))
    assert first < 0.5 and "are dates" in notes, notes

    # Another domain hears nothing, and another type is named.
    summary, notes = finished(live("echo.toml", "--ros-wait", "1s", ROS_DOMAIN_ID="8"))
    assert "no subscriber of /joints, no publisher of /reliable" in notes, notes
    Path("echo.toml").write_text(ECHO.replace("msg/Float64", "msg/Int64"))
    run = live("echo.toml")
    while run.poll() is None:
        reliable.write(Float64(0.1))
        time.sleep(0.02)
    summary, notes = finished(run)
    assert summary["final"]["a"] == 0 and "has the type std_msgs/msg/Float64" in notes, notes


def a_network_must_be_chosen():
    for words in "link add one type veth peer name two", "address add 192.0.2.1/24 dev one":
        if subprocess.run(["ip", *words.split()], capture_output=True, check=False).returncode:
            print("Skipped the choice of network: this machine cannot add an interface.")
            return
    refused = live("echo.toml")
    assert "--ros-network localhost" in refused.communicate()[1] and refused.returncode == 2
    assert "lo and one" in live("echo.toml", "--ros-network", "eth9").communicate()[1]
    finished(live("echo.toml", "--ros-network", "localhost", "--ros-wait", "0", "--steps", "1"))


with tempfile.TemporaryDirectory() as scratch:
    os.chdir(scratch)
    the_pole_is_balanced()
    both_reliabilities_match_and_stamps_are_model_time()
    a_network_must_be_chosen()
    print("Cyclone DDS agrees")
