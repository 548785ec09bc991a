"""A tree of axis-parallel cuts that parts dense regions from sparse ones."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from .details import Detail
from .jit import Array


@dataclass(frozen=True, eq=False)
class CutTree(Detail):
    """One entry for each node. Node 0 is the root, and a node comes after its parent.

    Attributes
    ----------
    children : the nodes below and above the cut; -1 at a leaf.
    dims, cuts : the column that is cut and the value at which; -1 and NaN at a leaf.
    ties_go_below : whether rows that equal the cut are in the first child.
    sizes : the rows in the node.
    expected : the rows that it would hold if its parent's were spread evenly, or more if the
        parent is itself sparse.
    is_terminal : whether pruning ends the tree here.
    """

    has_units = True
    column_names: tuple[str, ...]
    children: Array
    dims: Array
    cuts: Array
    ties_go_below: Array
    sizes: Array
    expected: Array
    is_terminal: Array

    def to_frame(self, *, pruned: bool = True) -> pd.DataFrame:
        """The nodes in depth-first order, each with the test that leads to it from its parent."""
        rows, pending = [], [(0, -1, 0, "all rows")]
        while pending:
            node, _, depth, _ = entry = pending.pop()
            rows.append(entry)
            if self.dims[node] >= 0 and not (pruned and self.is_terminal[node]):
                signs = ("<=", ">") if self.ties_go_below[node] else ("<", ">=")
                for side in (1, 0):
                    name = self.column_names[self.dims[node]]
                    test = f"{name} {signs[side]} {self.cuts[node]:.6g}"
                    pending.append((self.children[node, side], node, depth + 1, test))
        frame = pd.DataFrame(rows, columns=["node", "parent", "depth", "test"]).set_index("node")
        nodes = np.array(frame.index)
        return frame.assign(
            rows=self.sizes[nodes],
            relative_density=self.sizes[nodes] / self.expected[nodes],
            is_terminal=self.is_terminal[nodes],
        )

    def __str__(self) -> str:
        return "\n".join(
            f"{'  ' * node.depth}{node.test}: {node.rows} rows, density {node.relative_density:.2f}"
            for node in self.to_frame().itertuples()
        )
