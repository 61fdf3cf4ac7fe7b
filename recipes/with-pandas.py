"""What does it cost to make the spins binary? The library's rows go straight into pandas."""

import pandas as pd

import capcalc

rows = [
    result.to_dict()
    for solve in (capcalc.ising, capcalc.spherical)
    for result in capcalc.sweep(solve, margin=[-1, -0.5, 0, 0.5, 1])
]
table = pd.DataFrame(rows).pivot(index="margin", columns="spins", values="capacity")
table["ratio"] = table["ising"] / table["spherical"]
print(table.round(4))
