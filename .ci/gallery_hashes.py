"""Shows that a build of Evenstep gives the gallery's recorded hashes, in machine code.

The arguments are the words that start it, such as `wine evenstep.exe`.
"""

import json
import re
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent


def main() -> None:
    tests = (ROOT / "crates/evenstep-cli/tests/command/gallery.rs").read_text(encoding="utf-8")
    recorded = dict(re.findall(r'\("([\w-]+)", "([0-9a-f]{16})"\)', tests))
    failed = []
    for model in sorted((ROOT / "examples").glob("*.toml")):
        command = [*sys.argv[1:], "run", str(model), "--json"]
        summary = json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)
        is_same = summary["hash"] == recorded[model.stem]
        verdict = "the same" if is_same else "DIFFERENT"
        print(f"{model.stem}: {summary['hash']} on {summary['backend']}, {verdict}", flush=True)
        if not is_same or summary["backend"] == "portable":
            failed.append(model.stem)
    if failed:
        sys.exit(f"These differ, or ran in the interpreter: {', '.join(failed)}")


if __name__ == "__main__":
    main()
