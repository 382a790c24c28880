"""Cluster the points of a CSV file, from the centres given, until those settle. The workers stay warm between rounds.

python examples/kmeans.py examples/data/points.csv 0,0 1,5 5,1
"""

import math
import sys

import minimr


def add_columns(rows):
    return tuple(map(sum, zip(*rows, strict=True)))


def mean(cluster, sums):
    points, x, y = add_columns(sums)
    yield cluster, (x / points, y / points)


def next_round(centres):
    def nearest(path, row):
        point = float(row["x"]), float(row["y"])
        cluster = min(range(len(centres)), key=lambda n: math.dist(centres[n], point))
        yield cluster, (1, *point)

    return minimr.Job(nearest, mean, combine=add_columns, format=minimr.Csv(["x", "y"]))


def kmeans(inputs, centres, workers, tolerance=1e-9):
    while True:
        means = dict(next_round(centres).run(inputs, workers=workers))
        moved = [means.get(n, centre) for n, centre in enumerate(centres)]  # a centre with no points stays
        if max(map(math.dist, centres, moved)) < tolerance:
            return moved
        centres = moved


if __name__ == "__main__":
    points, *guesses = sys.argv[1:]
    with minimr.Workers(2) as pool:
        for x, y in kmeans(points, [tuple(map(float, guess.split(","))) for guess in guesses], pool):
            print(f"{x:.3f}\t{y:.3f}")
