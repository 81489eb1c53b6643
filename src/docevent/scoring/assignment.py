"""Maximum-weight bipartite matching on a sparse graph, for CEAF. The base install has no SciPy."""

from collections import defaultdict
from collections.abc import Hashable, Mapping, Sequence
from heapq import heappop, heappush


def compute_max_assignment_weight(rows: Sequence[Mapping[Hashable, float]]) -> float:
    """Return the total weight of the best one-to-one assignment. Each row maps columns to positive weights.

    This is the Hungarian algorithm with Dijkstra's search, so a row visits only its connected component.
    """
    column_indices: dict[Hashable, int] = {}
    # Each row has a private column with a negative index and zero cost, which leaves the row unassigned.
    costs = [
        {column_indices.setdefault(key, len(column_indices)): -weight for key, weight in row.items()}
        | {~row_index: 0.0}
        for row_index, row in enumerate(rows)
    ]
    potentials: dict[int, float] = defaultdict(float)
    row_by_column: dict[int, int] = {}
    column_by_row: dict[int, int] = {}
    for source_row in range(len(rows)):
        distances: dict[int, float] = {}
        predecessor_rows: dict[int, int] = {}
        heap: list[tuple[float, int, int]] = []
        row, offset = source_row, 0.0
        while True:
            for column, cost in costs[row].items():
                heappush(heap, (offset + cost - potentials[column], column, row))
            distance, column, row = heappop(heap)
            while column in distances:
                distance, column, row = heappop(heap)
            distances[column], predecessor_rows[column] = distance, row
            if column not in row_by_column:
                break
            row = row_by_column[column]
            offset = distance - costs[row][column] + potentials[column]
        for visited_column, visited_distance in distances.items():
            potentials[visited_column] += visited_distance - distance
        while row != source_row:
            row_by_column[column] = row
            column_by_row[row], column = column, column_by_row[row]
            row = predecessor_rows[column]
        row_by_column[column], column_by_row[row] = row, column
    return -sum(costs[row][column] for row, column in column_by_row.items())
