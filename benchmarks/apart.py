"""Count words on three nodes that cannot see each other's input or scratch, nor the client's script or work folder.

Each node runs in a mount namespace of its own, so this needs Linux and `unshare`.
"""

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks import inputs
from benchmarks.nodes import LocalNodes

JOB = "import minimr, tokens\njob = minimr.Job(tokens.words, combine=sum).then(minimr.Job(reduce=minimr.identity))\n"
TOKENS = "def words(path, line):\n    return [(word, 1) for word in line.split()]\n"

# The node's share of the text appears at `input`, and its scratch is a file system that only it has.
HIDE = """
mount --bind "$1" "$0/input" && mount -t tmpfs none "$0/shares" && mount -t tmpfs none "$0/client" &&
mount -t tmpfs none "$0/$NODE" && shift && exec "$@"
"""


def lay_out(root: Path, text: bytes) -> list[Path]:
    """Make the folders, and return the share of each node."""
    for name in ("input", "client", "shared"):
        (root / name).mkdir()
    (root / "client/job.py").write_text(JOB)
    (root / "client/tokens.py").write_text(TOKENS)
    lines, shares = text.splitlines(keepends=True), [root / "shares" / str(number) for number in range(3)]
    for number, share in enumerate(shares):
        share.mkdir(parents=True)
        (share / f"{number}.txt").write_bytes(b"".join(lines[number::3]))
    return shares


def trials(root: Path, address: str) -> dict[str, bool]:
    def run(*arguments: object) -> str:
        command = [sys.executable, "-m", "minimr", "run", "job.py", *map(str, arguments), "--work-dir", "work"]
        said = subprocess.run(command, cwd=root / "client", stderr=subprocess.PIPE, text=True).stderr
        print(f"$ minimr run job.py {' '.join(map(str, arguments))}\n{said}")
        return said

    local, spread = root / "shared/local.tsv", root / "shared/cluster.tsv"
    run(root / "shares", "-o", local)
    summary = run(root / "input", "-o", spread, "--workers", address, "--progress")
    unread = run("tokens.py", "--workers", address)
    unshared = run(root / "input", "-o", "private.tsv", "--workers", address)
    return {
        "The output equals the local run's": spread.exists() and spread.read_bytes() == local.read_bytes(),
        "The summary gives the share of local reads": "of the input" in summary,
        "An input that only the client has is refused": "no node can read the input tokens.py" in unread,
        "An output that only the client sees is refused": "private.tsv is not shared" in unshared,
    }


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--size", type=inputs.megabytes, default=75)
    inputs.add_arguments(parser)
    args = parser.parse_args()
    text = inputs.Inputs(args.data, args.text).get("text.txt", args.size).read_bytes()
    with tempfile.TemporaryDirectory(prefix="minimr-apart-") as folder, LocalNodes(Path(folder), 0) as nodes:
        for share in lay_out(Path(folder), text):
            nodes.add(["unshare", "--map-root-user", "--mount", "sh", "-c", HIDE, folder, str(share)])
        nodes.wait()
        results = trials(Path(folder), nodes.address)
    for claim, holds in results.items():
        print(f"{claim}: {'yes' if holds else 'NO'}")
    return 0 if all(results.values()) else 1


if __name__ == "__main__":
    sys.exit(main())
