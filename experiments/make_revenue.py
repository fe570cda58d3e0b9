"""Write revenue-simulated.csv: the revenue of 50,000 users who do not exist."""

from pathlib import Path

import numpy as np

USERS, BUYERS = 50_000, 2_000
MEDIAN_ORDER, LOG_SD = 40.0, 1.2

orders = np.random.default_rng(1).lognormal(np.log(MEDIAN_ORDER), LOG_SD, BUYERS)
revenues, users = np.unique(orders.round(2), return_counts=True)
lines = [
    "# Simulated by make_revenue.py: 96% of the users buy nothing and the others spend a lognormal amount",
    "revenue,users",
    f"0,{USERS - BUYERS}",
    *(f"{revenue:.2f},{count}" for revenue, count in zip(revenues, users, strict=True)),
]
Path(__file__).with_name("revenue-simulated.csv").write_text("\n".join(lines) + "\n")
