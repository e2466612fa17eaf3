"""Tries each stated limit from both sides, and each command at ten times its usual size.

Every run has a cap on its memory and its processor time. Usage: limits.py EVENSTEP [WORD]
"""

import math
import os
import resource
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

EXAMPLES = Path(__file__).resolve().parents[1] / "examples"
MOST_BYTES, MOST_SECONDS = 4 << 30, 120
MIB = 1 << 20


@dataclass
class Trial:
    name: str
    model: str
    command: str = "run"
    # What the refusal says; with none, the command must succeed.
    refusal: str | None = None
    files: dict[str, str] = field(default_factory=dict)


def equations(text: str, more: str = "", run: str = "dt = 0.01, steps = 2") -> str:
    return f'run = {{ {run} }}\n{more}\nsystem.equations = """\n{text}\n"""\n'


def decay(more: str = "", run: str = "dt = 0.01, steps = 2") -> str:
    return equations("x' = -k*x\nx(0) = 1", f"parameters.k = 1\n{more}", run)


def padded(size: int) -> str:
    return decay() + "#" * (size - len(decay()))


def nested(depth: int) -> str:
    return equations(f"x' = {'(' * depth}1{')' * depth}")


def long_sum(terms: int) -> str:
    """Each term is three operations: a number, a product and a sum."""
    return equations("y = " + "+".join(f"t*{term}" for term in range(2, terms)))


def dense(states: int, method: str) -> str:
    names = [f"x{index}" for index in range(states)]
    text = "\n".join([f"s = {'+'.join(names)}", *(f"{name}' = -s" for name in names)])
    return equations(text, run=f"dt = 1e-6, steps = 0, method = {method!r}")


def chain(states: int) -> str:
    rates = (f"x{n}' = 1 - 3*x{n} + x{(n + 1) % states} + sin(x{n - 1})" for n in range(1, states))
    return equations("\n".join(["x0' = 1 - x0 + x1/2", *rates]))


def delayed(steps: float) -> str:
    sensor = f"blocks.y = {{ kind = 'sensor', signal = 'x', delay = {steps} }}"
    return decay(sensor, "dt = 1, steps = 2")


def filtered(states: int) -> str:
    text = "\\n".join(f"p{index}' = 0" for index in range(states))
    deviations = ", ".join(f"p{index} = 1" for index in range(states))
    return decay(
        f'blocks.y = {{ kind = "sensor", signal = "x" }}\n'
        f'blocks.f = {{ kind = "kalman", equations = "{text}", initial_deviation = {{ {deviations} }},'
        ' measurements = [{ source = "y", measured = "y", predicted = "p0", noise = 1 }] }'
    )


def scene(group: str, more: str = "") -> str:
    return f"run = {{ dt = 0.01, steps = 1 }}\nparticles = [{{ {group} }}]\n{more}"


def cut_off(cutoff: float) -> str:
    force = f"forces = [{{ kind = 'lennard-jones', cutoff = {cutoff} }}]"
    return scene(
        "block = { points = [2, 2, 2], spacing = 2 }", f"space.periodic = [4, 4, 4]\n{force}"
    )


def rattling(impacts: int) -> str:
    """A sphere with a unit of room between two walls."""
    group = f"table = 'x\\n0', radius = 1, velocity = [{100 * impacts}, 0, 0]".replace("'", '"')
    box = "{ kind = 'box', min = [-1.5, -9, -9], max = [1.5, 9, 9], inside = true }"
    return scene(group, f"contacts.restitution = 1\nobstacles = [{box}]")


def firing(times: int) -> str:
    return equations(f"x' = {times}\nwhen x > 1: x = 0", run="dt = 1, steps = 1")


def delays(signals: int) -> str:
    return equations(f"y[i] = delay(sin(i*t), 0.05) for i in 1..{signals}")


def solved(unknowns: int) -> str:
    names = [f"u{index}" for index in range(unknowns)]
    ring = (f"{name}^3 + {name} = t + {names[index - 1]}/2" for index, name in enumerate(names))
    return equations(f"solve {', '.join(names)}: {', '.join(ring)}")


def state_space(states: int) -> str:
    matrix = [[-int(row == column) for column in range(states)] for row in range(states)]
    keys = f"A = {matrix}, B = {[1] * states}, C = {[1] * states}"
    return decay(f"blocks.y = {{ kind = 'linear', input = 'x', {keys} }}")


def indexed(indices: int) -> str:
    return equations(f"y[{', '.join('1' * indices)}] = t")


def long_array(elements: int) -> str:
    return equations(f"y = sum(t for i in 1..{elements})")


def freed(parameters: int) -> str:
    """A Fourier series, to be fitted to a log."""
    series = f"y = sum(p[i]*cos(i*t) for i in 0..{parameters - 1})"
    more = f"parameters.p = {[1] * parameters}\ninputs.seen.file = 'a.csv'\n"
    more += "metrics.misfit = { rms = 'y - seen', at = 'seen' }"
    return equations(series, more, "dt = 0.01, steps = 314")


def with_scenarios(count: int) -> str:
    scenarios = (f"scenarios.s{index}.parameters.k = {1 + index / count}" for index in range(count))
    required = "metrics.peak = { max = 'x', below = 2 }"
    return decay("\n".join([required, *scenarios]), "dt = 0.01, duration = 10")


def limits() -> Iterator[Trial]:
    for name, inside, outside, refusal in [
        ("model file", padded(16 * MIB), padded(16 * MIB + 1), "16 M"),
        ("nesting", nested(200), nested(201), "200"),
        ("name", equations("x" * 200 + " = 1"), equations("x" * 201 + " = 1"), "200"),
        ("operations", long_sum(1_300_000), long_sum(1_400_000), "too large"),
        ("sensor delay", delayed(6e7), delayed(1.4e8), "delay"),
        ("shortest step", decay(run="dt = 1e-18, steps = 2"), decay(run="dt = 1e-39"), "digits"),
        ("longest step", decay(run="dt = 1e18, steps = 2"), decay(run="dt = 1e39"), "digits"),
        (
            "implicit matrix",
            dense(2890, "backward-euler"),
            dense(2900, "backward-euler"),
            "coupled",
        ),
        ("two stages", dense(2890, "radau3"), dense(2900, "radau3"), "coupled"),
        ("filter states", filtered(200), filtered(201), "200"),
        ("cutoff", cut_off(2), cut_off(2.0001), "half"),
        ("impacts", rattling(9999), rattling(10_002), "impacts"),
        ("delayed signals", delays(1000), delays(1001), "1000"),
        ("coupled unknowns", solved(40), solved(41), "40"),
        ("linear block", state_space(30), state_space(31), "30"),
        ("indices", indexed(4), indexed(5), "4"),
        ("repeats", long_array(1_000_000), long_array(1_000_001), "million"),
        ("events", firing(4090), firing(4100), "4096"),
    ]:
        yield Trial(name, inside)
        yield Trial(name, outside, refusal=refusal)
    for name, command, most in [("trim", "trim", 1000), ("linear states", "linearise", 500)]:
        yield Trial(name, chain(most), command)
        yield Trial(name, chain(most + 1), command, f"at most {most}")
    yield Trial("exported states", chain(2000), "export -o a.c")
    yield Trial("exported states", chain(2001), "export -o a.c", "2000")
    ramp = {"a.csv": "".join(f"{tick / 100},{tick}\n" for tick in range(315))}
    yield Trial("free parameters", freed(100), "fit --free p", files=ramp)
    yield Trial("free parameters", freed(101), "fit --free p", "100", ramp)
    for count, refusal in [(255, None), (257, "256")]:
        files = {f"{index}.toml": f"parameters.p{index} = 1" for index in range(count)}
        yield Trial("includes", decay(f"include = {list(files)}"), refusal=refusal, files=files)
    for rows, refusal in [(4095, None), (4097, "numbers")]:
        grid = "".join(f"{row}{',1' * 4095}\n" for row in range(rows))
        files = {"a.csv": "".join(f",{column}" for column in range(4095)) + "\n" + grid}
        model = equations("y = f(t, t)", "tables.f.file = 'a.csv'")
        yield Trial("table's numbers", model, refusal=refusal, files=files)
    yield Trial("primes", equations("x' = 1\ny = x" + "'" * 17), refusal="primes")
    # Such a run would take months, so this one is asked to fail at once.
    exploding = equations("x' = 1e300*x\nx(0) = 1")
    yield Trial("steps", exploding, "run --steps 1e15", "at tick 1")
    yield Trial("steps", exploding, "run --steps 1000000000000001", "steps")
    for count in [1e8, 2.1e9]:
        yield Trial("particles", scene(f"plummer.count = {count}"), refusal="particles")
    yield Trial("members", decay(), "sweep --vary k=1:2:100000001", "members")
    yield Trial("members", decay(), "sweep --vary k=1:2:100000000 --steps 0")
    for name, inside, outside, refusal in [
        ("header's line", "# a\n" * 9999 + "x\n1\n", "# a\n" * 10_001 + "x\n1\n", "header"),
        ("header's byte", "#" * (MIB - 9) + "\nx\n1\n", "#" * (MIB + 9) + "\nx\n1\n", "header"),
    ]:
        yield Trial(name, scene("file = 'a.csv'"), files={"a.csv": inside})
        yield Trial(name, scene("file = 'a.csv'"), refusal=refusal, files={"a.csv": outside})


def tenfold() -> Iterator[Trial]:
    for example, command in [
        ("lorenz", "run --duration 400 -o a.csv -o a.json -o a.parquet -o a.html -o a.svg"),
        ("melt", "run --set cells=22 -o a.xyz -o a.html --checkpoint a.ckpt --every 10"),
        ("kepler", "check --duration 200 --tolerance 0.5 -o a.html"),
        ("spring", "compare --duration 110 --dts 0.5,0.05,0.005 -o a.csv -o a.html"),
        ("servo", "sweep --vary kp=1:20:1000 --vary ki=1:100:1000 -o a.parquet -o a.html"),
        ("servo", "fit --free kp=0:50 --free ki=0:200 --metric cost --duration 10 -o a.html"),
        ("solar-system", "run --duration 3652500 --every 100 -o a.xyz -o a.html"),
        ("motor", "live --speed max --duration 20 --log a.mcap -o a.csv"),
    ]:
        yield Trial(f"tenfold {example}", (EXAMPLES / f"{example}.toml").read_text(), command)
    yield Trial("tenfold test", with_scenarios(100), "test --junit a.xml -o a.html")
    yield Trial("tenfold export", chain(1000), "export -o a.fmu")
    yield Trial("tenfold linearise", chain(200), "linearise -o a.html")
    rows = "".join(f"{tick / 100},{math.exp(-tick / 5000)}\n" for tick in range(100_000))
    log = "inputs.seen.file = 'a.csv'\nmetrics.misfit = { rms = 'x - seen', at = 'seen' }"
    model = decay(log, "dt = 0.01, duration = 999")
    yield Trial("tenfold fit", model, "fit --free k -o a.html", files={"a.csv": "t,x\n" + rows})


def cap() -> None:
    resource.setrlimit(resource.RLIMIT_AS, (MOST_BYTES, MOST_BYTES))
    resource.setrlimit(resource.RLIMIT_CPU, (MOST_SECONDS, MOST_SECONDS))


def passes(program: Path, trial: Trial) -> bool:
    job, *flags = trial.command.split()
    commands = [[job, "m.toml", *flags]] + [["replay", "a.mcap"]] * ("--log" in flags)
    with tempfile.TemporaryDirectory() as folder:
        for name, text in {"m.toml": trial.model, **trial.files}.items():
            Path(folder, name).write_text(text)
        before = os.times().children_user
        runs = [
            subprocess.run(
                [program, *words],
                cwd=folder,
                capture_output=True,
                text=True,
                preexec_fn=cap,
                check=False,
            )
            for words in commands
        ]
    said = "".join(run.stderr for run in runs)
    if trial.refusal is None:
        is_right = all(run.returncode == 0 for run in runs)
    else:
        is_right = runs[0].returncode in (1, 2) and trial.refusal in said and "help:" in said
    side = "inside" if trial.refusal is None else "outside"
    seconds = os.times().children_user - before
    print(
        f"{trial.name}, {side}: {'right' if is_right else 'WRONG'} in {seconds:.1f} s", flush=True
    )
    if not is_right:
        print(f"status {runs[-1].returncode}: {said[:600]}")
    return is_right


if __name__ == "__main__":
    evenstep, word = Path(sys.argv[1]).resolve(), "".join(sys.argv[2:])
    outcomes = [passes(evenstep, trial) for trial in [*limits(), *tenfold()] if word in trial.name]
    sys.exit(not (outcomes and all(outcomes)))
