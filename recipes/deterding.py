"""Print the maximum entropy paper's table on Deterding's vowels, beside the published figures.

    python recipes/deterding.py vowel-context.data

The file is in the UCI repository. Its columns: is-test, speaker, sex, ten features, class.
"""

import argparse
import time
from pathlib import Path

import numpy as np
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.neighbors import KNeighborsClassifier

from aar import MaxEntClassifier, leave_one_speaker_out


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path)
    lines = parser.parse_args().file.read_text().replace(",", " ").splitlines()
    table = np.loadtxt(lines)
    train, test = table[table[:, 0] == 0], table[table[:, 0] == 1]
    points, labels, speakers = train[:, 3:-1], train[:, -1].astype(int), train[:, 1]

    def row(name, estimator, published=""):
        right = (estimator.fit(points, labels).predict(test[:, 3:-1]) == test[:, -1]).sum()
        print(f"| {name} | {right} | {right / len(test):.1%} | {published} |")

    print(f"| Method | Right of {len(test)} | Accuracy | Published |\n|---|---:|---:|---:|")
    row("Linear discriminants", LinearDiscriminantAnalysis(), "44%")
    row("Nearest neighbour", KNeighborsClassifier(1), "56%")
    row("MEC, α = 0.26, γ = 10", MaxEntClassifier(), "61%")
    row("The same, by the log-barrier solver", MaxEntClassifier(solver="barrier"))
    row("Equal weights, α = 0.26", MaxEntClassifier(gamma=0), "62%")
    row("Exact problem, or else equal weights", MaxEntClassifier(gamma=np.inf))
    row("MEC on 16 k-means centroids a class", MaxEntClassifier(n_clusters=16))
    weeded = MaxEntClassifier(weed=True).fit(points, labels)
    row(f"MEC after weeding ({len(weeded.points_)} of {len(points)} points stay)", weeded)
    for kind in ("ratio", "nearest", "radius"):
        search = leave_one_speaker_out(
            MaxEntClassifier(neighborhood=kind), points, labels, speakers
        )
        chosen = ", ".join(f"{name} = {value:.3g}" for name, value in search.best_params_.items())
        row(f"MEC, {kind}; leaving one speaker out chose {chosen}", search.best_estimator_)

    began = time.perf_counter()
    MaxEntClassifier().fit(points, labels).predict(test[:, 3:-1])
    print(f"\nFitting MEC and classifying every test point: {time.perf_counter() - began:.3f} s")


if __name__ == "__main__":
    main()
