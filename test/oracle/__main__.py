"""Records op cases with TensorFlow's answers: the committed fixtures, or a folder of fresh ones to fuzz with."""

import argparse
from pathlib import Path

from .families import all_families
from .record import Recorder

FIXTURES = Path(__file__).resolve().parent.parent / "fixtures" / "ops"


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m oracle", description=__doc__)
    parser.add_argument("names", nargs="*", help="the families to record, or with --out also ops (default: all)")
    parser.add_argument("--out", type=Path, help="a scratch folder to write to, instead of the fixtures")
    parser.add_argument("--seed", type=int, default=0, help="0 gives the fixtures; any other also gives larger tensors")
    parser.add_argument("--rounds", type=int, default=1, help="multiplies the number of cases")
    options = parser.parse_args()
    families = all_families()
    known = set(families)
    if options.out:
        known |= {op for family in families.values() for op in family.ops()}
    elif (options.seed, options.rounds) != (0, 1):
        parser.error("--seed and --rounds need --out")
    if unknown := set(options.names) - known:
        parser.error(f"cannot record {sorted(unknown)}; the families are {sorted(families)}")

    folder = options.out or FIXTURES
    folder.mkdir(parents=True, exist_ok=True)
    recorder = Recorder()
    for name, family in families.items():
        ops = [op for op in family.ops() if not options.names or {name, op} & set(options.names)]
        if ops:
            cases = [case for op in ops for case in family.cases(op, options.seed, options.rounds)]
            print(f"{name}: {recorder.write(cases, folder / f'{name}.pb')}", flush=True)
    recorder.close()


if __name__ == "__main__":
    main()
