"""Run the speed benchmarks, and print each as a Markdown table."""

import argparse
import importlib
from pathlib import Path

from benchmarks.harness import Result

NAMES = [
    path.stem
    for path in sorted(Path(__file__).parent.glob("[!_]*.py"))
    if "\ndef run(" in path.read_text(encoding="utf-8")
]


def row(result: Result) -> str:
    cells = [result.work, f"{result.ours:.3g} {result.unit}", "", "", result.note]
    if result.theirs is not None:
        cells[2:4] = (
            f"{result.peer}: {result.theirs:.3g} {result.unit}",
            f"{result.theirs / result.ours:.1f}×",
        )
    return f"| {' | '.join(cells)} |"


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("names", nargs="*", help=f"any of {', '.join(NAMES)} (default: all)")
    for name in parser.parse_args().names or NAMES:
        print(f"\n### {name}\n\n| Work | Clearwell | Peer | Ratio | Note |\n|---|---|---|---|---|")
        for result in importlib.import_module(f"benchmarks.{name}").run():
            print(row(result), flush=True)


if __name__ == "__main__":
    main()
