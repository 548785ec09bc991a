"""Running ELKI 0.7.1 as a peer, and reading what it writes."""

import os
import re
import subprocess
import tempfile
from pathlib import Path
from typing import Any

import subspacelab as sl

from .harness import Outcome, Peer

ELKI = "ELKI 0.7.1"
K_D_TREE = "-db.index tree.spatial.kd.SmallMemoryKDTree"
_JAVA = ("java", "-XX:MaxRAMPercentage=60", "-jar")  # its CASH outgrows the default heap
_DEBIAN_JAR = "/usr/share/java/elki.jar"


def elki(algorithm: str, target: float | None = None, index: str = "") -> Peer:
    """`algorithm` is a class under `clustering.` with its options.

    The time is ELKI's own figure for the algorithm alone: no start-up, parsing or index building.
    """

    def run(data: Any) -> Outcome:
        jar = Path(os.environ.get("ELKI_JAR", _DEBIAN_JAR))
        if not jar.exists():
            raise SystemExit("ELKI is missing: `apt-get install elki`, or set ELKI_JAR to its jar.")
        with tempfile.TemporaryDirectory() as folder:
            table, results = Path(folder, "table.csv"), Path(folder, "results")
            data.X.to_csv(table, header=False, index=False)
            options = (
                f"-time -evaluator NoAutomaticEvaluation -resulthandler ResultWriter {index} "
                f"-algorithm clustering.{algorithm}"
            )
            command = [*_JAVA, jar, "KDDCLIApplication", "-dbc.in", table, "-out", results]
            log = subprocess.run([*command, *options.split()], capture_output=True, text=True)
            times = re.findall(r"\.runtime: (\d+) ms", log.stdout)
            if not times:
                raise RuntimeError(f"ELKI failed:\n{log.stdout}{log.stderr}")
            clusters = [_read_cluster(path.read_text()) for path in sorted(results.glob("*.txt"))]
        found = sl.Clustering(filter(None, clusters), *data.X.shape)
        return Outcome(max(map(int, times)) / 1000, found)

    return Peer(ELKI, run, target)


def _read_cluster(text: str) -> sl.Cluster | None:
    if not text.startswith("# Cluster:") or "noise flag: true" in text:
        return None
    rows = [int(number) - 1 for number in re.findall(r"^ID=(\d+)", text, re.MULTILINE)]
    subspace = re.search(r"^# Subspace: Dimensions: \[(.*)\]", text, re.MULTILINE)
    dims = [int(number) - 1 for number in re.findall(r"\d+", subspace[1])] if subspace else None
    return sl.Cluster(rows, dims)
