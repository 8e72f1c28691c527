"""Generate the tables of docs/accuracy.md and docs/papers.md.

  python scripts/accuracy.py --data DATA --studio STUDIO --write docs/accuracy.md docs/papers.md

A section's tables replace the text between <!-- begin NAME --> and <!-- end NAME --> in those files.
"""

import argparse
import re
import sys
import time
from pathlib import Path

from accuracy_tables import real, synthetic
from accuracy_tables.jobs import Options

from pose_hybrid_ros import PoseEstimator

REAL_SECTIONS = {
    "hard": real.build_hard_tables,
    "hard-variants": real.build_hard_variant_tables,
    "hard-rooms": real.build_hard_room_tables,
    "rooms": real.build_room_tables,
    "empty-rooms": real.build_empty_room_tables,
    "frontal": real.build_frontal_tables,
    "frontal-variants": real.build_frontal_variant_tables,
    "papers": real.build_paper_tables,
}
SYNTHETIC_SECTIONS = {
    "synthetic-tracked": synthetic.build_sequence_tables,
    "synthetic-stills": synthetic.build_still_tables,
}
SECTIONS = REAL_SECTIONS | SYNTHETIC_SECTIONS


def parse_arguments():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    add = parser.add_argument
    add("--data", type=Path, help="The directory that contains field, rooms, utd and msr.")
    add("--studio", type=Path, help="The output of `pose-hybrid synthesize`.")
    add("--sections", nargs="+", choices=SECTIONS, metavar="NAME", help=f"Some of: {', '.join(SECTIONS)}.")
    add("--write", nargs="+", type=Path, default=[], metavar="FILE", help="Markdown files to update.")
    add("--size", type=float, default=1.0, help="Scales empty-rooms, frontal-variants, papers and the synthetic sets.")
    add("--frames", type=int, help="Sets --size through the number of synthetic stills in a row.")
    add("--max-clips", type=int, metavar="N", help="Use at most N clips of each real set, for a quick trial.")
    add("--model", default="", help="Default: the shipped one.")
    add("--jobs", type=int, default=-1, help="Processes; about 1 GB each for synthetic sets. Default: all cores.")
    args = parser.parse_args()
    available = [*(REAL_SECTIONS if args.data else ()), *(SYNTHETIC_SECTIONS if args.studio else ())]
    args.sections = args.sections or available
    if not args.sections or not set(args.sections) <= set(available):
        parser.error("the real sections need --data, and the synthetic ones --studio")
    if args.frames:
        args.size = args.frames / synthetic.STILL_COUNT
    return args


def replace_section(path, name, markdown):
    """Replace the text between the section's markers, and return whether the file has them."""
    pattern = re.compile(rf"(<!-- begin {name} -->).*?(<!-- end {name} -->)", re.DOTALL)
    text, count = pattern.subn(lambda match: f"{match[1]}\n\n{markdown}\n\n{match[2]}", path.read_text("utf-8"))
    if count:
        path.write_text(text, "utf-8")
    return count > 0


def main():
    args = parse_arguments()
    options = Options(args.data, args.studio, args.size, args.max_clips, args.model, args.jobs)
    PoseEstimator(model=args.model).warm_up()  # so that the workers find the kernels cached
    for name in args.sections:
        start_time = time.monotonic()
        markdown = "\n\n".join(table.to_markdown() for table in SECTIONS[name](options))
        print(f"## {name} ({time.monotonic() - start_time:.0f} s)\n\n{markdown}\n", flush=True)
        is_written = [replace_section(path, name, markdown) for path in args.write]
        if args.write and not any(is_written):
            print(f"warning: no file has the markers of {name}", file=sys.stderr)


if __name__ == "__main__":
    main()
