"""Balances the pole of cart-pole.toml over ROS 2 topics, until Ctrl-C.

It needs only `pip install cyclonedds`, the DDS that ROS 2 can use. With ROS 2 itself, a node would
import these types from `sensor_msgs` and `std_msgs`.
"""

import os
from contextlib import suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING

from cyclonedds.domain import DomainParticipant
from cyclonedds.idl import IdlStruct
from cyclonedds.idl.types import float64, int32, uint32
from cyclonedds.pub import DataWriter
from cyclonedds.sub import DataReader
from cyclonedds.topic import Topic

# Cyclone DDS needs its own `sequence`, which a type checker cannot follow.
if TYPE_CHECKING:
    sequence = list
else:
    from cyclonedds.idl.types import sequence


@dataclass
class Header(IdlStruct, typename="std_msgs::msg::dds_::Header_"):
    sec: int32
    nanosec: uint32
    frame_id: str


@dataclass
class JointState(IdlStruct, typename="sensor_msgs::msg::dds_::JointState_"):
    header: Header
    name: sequence[str]
    position: sequence[float64]
    velocity: sequence[float64]
    effort: sequence[float64]


@dataclass
class Float64(IdlStruct, typename="std_msgs::msg::dds_::Float64_"):
    data: float64


def force(joints: JointState) -> float:
    x, angle = joints.position
    speed, spin = joints.velocity
    return float(3.2 * x + 5 * speed + 42 * angle + 9 * spin)


def main() -> None:
    participant = DomainParticipant(int(os.environ.get("ROS_DOMAIN_ID") or 0))
    # DDS knows the topic /a as rt/a.
    states = DataReader(participant, Topic(participant, "rt/joint_states", JointState))
    forces = DataWriter(participant, Topic(participant, "rt/force", Float64))
    with suppress(KeyboardInterrupt):
        while True:
            # It wakes now and then, so that Ctrl-C is heard.
            for joints in states.take_iter(timeout=100_000_000):
                if isinstance(joints, JointState):
                    forces.write(Float64(force(joints)))


if __name__ == "__main__":
    main()
