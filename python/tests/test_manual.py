import re
import runpy
import shutil
import subprocess
import sys
from pathlib import Path

import evenstep


def test_the_manuals_code_runs(examples):
    shutil.copytree(examples, ".", dirs_exist_ok=True)
    pages = [
        examples.parent / name
        for name in (
            "README.md",
            "docs/python.md",
            "docs/linearising.md",
            "docs/from-scipy-and-simulink.md",
        )
    ]
    text = "".join(page.read_text("utf-8") for page in pages)
    blocks = re.findall(r"```python\n(.*?)```", text, re.DOTALL)
    assert len(blocks) >= 5
    # A script, because the workers of a cluster import their parent's.
    Path("manual.py").write_text("\n".join(blocks), "utf-8")
    subprocess.run([sys.executable, "manual.py"], check=True)


def test_the_tutorials_script_prints_what_it_shows(examples):
    tutorial = (examples.parent / "docs/tutorial.md").read_text("utf-8")
    for name, model in re.findall(r"```toml\n# (\S+)\n(.*?)```", tutorial, re.DOTALL):
        Path(name).write_text(model, "utf-8")
    script, shown = re.search(
        r"```python\n(.*?)```.*?```text\n(.*?)```", tutorial, re.DOTALL
    ).groups()
    assert subprocess.check_output([sys.executable, "-c", script], encoding="utf-8") == shown


def test_the_worked_example_lowers_the_cost(examples):
    found = runpy.run_path(examples / "tune.py")
    table, tuned = found["table"], found["tuned"]
    assert table.ok.sum() == 100_000
    assert tuned.metrics["cost"] == table["cost"].min() < found["model"].run().metrics["cost"]
    assert all(
        table[name].min() < gain < table[name].max() for name, gain in found["gains"].items()
    )
    figure = (examples.parent / "docs/tuning.svg").read_text("utf-8")
    assert Path("tuning.svg").read_text("utf-8") == figure, "copy tuning.svg from examples/tune.py"


def test_the_stubs_name_what_the_compiled_module_has():
    stubs = Path(evenstep.__file__).with_name("_native.pyi").read_text("utf-8")
    kinds = (evenstep._native, evenstep._native.Model, evenstep._native.Linear, evenstep.Simulation)
    names = {name for kind in kinds for name in vars(kind) if not name.startswith("_")}
    assert set(re.findall(r"^(?: *def |class )?([a-zA-Z]\w*)[(:]", stubs, re.MULTILINE)) == names
